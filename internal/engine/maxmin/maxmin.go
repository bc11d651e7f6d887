// Package maxmin keeps a max-min fair allocation of link capacity up to date as flows come and go.
//
// It is progressive filling (Bertsekas and Gallager, Data Networks, 6.5.2) made
// incremental. Every flow is limited by one full link, and all the flows that a link
// limits have the same rate, the link's level. After a change, the water rises
// through only those links whose level may have moved, in order of level; all other
// flows keep their rates and are never looked at. The tests compare it with filling
// from scratch.
package maxmin

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/internal/pqueue"
)

// slack is the relative difference below which two levels count as equal. It is far
// above the rounding of a sum of rates and far below anything that can be measured.
const slack = 1 + 1e-11

const noLink = -1

var unbounded = math.Inf(1)

// A Use says that a flow puts Weight times its rate on a link. Weights other than one
// describe a flow that is split over paths, or several that move in step.
type Use struct {
	Link   int32
	Weight float64
}

type member struct {
	flow   int32
	use    int32 // the position of this link among the flow's uses
	weight float64
}

type link struct {
	level   float64 // meaningful while limited > 0
	members []member
	limited int32 // how many flows this link limits
	unsure  bool  // whether it is in Solver.unsure
}

// allocation is the part of a flow that filling reads, kept small for the cache.
type allocation struct {
	rate    float64 // unbounded while the flow rises with the water
	limit   int32
	changed bool
	alone   bool
}

type membership struct {
	uses  []Use
	slots []int32 // by use: the flow's position among that link's members
}

// A Solver holds links and flows, both named by small integers. The zero value has none.
type Solver struct {
	links  []link
	seats  []seat // by link
	flows  []allocation
	routes []membership

	due     pqueue.Queue // links, keyed by a water level up to which nothing happens to them
	unsure  []int32      // links that may fill sooner than their key says
	begun   []int32      // flows that have started alone since the last Solve
	changed []int32
}

// Reserve makes room for some more links.
func (s *Solver) Reserve(links int) {
	s.links, s.seats = slices.Grow(s.links, links), slices.Grow(s.seats, links)
}

// AddLink adds a link and returns its number.
func (s *Solver) AddLink(capacity float64) int32 {
	s.links, s.seats = append(s.links, link{}), append(s.seats, seat{capacity: capacity})
	return int32(len(s.links) - 1)
}

// Capacity is what a link can carry.
func (s *Solver) Capacity(id int32) float64 { return s.seats[id].capacity }

// SetCapacity changes what a link can carry.
func (s *Solver) SetCapacity(id int32, capacity float64) {
	if s.seats[id].capacity != capacity {
		s.seats[id].capacity = capacity
		s.disturb(id)
		s.doubt(id)
	}
}

// Add starts a flow that uses at least one link. The solver keeps uses until the flow is removed.
func (s *Solver) Add(flow int32, uses []Use) {
	for int(flow) >= len(s.flows) {
		s.flows, s.routes = append(s.flows, allocation{}), append(s.routes, membership{})
	}
	if s.routes[flow].uses = uses; s.takeAlone(flow, uses) {
		return
	}
	for _, use := range uses {
		s.disturb(use.Link)
	}
	s.join(flow)
}

// join makes a flow a member of its links, to rise with the water.
func (s *Solver) join(flow int32) {
	route := &s.routes[flow]
	route.slots = route.slots[:0]
	for i, use := range route.uses {
		l := &s.links[use.Link]
		s.seats[use.Link].sharing++
		route.slots = append(route.slots, int32(len(l.members)))
		l.members = append(l.members, member{flow, int32(i), use.Weight})
		s.doubt(use.Link)
	}
	s.flows[flow] = allocation{rate: unbounded, limit: noLink}
}

// Remove ends a flow.
func (s *Solver) Remove(flow int32) {
	s.setLimit(flow, noLink)
	route := &s.routes[flow]
	if s.flows[flow].alone {
		s.vacate(route.uses)
		s.flows[flow].alone, route.uses = false, nil
	}
	for i, use := range route.uses {
		l := &s.links[use.Link]
		s.seats[use.Link].sharing--
		last := l.members[len(l.members)-1]
		l.members[route.slots[i]] = last
		s.routes[last.flow].slots[last.use] = route.slots[i]
		l.members = l.members[:len(l.members)-1]
		s.relieve(use.Link)
	}
	route.uses = nil
}

// Rate is a flow's rate as of the last Solve.
func (s *Solver) Rate(flow int32) float64 { return s.flows[flow].rate }

