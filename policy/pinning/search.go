package pinning

import (
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

const (
	// The search gives up after this many moves per destination, and minPatience, without a new best.
	patiencePerDestination = 60
	minPatience            = 2000
	// uphillChance is how often a move that makes things worse is kept, to get out of a corner.
	uphillChance = 0.02
	// costSlack is the least difference in cost that is not rounding.
	costSlack = 1e-7
)

// A search lowers overload by ejection chains. It takes an overloaded link, and sends the
// destination on it that has stayed longest another way, even if that overloads another link.
// On a leaf-spine this walks the alternating paths of Kőnig's edge-colouring proof, which
// end with no collision if the fabric is non-blocking. On other fabrics it is a heuristic.
type search struct {
	*problem
	random *rand.Rand

	trees   []tree // by destination
	movedAt []int
	load    []float64 // by link, at the flows' peak rates
	users   [][]int32 // by link: a destination for each use of it
	total   float64   // the sum of the links' overload

	overloaded []fabric.LinkID // those between switches, since no pin relieves a NIC
	position   []int           // by link: its place in overloaded, plus one

	// Scratch for routers, by node.
	stamp    int
	costedAt []int
	costFrom []float64
	cheapest []fabric.LinkID
}

func newSearch(p *problem, random *rand.Rand) *search {
	links, nodes := len(p.topology.Links), len(p.topology.Nodes)
	return &search{
		problem: p, random: random,
		trees: make([]tree, len(p.destinations)), movedAt: make([]int, len(p.destinations)),
		load: make([]float64, links), users: make([][]int32, links), position: make([]int, links),
		costedAt: make([]int, nodes), costFrom: make([]float64, nodes), cheapest: make([]fabric.LinkID, nodes),
	}
}

// start routes every destination along its present pins, then fits in those that
// lack some, and returns how many these were.
func (s *search) start() int {
	var hashed []int32
	for i := range int32(len(s.destinations)) {
		var chose bool
		if s.trees[i], chose = s.route(i, noLink, true); chose {
			s.lift(i)
			hashed = append(hashed, i)
		}
	}
	for _, i := range hashed {
		s.trees[i], _ = s.route(i, noLink, true)
	}
	return len(hashed)
}

// improve leaves the search at the best routing that it found, and reports whether that beats the start.
func (s *search) improve() bool {
	type move struct {
		index int32
		from  tree
	}
	var sinceBest []move
	first, best := s.total, s.total
	patience := max(patiencePerDestination*len(s.destinations), minPatience)
	for step, deadline := 1, patience; len(s.overloaded) > 0 && step < deadline; step++ {
		link := s.overloaded[s.random.IntN(len(s.overloaded))]
		index := s.longestOn(link)
		before, old := s.total, s.trees[index]
		s.lift(index)
		s.trees[index], _ = s.route(index, link, false)
		s.movedAt[index] = step
		switch {
		case s.total < best-costSlack:
			best, deadline, sinceBest = s.total, step+patience, sinceBest[:0]
		case s.total <= before+costSlack || s.random.Float64() < uphillChance:
			sinceBest = append(sinceBest, move{index, old})
		default:
			s.replace(index, old)
		}
	}
	for _, m := range slices.Backward(sinceBest) {
		s.replace(m.index, m.from)
	}
	return best < first
}

// longestOn picks the destination that was moved least recently, with ties at random.
func (s *search) longestOn(link fabric.LinkID) int32 {
	users := s.users[link]
	offset := s.random.IntN(len(users))
	oldest := users[offset]
	for i := range users {
		if user := users[(offset+i)%len(users)]; s.movedAt[user] < s.movedAt[oldest] {
			oldest = user
		}
	}
	return oldest
}

func (s *search) replace(index int32, t tree) {
	s.lift(index)
	s.trees[index] = t
	for _, u := range t.uses {
		s.addUse(index, u)
	}
}

// lift takes a destination's traffic off the links.
func (s *search) lift(index int32) {
	for _, u := range s.trees[index].uses {
		users := s.users[u.link]
		users[slices.Index(users, index)] = users[len(users)-1]
		s.users[u.link] = users[:len(users)-1]
		s.addLoad(u.link, -u.rate)
	}
}

func (s *search) addUse(index int32, u use) {
	s.users[u.link] = append(s.users[u.link], index)
	s.addLoad(u.link, u.rate)
}

func (s *search) addLoad(link fabric.LinkID, rate float64) {
	capacity := float64(s.capacity[link])
	before := overload(s.load[link], capacity)
	s.load[link] += rate
	after := overload(s.load[link], capacity)
	s.total += after - before

	l, at := &s.topology.Links[link], s.position[link]-1
	switch {
	case after > 0 && at < 0 && s.topology.Nodes[l.From].IsSwitch() && s.topology.Nodes[l.To].IsSwitch():
		s.overloaded = append(s.overloaded, link)
		s.position[link] = len(s.overloaded)
	case after == 0 && at >= 0:
		last := s.overloaded[len(s.overloaded)-1]
		s.overloaded[at], s.position[last] = last, at+1
		s.overloaded, s.position[link] = s.overloaded[:len(s.overloaded)-1], 0
	}
}

// settings are the present ones with the search's pins in place of all that we may rewrite.
func (s *search) settings() fabric.Settings {
	routes := map[fabric.Pair][]fabric.NextHop{}
	for key, hops := range s.present.Routes {
		if !s.writable[key.Src] || s.topology.Nodes[key.Dst].IsSwitch() {
			routes[key] = hops
		}
	}
	for i, t := range s.trees {
		for _, pin := range t.pins {
			routes[fabric.Pair{Src: s.topology.Links[pin].From, Dst: s.destinations[i].node}] = []fabric.NextHop{{Link: pin, Weight: 1}}
		}
	}
	settings := s.present
	settings.Routes = routes
	return settings
}
