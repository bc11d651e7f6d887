package fluid

import (
	"math"
	"math/bits"
)

// A parcel is what one route brought to a queue in one step.
type parcel struct {
	load
	onward  *load
	ingress *port
}

// A batch is the parcels of one step. They are mixed evenly, and so leave together.
type batch struct {
	bytes, left float64
	parcels     []parcel
	tails       int
}

// A parcelPool keeps the storage of batches that have left, by the logarithm of its capacity.
type parcelPool [32][][]parcel

func (pool *parcelPool) take(room int) []parcel {
	class := bits.Len(uint(room - 1))
	free := pool[class]
	if len(free) == 0 {
		return make([]parcel, 0, 1<<class)
	}
	pool[class] = pool[class][:len(free)-1]
	return free[len(free)-1][:0]
}

func (pool *parcelPool) give(parcels []parcel) {
	class := bits.Len(uint(cap(parcels) - 1))
	pool[class] = append(pool[class], parcels)
}

// A tail is the last byte of a route, in a batch.
type tail struct {
	route  *route
	behind float64 // the bytes of the batch that arrived after it
}

// A backlog is a switch port's first-in-first-out queue.
type backlog struct {
	queue         float64
	ramp          ramp
	batches       fifo[batch]
	tails         fifo[tail]
	arrivingTails []*route
}

// forward takes in what has reached a switch port in this step, and sends between two times.
func (c *carrier) forward(p *port, from, to float64) {
	rate, arrived := c.available(p), 0.0
	for _, h := range p.hops {
		arrived += h.bytes
	}
	budget := rate * (to - from) * (1 + slack/2)
	if p.batches.len() == 0 && arrived <= budget && from < to {
		for _, r := range p.arrivingTails {
			c.passTail(r, max(r.tailAt, from+(arrived-c.placeTail(r, arrived, rate))/rate))
		}
		p.arrivingTails = p.arrivingTails[:0]
		for _, h := range p.hops {
			h.onward.bytes += h.bytes
			h.onward.marked += h.marked
			h.load = load{}
		}
		c.account(p, arrived)
		return
	}

	c.enqueue(p, arrived, rate)
	before, after := p.queue, max(0, p.queue+arrived-budget)
	sent := c.dequeue(p, budget, p.ramp.mean(before, after), from, rate)
	if p.queue = after; p.batches.len() == 0 {
		p.queue = 0
	}
	seconds := c.next - c.now
	if math.Abs(arrived-sent) > slack*p.capacity*seconds {
		c.disturbed = true
	}
	p.totals.QueueByteSeconds += (before + after) / 2 * seconds
	if after > p.totals.PeakQueueBytes {
		p.totals.PeakQueueBytes = after
	}
	c.account(p, sent)
}

// placeTail returns how much of this step's arrivals came after a route's last byte, taking
// other routes' to be even over the step. It holds the tail back for those that came before.
func (c *carrier) placeTail(r *route, arrived, rate float64) (behind float64) {
	own := r.hops[r.tailHop].bytes
	othersRate := (arrived - own) / (c.next - c.now)
	began, ended := max(c.now, r.flow.start), min(max(r.tailAt, c.now), c.next)
	if began > c.now {
		r.tailAt = max(r.tailAt, began+(own+othersRate*(ended-began))/rate)
	}
	return othersRate * (c.next - ended)
}

// enqueue makes a batch of this step's arrivals, and charges them to the links they came by.
func (c *carrier) enqueue(p *port, arrived, rate float64) {
	if arrived == 0 && len(p.arrivingTails) == 0 {
		return
	}
	b := batch{bytes: arrived, left: arrived, parcels: c.parcels.take(len(p.hops)), tails: len(p.arrivingTails)}
	for _, r := range p.arrivingTails {
		p.tails.push(tail{r, c.placeTail(r, arrived, rate)})
	}
	p.arrivingTails = p.arrivingTails[:0]
	for _, h := range p.hops {
		if h.bytes > 0 {
			b.parcels = append(b.parcels, parcel{h.load, h.onward, h.ingress})
			h.ingress.held += h.bytes
			h.load = load{}
		}
	}
	p.batches.push(b)
}

// dequeue sends up to budget bytes from the given time on, marking each with the given probability.
func (c *carrier) dequeue(p *port, budget, marking, from, rate float64) (sent float64) {
	for p.batches.len() > 0 && sent < budget {
		b := p.batches.first()
		bytes, whole := budget-sent, false
		if b.left <= bytes {
			bytes, whole = b.left, true
		}
		part, parcels := bytes/b.bytes, b.parcels
		for i := range parcels {
			in := &parcels[i]
			in.onward.bytes += part * in.bytes
			in.onward.marked += part * (in.marked + marking*(in.bytes-in.marked))
			in.ingress.held -= part * in.bytes
		}
		sent += bytes
		if b.left -= bytes; !whole {
			break
		}
		if b.tails > 0 {
			for _, t := range p.tails.items()[:b.tails] {
				c.passTail(t.route, max(t.route.tailAt, from+(sent-t.behind)/rate))
			}
			p.tails.drop(b.tails)
		}
		c.parcels.give(b.parcels)
		p.batches.drop(1)
	}
	if marking > 0 && sent > 0 {
		p.totals.Marked += marking * sent / c.packetBytes
		c.disturbed = true
	}
	return sent
}