// Solve brings the rates up to date and returns the flows whose rate may have
// changed. The result lasts until the next call.
func (s *Solver) Solve() []int32 {
	s.changed = s.changed[:0]
	for _, flow := range s.begun {
		if f := &s.flows[flow]; f.alone && !f.changed {
			f.changed, s.changed = true, append(s.changed, flow)
		}
	}
	s.begun = s.begun[:0]
	water := 0.0
	for {
		for _, id := range s.unsure {
			l := &s.links[id]
			l.unsure = false
			level := s.fillLevel(id, water)
			if l.limited > 0 {
				level = min(level, l.level)
			}
			s.schedule(id, level)
		}
		s.unsure = s.unsure[:0]
		if s.due.Len() == 0 {
			break
		}
		var id int32
		id, water = s.due.Pop()
		s.reach(id, water)
	}
	for _, flow := range s.changed {
		s.flows[flow].changed = false
	}
	return s.changed
}

// reach handles the water arriving at a link's key.
func (s *Solver) reach(id int32, water float64) {
	l := &s.links[id]
	level := s.fillLevel(id, water)
	switch {
	case l.limited > 0 && level > l.level*slack:
		s.release(id)
		s.schedule(id, level)
	case level == unbounded:
	case level > water*slack && level > s.due.MinKey():
		s.schedule(id, level)
	default:
		s.fill(id, level)
	}
}

// fillLevel is the water level at which a link is full if the flows that it limits, and
// those that are rising, follow the water and all others stop at their present rates.
// The load is concave in the level, so Newton's method reaches it from any guess.
func (s *Solver) fillLevel(id int32, guess float64) float64 {
	l, capacity := &s.links[id], s.seats[id].capacity
	for previous := -1; ; {
		stopped, following, count := 0.0, 0.0, 0
		for _, m := range l.members {
			if f := &s.flows[m.flow]; f.rate <= guess && f.limit != id {
				stopped += m.weight * f.rate
			} else {
				following += m.weight
				count++
			}
		}
		switch {
		case count == 0 && stopped <= capacity*slack:
			return unbounded
		case count == 0:
			guess, previous = 0, -1
			continue
		}
		level := max(capacity-stopped, 0) / following
		if count == previous || (previous >= 0 && level <= guess) {
			return guess
		}
		guess, previous = level, count
	}
}

// release lets the flows that a link limited rise again.
func (s *Solver) release(id int32) {
	for _, m := range s.links[id].members {
		if f := &s.flows[m.flow]; f.limit == id {
			f.rate, f.limit = unbounded, noLink
			for _, use := range s.routes[m.flow].uses {
				if use.Link != id {
					s.doubt(use.Link)
				}
			}
		}
	}
	s.links[id].limited = 0
}

// fill stops every flow that would pass the level at which a link is full.
func (s *Solver) fill(id int32, level float64) {
	l := &s.links[id]
	if l.limited > 0 && level*slack >= l.level {
		level = l.level // unmoved but for rounding, which must not ripple
	}
	l.level = level
	for _, m := range l.members {
		f := &s.flows[m.flow]
		if f.rate == level || (f.limit != id && f.rate <= level*slack) {
			continue
		}
		slowed := f.rate != unbounded // a rising flow's other links are in the queue already
		f.rate = level
		s.setLimit(m.flow, id)
		if !f.changed {
			f.changed = true
			s.changed = append(s.changed, m.flow)
		}
		if slowed {
			for _, use := range s.routes[m.flow].uses {
				if use.Link != id {
					s.relieve(use.Link)
				}
			}
		}
	}
}

func (s *Solver) setLimit(flow, id int32) {
	f := &s.flows[flow]
	if f.limit != noLink {
		s.links[f.limit].limited--
	}
	if f.limit = id; id != noLink {
		s.links[id].limited++
	}
}

// relieve notes that a link carries less, which matters only if it limits a flow.
func (s *Solver) relieve(id int32) {
	if l := &s.links[id]; l.limited > 0 && l.level < s.due.Key(id) {
		s.due.Set(id, l.level)
	}
}

// doubt notes that a link may have to carry more.
func (s *Solver) doubt(id int32) {
	if l := &s.links[id]; !l.unsure {
		l.unsure = true
		s.unsure = append(s.unsure, id)
	}
}

func (s *Solver) schedule(id int32, level float64) {
	if level == unbounded {
		s.due.Remove(id)
	} else {
		s.due.Set(id, level)
	}
}
