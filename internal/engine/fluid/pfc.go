package fluid

import "github.com/autopilot/autopilot/fabric"

// crumbBytes is the most that rounding leaves in an account that is really empty.
const crumbBytes = 1e-2

// A buffer is a switch's shared pool. Its size is negative if the ports' own room takes more than all of it.
type buffer struct{ size, used float64 }

// pauseState is a link's part in priority flow control.
type pauseState struct {
	// At the receiving switch.
	held    float64 // bytes that came by this link and are still queued
	pausing bool    // whether the last frame sent was a pause
	excess  float64 // what was held beyond the reserve after the last step
	pooled  float64 // the part of that in the shared pool; the rest is in the headroom
	buffer  *buffer // nil at a NIC, which never pauses
	alpha   float64
	lag     float64 // from sending a frame until the arrivals change

	// At the sending port.
	frames   fifo[float64] // when pauses and resumes, which alternate, take effect
	paused   bool
	pausedAt float64
}

func (n *network) newPauseState(id fabric.LinkID) pauseState {
	topology, roce := n.setup.Topology, &n.setup.RoCE
	link := &topology.Links[id]
	if !topology.Nodes[link.To].IsSwitch() {
		return pauseState{}
	}
	if n.buffers[link.To] == nil {
		size := float64(roce.SwitchBuffer)
		for _, out := range topology.Nodes[link.To].Out {
			in := &topology.Links[out.Reverse()]
			size -= roce.PFC.HeadroomDelays*in.Rate.BytesPerSecond()*float64(in.Delay) + float64(roce.PFC.Reserve)
		}
		n.buffers[link.To] = &buffer{size: size}
	}
	return pauseState{
		buffer: n.buffers[link.To],
		alpha:  roce.PFC.Alpha * max(1, float64(link.Rate/n.hostRate)),
		lag:    roundTrip(topology, id) + float64(roce.Packet.Payload+roce.Packet.Header)/link.Rate.BytesPerSecond(),
	}
}

// regulate lets switches pause and resume the links that fill them.
func (c *carrier) regulate() {
	reserve := float64(c.setup.RoCE.PFC.Reserve)
	c.nearPause = false
	for _, tier := range c.tiers {
		for _, p := range tier {
			if excess := p.held - reserve; excess > crumbBytes {
				c.charge(p, excess)
			} else if p.excess > 0 {
				c.charge(p, 0)
			}
		}
	}
}

// charge brings a link's account up to date, and sends a frame at the moment within the step that it crossed a threshold.
func (c *carrier) charge(p *port, excess float64) {
	before, free := p.excess, p.buffer.size-p.buffer.used+p.pooled
	pauseAbove := p.threshold(free, 0)
	c.nearPause = c.nearPause || p.pausing || 2*excess > pauseAbove
	pooled := excess
	if excess > pauseAbove {
		pooled = min(excess, max(p.pooled, pauseAbove))
	}
	p.buffer.used += pooled - p.pooled
	p.excess, p.pooled = excess, pooled

	crossed := pauseAbove
	if p.pausing {
		if crossed = p.threshold(free, float64(c.setup.RoCE.PFC.ResumeOffset)); excess > crossed {
			return
		}
	} else if excess <= pauseAbove || excess < before-crumbBytes {
		return // only arrivals cause a pause, not a threshold that has fallen
	}
	at := c.next
	if part := (crossed - before) / (excess - before); part < 1 {
		at = c.now + max(0, part)*(c.next-c.now)
	}
	p.pausing, c.disturbed = !p.pausing, true
	p.frames.push(max(c.next, at+p.lag))
}

// threshold is the excess u at which u + offset = alpha (free - u), given what other links leave free.
func (p *port) threshold(free, offset float64) float64 {
	if u := (p.alpha*free - offset) / (1 + p.alpha); u > 0 {
		return u
	}
	return 0
}

// openInterval applies the frames that reach a port in this step, and returns when
// it may send. Several openings are joined into one of the same total length.
func (c *carrier) openInterval(p *port) (from, to float64) {
	c.disturbed = c.disturbed || p.frames.len() > 0
	pausedAtFirst, reached, open := p.paused, c.now, 0.0
	for ; p.frames.len() > 0 && *p.frames.first() < c.next; p.frames.drop(1) {
		at := *p.frames.first()
		if p.paused {
			p.totals.Paused += fabric.Seconds(at - p.pausedAt)
		} else {
			open += at - reached
			p.totals.Pauses++
			p.pausedAt = at
		}
		p.paused, reached = !p.paused, at
	}
	if !p.paused {
		open += c.next - reached
	}
	if pausedAtFirst {
		return c.next - open, c.next
	}
	return c.now, c.now + open
}
