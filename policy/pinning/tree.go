package pinning

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

const (
	// balanceWeight prefers emptier links where overload does not decide.
	balanceWeight = 1e-4
	// unsteeredCost prefers paths whose every choice can be pinned.
	unsteeredCost = 1e-2
	// avoidCost is above that of any overload.
	avoidCost = 1e9

	noLink fabric.LinkID = -1
)

// A use is traffic that a tree puts on a link.
type use struct {
	link fabric.LinkID
	rate float64
}

// A tree is how all the traffic for one destination is routed.
type tree struct {
	pins []fabric.LinkID // each is the choice of the switch that it leaves
	uses []use
}

// A router builds trees, one source at a time, on the cheapest paths under the present load.
type router struct {
	*search
	dst       fabric.NodeID
	avoid     fabric.LinkID
	keepPins  bool // follow the switches' present pins
	tree      tree
	unpinned  bool // whether it had to make a choice of its own
	rate      float64
	costStamp int
}

// route builds a destination's tree and adds its load to the links.
func (s *search) route(index int32, avoid fabric.LinkID, keepPins bool) (built tree, chose bool) {
	d := &s.destinations[index]
	r := router{search: s, dst: d.node, avoid: avoid, keepPins: keepPins}
	for _, src := range d.sources {
		s.stamp++
		r.rate, r.costStamp = src.rate, s.stamp
		r.follow(index, src.node, src.rate)
	}
	return r.tree, r.unpinned
}

func (r *router) follow(index int32, at fabric.NodeID, rate float64) {
	links, open := r.choices(at)
	if open {
		r.cost(at)
		links, r.unpinned = r.cheapest[at:at+1], true
	}
	if _, steerable := r.ways(at, r.dst); steerable && !slices.Contains(r.tree.pins, links[0]) {
		r.tree.pins = append(r.tree.pins, links[0])
	}
	for _, link := range links {
		u := use{link, rate / float64(len(links))}
		r.tree.uses = append(r.tree.uses, u)
		r.addUse(index, u)
		r.follow(index, r.topology.Links[link].To, u.rate)
	}
}

// choices narrows a node's ways by the pins made so far, and reports whether a choice is still open.
func (r *router) choices(at fabric.NodeID) (links []fabric.LinkID, open bool) {
	links, open = r.ways(at, r.dst)
	if !open {
		return links, false
	}
	for i, pin := range r.tree.pins {
		if r.topology.Links[pin].From == at {
			return r.tree.pins[i : i+1], false
		}
	}
	if r.keepPins {
		if held, ok := r.presentPin(at, r.dst, links); ok {
			return links[held : held+1], false
		}
	}
	return links, true
}

// cost is what sending the present source on from a node adds at least. It leaves the link that achieves this in cheapest.
func (r *router) cost(at fabric.NodeID) float64 {
	if at == r.dst {
		return 0
	}
	if r.costedAt[at] == r.costStamp {
		return r.costFrom[at]
	}
	links, open := r.choices(at)
	least, total := math.Inf(1), 0.0
	for _, link := range links {
		load, capacity := r.load[link], float64(r.capacity[link])
		cost := overload(load+r.rate, capacity) - overload(load, capacity) + r.cost(r.topology.Links[link].To)
		cost += balanceWeight * (load/capacity + 0.01*r.random.Float64())
		if link == r.avoid {
			cost += avoidCost
		}
		if total += cost; cost < least {
			least, r.cheapest[at] = cost, link
		}
	}
	if !open && len(links) > 1 {
		least = total/float64(len(links)) + unsteeredCost
	}
	r.costedAt[at], r.costFrom[at] = r.costStamp, least
	return least
}

// overload is the cost of a link's load: nothing up to its capacity, and ever steeper beyond.
func overload(load, capacity float64) float64 {
	excess := load/capacity - 1
	if excess < 1e-9 {
		return 0
	}
	return excess * (1 + excess)
}
