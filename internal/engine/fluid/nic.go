package fluid

import "math"

// emit sends from a NIC port between two times. Taking flows in turn is max-min sharing,
// which is redone whenever a message starts or ends, so that neither is rounded to the step.
func (c *carrier) emit(p *port, from, to float64) {
	capacity := c.available(p)
	if len(p.hops) == 1 {
		r := p.hops[0].route
		if from = max(from, r.flow.start); from < to && r.unsent > 0 {
			r.pace = min(capacity, r.demand())
			c.release(r, from, to)
		}
	} else {
		for from < to {
			from = c.shareTurns(p, capacity, from, to)
		}
	}
	total, perSecond := 0.0, 1/(c.next-c.now)
	for _, h := range p.hops {
		r := h.route
		rate := r.sent * perSecond
		if math.Abs(rate-r.rate) > slack*p.capacity {
			c.disturbed = true
		}
		h.onward.bytes += r.sent
		r.flow.unacked += r.sent
		total += r.sent
		r.rate, r.sent = rate, 0
	}
	c.account(p, total)
}

func (r *route) demand() float64 { return r.share * r.flow.allowed }

// shareTurns sends until a message starts or ends, or to the given time, and returns when that is.
func (c *carrier) shareTurns(p *port, capacity, from, to float64) float64 {
	turns, demand := c.turns[:0], 0.0
	for _, h := range p.hops {
		switch r := h.route; {
		case r.flow.start > from:
			to = min(to, r.flow.start)
		case r.unsent > 0:
			r.pace = r.demand()
			turns, demand = append(turns, r), demand+r.pace
		}
	}
	c.turns = turns
	level := never
	if demand > capacity {
		level = fairLevel(turns, capacity)
	}
	for _, r := range turns {
		if r.pace > level*r.turn {
			r.pace = level * r.turn
		}
		if r.unsent < r.pace*(to-from) {
			to = from + r.unsent/r.pace
		}
	}
	for _, r := range turns {
		c.release(r, from, to)
	}
	return to
}

// fairLevel is the rate of a whole turn when routes ask for more than the capacity.
func fairLevel(routes []*route, capacity float64) float64 {
	for level, previous := 0.0, -1; ; {
		left, turns, content := capacity, 0.0, 0
		for _, r := range routes {
			if r.pace <= level*r.turn {
				left -= r.pace
				content++
			} else {
				turns += r.turn
			}
		}
		if content <= previous || turns == 0 {
			return level
		}
		if level, previous = left/turns, content; !anyContent(routes, level) {
			return level
		}
	}
}

func anyContent(routes []*route, level float64) bool {
	for _, r := range routes {
		if r.pace <= level*r.turn {
			return true
		}
	}
	return false
}

// release sends a route's data at its pace between two times, or until there is no more.
func (c *carrier) release(r *route, from, to float64) {
	// Comparing times as well as bytes ends a route whose remainder is too small to move the clock.
	bytes := r.pace * (to - from)
	if bytes >= r.unsent*(1-slack) || from+r.unsent/r.pace <= to {
		bytes = r.unsent
		c.passTail(r, from+bytes/r.pace)
	}
	r.sent += bytes
	r.unsent -= bytes
}
