package routing

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// Mix folds a value into a hash with the SplitMix64 finaliser. Every bit of the
// result depends on every bit of both, so successive switches choose independently.
func Mix(hash, value uint64) uint64 {
	z := hash*0xff51afd7ed558ccd + (value+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Hashed appends to path the links that one flow takes when every switch picks a
// next hop from the flow's hash. It reports false if the flow is dropped or loops.
func (t *Table) Hashed(path []fabric.LinkID, src, dst fabric.NodeID, flowHash uint64) ([]fabric.LinkID, bool) {
	start := len(path)
	for at := src; at != dst; {
		hops := t.NextHops(at, dst)
		if len(hops) == 0 {
			return path, false
		}
		if len(hops) > 1 {
			t.hashes++
		}
		link := pick(hops, Mix(flowHash, uint64(at)))
		if !t.carries(link, dst) || slices.Contains(path[start:], link) {
			return path, false
		}
		path = append(path, link)
		at = t.topology.Links[link].To
	}
	return path, true
}

// Hashes counts the choices that Hashed has made. While it stands still, results do not depend on the hash.
func (t *Table) Hashes() int { return t.hashes }

func pick(hops []fabric.NextHop, hash uint64) fabric.LinkID {
	bucket := hash % totalWeight(hops)
	for _, hop := range hops {
		if bucket < uint64(hop.Weight) {
			return hop.Link
		}
		bucket -= uint64(hop.Weight)
	}
	return hops[0].Link
}

// totalWeight is at least 1, so that a group of zero weights divides nothing by zero.
func totalWeight(hops []fabric.NextHop) uint64 {
	total := uint64(0)
	for _, hop := range hops {
		total += uint64(hop.Weight)
	}
	return max(total, 1)
}

// Widest appends to path a shortest path from src to dst that takes the fastest link at every hop.
func (t *Table) Widest(path []fabric.LinkID, src, dst fabric.NodeID) ([]fabric.LinkID, bool) {
	for at := src; at != dst; {
		choices := t.Shortest(at, dst)
		if len(choices) == 0 {
			return path, false
		}
		widest := choices[0]
		for _, link := range choices {
			if t.capacity[link] > t.capacity[widest] {
				widest = link
			}
		}
		path = append(path, widest)
		at = t.topology.Links[widest].To
	}
	return path, true
}
