package packet

import "github.com/autopilot/autopilot/fabric"

// streamReady puts a stream in line at its port. A stream has one turn, which goes round
// from the line to the agenda, where it waits out the pacing, and back.
func (c *carrier) streamReady(turnID itemID) {
	link := c.items[turnID].link
	p := &c.ports[link]
	if p.open(c.now) {
		c.takeTurn(p, turnID)
		return
	}
	c.push(&p.waiting, turnID)
	c.serve(link)
}

// takeTurn sends a stream's next packet on a free wire, unless the window is shut.
func (c *carrier) takeTurn(p *port, turnID itemID) {
	index := c.items[turnID].flow
	f := &c.flows[index]
	if !c.windowOpen(f) {
		c.push(&f.shutOut, turnID)
		return
	}
	s := &f.streams[c.items[turnID].place]
	payload := min(s.unsent, int64(c.format.Payload))
	s.unsent -= payload
	f.inFlight += payload

	id, packet := c.create()
	packet.kind, packet.flow, packet.place, packet.payload, packet.marked = dataPacket, index, s.nextPath(), int32(payload), false
	c.sendData(p, id, c.wireBytes(packet))
	if s.unsent == 0 {
		c.discard(turnID)
		return
	}
	if rate := f.rateAt(c.now, c.control); rate != s.gapFor {
		s.gap, s.gapFor = wireTime(c.fullBytes, rate*fabric.BitRate(s.share)), rate // only the last packet can be short
	}
	c.schedule(turnID, c.now+s.gap)
}

func (c *carrier) windowOpen(f *flow) bool {
	if c.window.Size == 0 {
		return true
	}
	size := float64(c.window.Size)
	if c.window.ScalesWithRate {
		size *= float64(f.rateAt(c.now, c.control) / f.line)
	}
	return float64(f.inFlight) < size
}
