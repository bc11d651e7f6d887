package workload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// A Stream is all that a job sends from one NIC to another.
type Stream struct {
	fabric.Pair
	Bytes float64        // per iteration
	Peak  fabric.BitRate // its highest rate when only NICs hold it back
}

// Pair gives the NICs that carry the leg, and false if it stays inside its host.
func (l Leg) Pair(topology *fabric.Topology) (fabric.Pair, bool) {
	pair := fabric.Pair{Src: topology.NIC(l.Src), Dst: topology.NIC(l.Dst)}
	inside := pair.Src == pair.Dst || l.Src.Host == l.Dst.Host && topology.Hosts[l.Src.Host].GPURate > 0
	return pair, !inside
}

// Streams lists, in pair order, what the program sends over the fabric.
func (p *Program) Streams(topology *fabric.Topology) []Stream {
	streams := map[fabric.Pair]Stream{}
	for _, task := range p.Tasks {
		if task.First == task.Last {
			continue
		}
		transfers := p.Transfers[task.First:task.Last]
		bytes := map[fabric.Pair]float64{}
		for _, transfer := range transfers {
			transfer.eachPair(topology, func(pair fabric.Pair) { bytes[pair] += transfer.Bytes })
		}
		seconds := 0.0 // the task lasts as long as its busiest NIC needs
		for nic, volume := range nicVolumes(topology, transfers) {
			seconds = max(seconds, max(volume.Sent, volume.Received)/nicRate(topology, nic).BytesPerSecond())
		}
		for pair, sent := range bytes {
			known := streams[pair]
			streams[pair] = Stream{pair, known.Bytes + sent, max(known.Peak, fabric.BitRate(8*sent/seconds))}
		}
	}
	return slices.SortedFunc(maps.Values(streams), func(a, b Stream) int { return a.Compare(b.Pair) })
}

// A Volume is what crosses one NIC's cables, in bytes.
type Volume struct{ Sent, Received float64 }

// Volumes gives what each NIC carries in one iteration.
func (p *Program) Volumes(topology *fabric.Topology) map[fabric.NodeID]Volume {
	return nicVolumes(topology, p.Transfers)
}

func nicVolumes(topology *fabric.Topology, transfers []Transfer) map[fabric.NodeID]Volume {
	volumes := map[fabric.NodeID]Volume{}
	for _, transfer := range transfers {
		previous := fabric.Pair{Src: -1, Dst: -1}
		transfer.eachPair(topology, func(pair fabric.Pair) {
			// The legs of a merged transfer all share one end, which carries them once.
			if v := volumes[pair.Src]; !transfer.Merged || pair.Src != previous.Src {
				volumes[pair.Src] = Volume{v.Sent + transfer.Bytes, v.Received}
			}
			if v := volumes[pair.Dst]; !transfer.Merged || pair.Dst != previous.Dst {
				volumes[pair.Dst] = Volume{v.Sent, v.Received + transfer.Bytes}
			}
			previous = pair
		})
	}
	return volumes
}

func (t *Transfer) eachPair(topology *fabric.Topology, visit func(fabric.Pair)) {
	for _, leg := range t.Legs {
		if pair, crosses := leg.Pair(topology); crosses {
			visit(pair)
		}
	}
}

// nicRate is the rate of a NIC's fastest port, since one flow uses one port.
func nicRate(topology *fabric.Topology, nic fabric.NodeID) fabric.BitRate {
	var rate fabric.BitRate
	for _, link := range topology.Nodes[nic].Out {
		rate = max(rate, topology.Links[link].Rate)
	}
	return cmp.Or(rate, 1)
}
