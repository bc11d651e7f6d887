package diagnosis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/twin"
)

const (
	// A job with more flows than maxJobFlows has so many on each link that they count as evenly spread.
	maxJobFlows = 1 << 14
	// maxPaths bounds the paths of one flow, and maxAllPaths those of all. Flows beyond them count as evenly spread too.
	maxPaths    = 1024
	maxAllPaths = 1 << 21
)

// A job is one of the list, with what it sends in one iteration.
type job struct {
	*fabric.Job
	program     *workload.Program
	carried     []aggregation.Carriage // by trees, and so in no connection
	connections []*connection
	byKey       map[uint64]*connection
	probes      []probe
	pace        pace
}

// A connection is all that one GPU sends to another over the fabric.
type connection struct {
	job   *job
	leg   workload.Leg
	pair  fabric.Pair
	key   uint64
	bytes float64 // in one iteration, as a port counts them

	paths [][]fabric.LinkID // those that a hash may pick; nil if it counts as evenly spread, or does not arrive
	flows []*hashed         // one for each queue pair
}

// traffic is the job list, laid on the fabric.
type traffic struct {
	twin.Case
	packet fabric.Packet
	table  *routing.Table
	forest *aggregation.Forest
	jobs   []*job
	flows  []*hashed
	spread spreader
}

func newTraffic(c twin.Case, first int) *traffic {
	t := &traffic{Case: c, table: routing.New(c.Topology, c.Capacity, c.Settings), jobs: make([]*job, len(c.Jobs))}
	if t.spread, t.forest = newSpreader(t.table), aggregation.NewForest(t.table); c.Headers {
		t.packet = cmp.Or(c.RoCE, new(fabric.DefaultRoCE())).Packet
	}
	for i := range c.Jobs {
		t.jobs[i] = t.newJob(&c.Jobs[i])
	}
	room := maxAllPaths
	for _, j := range slices.Concat(t.jobs[first:], t.jobs[:first]) {
		room = t.listPaths(j, room)
	}
	return t
}

func (t *traffic) newJob(spec *fabric.Job) *job {
	j := &job{Job: spec, program: workload.Compile(t.Topology, spec), byKey: map[uint64]*connection{}}
	plain, carried := t.forest.Split(j.program)
	volumes := plain.Volumes(t.Topology)
	for _, nic := range slices.Sorted(maps.Keys(volumes)) {
		for way, bytes := range []float64{volumes[nic].Sent, volumes[nic].Received} {
			if bytes > 0 {
				j.probes = append(j.probes, probe{port{nic, way == 1}, t.packet.WireBytes(bytes)})
			}
		}
	}
	if j.carried = carried; len(carried) > 0 {
		j.probes = t.treeProbes(volumes, carried)
	}
	plain.EachTransfer(func(index int32, times float64) {
		transfer := &plain.Transfers[index]
		for _, leg := range transfer.Legs {
			(&workload.Transfer{Legs: []workload.Leg{leg}}).Crossings(t.Topology, func(pair fabric.Pair, key uint64) {
				if j.byKey[key] == nil {
					j.byKey[key] = &connection{job: j, leg: leg, pair: pair, key: key}
					j.connections = append(j.connections, j.byKey[key])
				}
				j.byKey[key].bytes += times * t.packet.WireBytes(transfer.Bytes)
			})
		}
	})
	return j
}

// listPaths finds the choices of a job's flows, and returns the room that is left for others.
func (t *traffic) listPaths(j *job, room int) int {
	queuePairs := max(t.Topology.Balancing.QueuePairs, 1)
	if t.Topology.Balancing.Spray || len(j.connections)*queuePairs > maxJobFlows {
		return room
	}
	for _, c := range j.connections {
		if room <= 0 || t.spread.of(c.pair).Lost > 0 {
			continue
		}
		if paths := t.table.Paths(c.pair, maxPaths); len(paths) < maxPaths {
			for _, path := range paths {
				c.paths = append(c.paths, path.Links)
			}
			for range queuePairs {
				c.flows = append(c.flows, &hashed{connection: c})
			}
			t.flows, room = append(t.flows, c.flows...), room-queuePairs*len(paths)
		}
	}
	return room
}

// A spreader remembers how each pair's traffic divides on average.
type spreader struct {
	table *routing.Table
	known map[fabric.Pair]routing.Spread
}

func newSpreader(table *routing.Table) spreader {
	return spreader{table, map[fabric.Pair]routing.Spread{}}
}

func (s spreader) of(pair fabric.Pair) routing.Spread {
	spread, known := s.known[pair]
	if !known {
		spread = s.table.Spread(pair)
		s.known[pair] = spread
	}
	return spread
}

// reach marks the links that a job may use, whatever the hash.
func (s spreader) reach(j *job) []bool {
	links := make([]bool, len(s.table.Capacity()))
	for _, c := range j.connections {
		for _, share := range s.of(c.pair).Shares {
			links[share.Link] = true
		}
	}
	return links
}
