package workload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
)

// Pair gives the NICs that carry the leg, and false if it stays inside its host.
func (l Leg) Pair(topology *fabric.Topology) (fabric.Pair, bool) {
	pair := fabric.Pair{Src: topology.NIC(l.Src), Dst: topology.NIC(l.Dst)}
	inside := pair.Src == pair.Dst || l.Src.Host == l.Dst.Host && topology.Hosts[l.Src.Host].GPURate > 0
	return pair, !inside
}

// Crossings calls visit for each part of the transfer that crosses the fabric. The key tells the
// flow from the program's others, and is the same whenever those two GPUs talk, as a connection's ports are.
func (t *Transfer) Crossings(topology *fabric.Topology, visit func(pair fabric.Pair, key uint64)) {
	if f := t.Flow; f != nil {
		visit(fabric.Pair{Src: f.Src, Dst: f.Dst}, 0)
	}
	for _, leg := range t.Legs {
		if pair, crosses := leg.Pair(topology); crosses {
			visit(pair, routing.Mix(uint64(leg.Src.Host)<<32|uint64(leg.Src.GPU), uint64(leg.Dst.Host)<<32|uint64(leg.Dst.GPU)))
		}
	}
}

// EachTransfer calls visit with every transfer's index and how often it runs in one iteration, on average.
func (p *Program) EachTransfer(visit func(index int32, times float64)) {
	for _, phase := range p.Phases {
		for index := phase.First; index < phase.Last; index++ {
			visit(index, float64(phase.Runs)/float64(p.Iterations))
		}
	}
}

// Unreachable finds a pair of NICs that the program needs and the table cannot join.
func (p *Program) Unreachable(table *routing.Table) (first fabric.Pair, count int) {
	for i := range p.Transfers {
		p.Transfers[i].Crossings(table.Topology(), func(pair fabric.Pair, _ uint64) {
			if !table.Reachable(pair.Src, pair.Dst) {
				if count++; count == 1 {
					first = pair
				}
			}
		})
	}
	return first, count
}

// A Stream is all that a job sends from one NIC to another.
type Stream struct {
	fabric.Pair
	Peak fabric.BitRate // its highest rate when only NICs hold it back
}

// Streams lists, in pair order, what the program sends over the fabric.
func (p *Program) Streams(topology *fabric.Topology) []Stream {
	streams := map[fabric.Pair]Stream{}
	for _, phase := range p.Phases {
		bytes, volumes := map[fabric.Pair]float64{}, map[fabric.NodeID]Volume{}
		for i := phase.First; i < phase.Last; i++ {
			transfer := &p.Transfers[i]
			transfer.Crossings(topology, func(pair fabric.Pair, _ uint64) { bytes[pair] += transfer.Bytes })
			transfer.addVolumes(volumes, topology, 1)
		}
		seconds := 0.0 // the phase lasts as long as its busiest NIC needs
		for nic, volume := range volumes {
			seconds = max(seconds, max(volume.Sent, volume.Received)/NICRate(topology, nic).BytesPerSecond())
		}
		for pair, sent := range bytes {
			streams[pair] = Stream{pair, max(streams[pair].Peak, fabric.BitRate(8*sent/seconds))}
		}
	}
	return slices.SortedFunc(maps.Values(streams), func(a, b Stream) int { return a.Compare(b.Pair) })
}

// A Volume is what crosses one NIC's cables, in bytes.
type Volume struct{ Sent, Received float64 }

// Volumes gives what each NIC carries in one iteration.
func (p *Program) Volumes(topology *fabric.Topology) map[fabric.NodeID]Volume {
	volumes := map[fabric.NodeID]Volume{}
	p.EachTransfer(func(index int32, times float64) { p.Transfers[index].addVolumes(volumes, topology, times) })
	return volumes
}

func (t *Transfer) addVolumes(volumes map[fabric.NodeID]Volume, topology *fabric.Topology, times float64) {
	previous := fabric.Pair{Src: -1, Dst: -1}
	t.Crossings(topology, func(pair fabric.Pair, _ uint64) {
		// The legs of a merged transfer all share one end, which carries them once.
		if v := volumes[pair.Src]; !t.Merged || pair.Src != previous.Src {
			volumes[pair.Src] = Volume{v.Sent + times*t.Bytes, v.Received}
		}
		if v := volumes[pair.Dst]; !t.Merged || pair.Dst != previous.Dst {
			volumes[pair.Dst] = Volume{v.Sent, v.Received + times*t.Bytes}
		}
		previous = pair
	})
}

// Matrix gives the bytes that each GPU sends to each other in one iteration.
func (p *Program) Matrix() map[Leg]float64 {
	matrix := map[Leg]float64{}
	p.EachTransfer(func(index int32, times float64) {
		for _, leg := range p.Transfers[index].Legs {
			matrix[leg] += times * p.Transfers[index].Bytes
		}
	})
	return matrix
}

// NICRate is the rate of a NIC's fastest port, since one flow uses one port.
func NICRate(topology *fabric.Topology, nic fabric.NodeID) fabric.BitRate {
	var rate fabric.BitRate
	for _, link := range topology.Nodes[nic].Out {
		rate = max(rate, topology.Links[link].Rate)
	}
	return cmp.Or(rate, 1)
}
