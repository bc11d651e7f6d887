package packet

import "github.com/autopilot/autopilot/fabric"

// streamReady puts a stream in line at its port. A stream has one turn, which goes round
// from the line to the agenda, where it waits out the pacing, and back.
func (c *carrier) streamReady(turnID itemID) {
	link := c.items[turnID].link
	c.push(&c.ports[link].waiting, turnID)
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
	bytes := c.wireBytes(packet)
	c.sendData(p, id, bytes)
	if s.unsent == 0 {
		c.discard(turnID)
		return
	}
	c.schedule(turnID, c.now+paceOf(f.rateAt(c.now, c.control)*fabric.BitRate(s.share)).of(bytes))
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

// receive turns a data packet into its acknowledgement, on which a mark is a congestion notification.
func (c *carrier) receive(id itemID, in fabric.LinkID) {
	packet := &c.items[id]
	if packet.kind = ackPacket; packet.marked {
		f := &c.flows[packet.flow]
		if packet.marked = c.control != nil && c.now >= f.notifyFrom; packet.marked {
			f.notifyFrom = c.now + c.control.notifyEvery
		}
	}
	c.sendAck(id, in)
}

// acknowledged handles an acknowledgement at the sender. Only this reopens a window: one that grows with the rate waits for it.
func (c *carrier) acknowledged(id itemID) {
	ack := &c.items[id]
	f := &c.flows[ack.flow]
	f.inFlight -= int64(ack.payload)
	if f.outstanding -= int64(ack.payload); f.outstanding == 0 {
		c.finish(ack.flow)
	} else if ack.marked {
		f.notify(c.now, c.control)
	}
	c.discard(id)
	for f.shutOut.head != none && c.windowOpen(f) {
		c.streamReady(c.pop(&f.shutOut))
	}
}
