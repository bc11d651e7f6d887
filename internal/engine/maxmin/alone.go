package maxmin

// Most flows of a training job share no link at any one moment. Such a flow takes its
// narrowest link's rate and stays out of the filling until another one joins it.

// A seat is the part of a link that a flow on its own reads, kept small for the cache.
type seat struct {
	capacity float64
	sharing  int32 // how many members the link has
	alone    int32 // the flow that has it to itself, plus one
}

// takeAlone gives a flow its links and its rate, if no other flow uses any of them.
func (s *Solver) takeAlone(flow int32, uses []Use) bool {
	rate := unbounded
	for i, use := range uses {
		seat := &s.seats[use.Link]
		if seat.sharing > 0 || seat.alone > 0 {
			s.vacate(uses[:i])
			return false
		}
		seat.alone, rate = flow+1, min(rate, seat.capacity/use.Weight)
	}
	s.flows[flow] = allocation{rate: rate, limit: noLink, alone: true}
	s.begun = append(s.begun, flow)
	return true
}

func (s *Solver) vacate(uses []Use) {
	for _, use := range uses {
		s.seats[use.Link].alone = 0
	}
}

// disturb brings the flow that had a link to itself, if there is one, into the filling.
func (s *Solver) disturb(id int32) {
	if flow := s.seats[id].alone - 1; flow >= 0 {
		s.vacate(s.routes[flow].uses)
		s.join(flow)
	}
}
