package twin

import (
	"maps"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// A Measurement is how a workload fared between two snapshots, from counters alone.
type Measurement struct {
	Jobs []JobMeasurement // in the gauge's order
	// Demands has one row, the mean rate of each tunnel, or none if no tunnel was measured. Traffic that
	// enters at a silent switch is not in it; see [Measurement.Unexplained].
	Demands fabric.Demands
	// Estimated is for a caller to set that has filled Demands from the loads of links, for want of tunnels.
	Estimated bool
	// PeakUtilization is that of the busiest link that was measured.
	PeakUtilization fabric.Observed[float64]
	// Readings, by link, are for the caller to fill from the snapshots between the two. They may be nil.
	Readings []Reading

	load  []fabric.BitRate // by link, where it was measured
	blind bool             // whether traffic may have entered unseen
}

// Unexplained is the load on each link beyond what the case's demands put there, for its Background.
// It is nil if every tunnel of every switch was measured.
func (m Measurement) Unexplained(c Case) []fabric.BitRate {
	if !m.blind && !m.Estimated {
		return nil
	}
	c.Background = nil
	rest := predictDemands(c).Load
	for link := range rest {
		rest[link] = max(m.load[link]-rest[link], 0)
	}
	return rest
}

// JobTraffic estimates the jobs' mean rates between NICs, as one row: what reached each NIC is divided among those that send to it.
func (m Measurement) JobTraffic(topology *fabric.Topology, jobs []fabric.Job) fabric.Demands {
	if m.load == nil {
		return fabric.Demands{}
	}
	traffic, peaks := fabric.Demands{Rows: make([][]fabric.BitRate, 1)}, map[fabric.NodeID]fabric.BitRate{}
	for i := range jobs {
		for _, stream := range workload.Compile(topology, &jobs[i]).Streams(topology) {
			traffic.Pairs, traffic.Rows[0] = append(traffic.Pairs, stream.Pair), append(traffic.Rows[0], stream.Peak)
			peaks[stream.Dst] += stream.Peak
		}
	}
	for i, pair := range traffic.Pairs {
		var received fabric.BitRate
		for _, out := range topology.Nodes[pair.Dst].Out {
			received += m.load[out.Reverse()]
		}
		traffic.Rows[0][i] *= received / max(peaks[pair.Dst], 1)
	}
	return traffic
}

// A JobMeasurement counts a job's iterations by the bytes that reached one of its NICs.
type JobMeasurement struct {
	Known bool
	// Iterations is off by less than one, because the span starts and ends anywhere within an iteration.
	Iterations float64
	Span       fabric.Seconds
	// Shared means that the NIC also serves other jobs, so the count shows only their joint progress.
	Shared bool
}

// Iteration is the job's iteration time, and false if the counters do not tell it.
func (m JobMeasurement) Iteration() (Range[fabric.Seconds], bool) {
	over := func(iterations float64) fabric.Seconds { return m.Span / fabric.Seconds(max(iterations, 0)) }
	return Range[fabric.Seconds]{over(m.Iterations), over(m.Iterations + 1), over(m.Iterations - 1)}, m.Known && !m.Shared && m.Iterations > 0
}

// A Gauge measures a fixed list of jobs, or demands if there are none.
type Gauge struct {
	probes [][]probe // by job, those that it has to itself first
}

// A probe is a NIC whose switch counts a known number of bytes towards it per iteration.
type probe struct {
	nic    fabric.NodeID
	bytes  float64
	shared bool
}

// NewGauge returns the gauge for a case whose jobs have passed [fabric.Job.Check]. It holds while the case's aggregation trees and links stay as they are.
func NewGauge(c Case) *Gauge {
	var forest *aggregation.Forest
	if len(c.Settings.Trees) > 0 {
		forest = aggregation.NewForest(c.table())
	}
	topology, jobs, unsteady := c.Topology, c.Jobs, map[fabric.NodeID]bool{}
	volumes, total := make([]map[fabric.NodeID]workload.Volume, len(jobs)), map[fabric.NodeID]float64{}
	for i := range jobs {
		plain, carried := forest.Split(workload.Compile(topology, &jobs[i]))
		volumes[i] = plain.Volumes(topology)
		for _, carriage := range carried {
			unsteady[carriage.Tree.Top().Node] = true // a server receives whatever spills
			for _, edge := range carriage.Edges {
				if !topology.Nodes[edge.Dst].IsSwitch() {
					volumes[i][edge.Dst] = workload.Volume{Received: volumes[i][edge.Dst].Received + edge.Bytes*carriage.Bytes}
				}
			}
		}
		for nic, volume := range volumes[i] {
			total[nic] += volume.Received
		}
	}
	g := &Gauge{probes: make([][]probe, len(jobs))}
	for i := range jobs {
		var shared []probe
		for _, nic := range slices.Sorted(maps.Keys(volumes[i])) {
			if unsteady[nic] {
				continue
			}
			if own := volumes[i][nic].Received; own > 0 && own == total[nic] {
				g.probes[i] = append(g.probes[i], probe{nic, own, false})
			} else if own > 0 {
				shared = append(shared, probe{nic, total[nic], true})
			}
		}
		g.probes[i] = append(g.probes[i], shared...)
	}
	return g
}

// Measure compares two snapshots of one fabric.
func (g *Gauge) Measure(from, to *fabric.Snapshot) Measurement {
	m := Measurement{Jobs: make([]JobMeasurement, len(g.probes)), load: make([]fabric.BitRate, len(to.Links))}
	m.measureDemands(from, to)
	for i, probes := range g.probes {
		for _, p := range probes {
			if m.Jobs[i] = p.measure(from, to); m.Jobs[i].Known {
				break
			}
		}
	}
	for link := range m.load {
		var span fabric.Seconds
		if m.load[link], span = to.Links[link].Sent.Since(from.Links[link].Sent); span > 0 {
			m.PeakUtilization.Quality = fabric.Fresh
		}
	}
	m.PeakUtilization.Value, _ = routing.PeakUtilization(m.load, to.Capacities())
	return m
}

func (p probe) measure(from, to *fabric.Snapshot) JobMeasurement {
	bytesPerSecond, shortest := 0.0, fabric.Seconds(math.Inf(1))
	for _, out := range to.Topology.Nodes[p.nic].Out {
		rate, span := to.Links[out.Reverse()].Sent.Since(from.Links[out.Reverse()].Sent)
		bytesPerSecond, shortest = bytesPerSecond+rate.BytesPerSecond(), min(shortest, span)
	}
	if shortest == 0 || math.IsInf(float64(shortest), 1) {
		return JobMeasurement{}
	}
	return JobMeasurement{Known: true, Iterations: bytesPerSecond * float64(shortest) / p.bytes, Span: shortest, Shared: p.shared}
}

func (m *Measurement) measureDemands(from, to *fabric.Snapshot) {
	for node, reporting := range to.Reporting {
		m.blind = m.blind || !reporting && to.Topology.Nodes[node].IsSwitch()
	}
	pairs, row, measured := make([]fabric.Pair, len(to.Tunnels)), make([]fabric.BitRate, len(to.Tunnels)), false
	for i, tunnel := range to.Tunnels {
		var earlier fabric.Meter
		if at, found := slices.BinarySearchFunc(from.Tunnels, tunnel.Pair, func(t fabric.TunnelState, p fabric.Pair) int { return t.Pair.Compare(p) }); found {
			earlier = from.Tunnels[at].Sent
		}
		rate, span := tunnel.Sent.Since(earlier)
		latest, fresh := tunnel.Sent.Rate.Get()
		if span == 0 && fresh { // its next sample is only late
			rate = latest
		}
		pairs[i], row[i], measured, m.blind = tunnel.Pair, rate, measured || span > 0, m.blind || !fresh
	}
	if measured {
		m.Demands = fabric.Demands{Pairs: pairs, Rows: [][]fabric.BitRate{row}}
	}
}
