package packet

// receive turns a data packet into its acknowledgement, on which a mark is a congestion notification.
func (c *carrier) receive(id itemID) {
	packet := &c.items[id]
	if packet.marked {
		f := &c.flows[packet.flow]
		if packet.marked = c.control != nil && c.now >= f.notifyFrom; packet.marked {
			f.notifyFrom = c.now + c.control.notifyEvery
		}
	}
	packet.kind = ackAtSwitch
	c.sendAck(id)
}

// sendAck sends an acknowledgement back over the link at its place in the route.
func (c *carrier) sendAck(id itemID) {
	ack := &c.items[id]
	f := &c.flows[ack.flow]
	p := &c.ports[f.route[ack.place].Reverse()]
	at := p.book(c.now, p.ackTime)
	if ack.place--; f.route[ack.place] != endOfPath {
		c.schedule(id, at)
		return
	}
	index := ack.flow
	f.unreturned -= int64(ack.payload)
	f.finishAt = max(f.finishAt, at)
	if ack.kind = ackAtSender; ack.marked || c.window.Size > 0 {
		c.schedule(id, at)
	} else {
		c.discard(id) // the sender would not act on it, so its arrival needs no event
	}
	if f.unreturned == 0 {
		endID, end := c.create()
		end.kind, end.flow = flowEnd, index
		c.schedule(endID, f.finishAt)
	}
}

// acknowledged handles an acknowledgement at the sender. Only this reopens a window: one that grows with the rate waits for it.
func (c *carrier) acknowledged(id itemID) {
	ack := &c.items[id]
	f := &c.flows[ack.flow]
	if f.inFlight -= int64(ack.payload); ack.marked {
		f.notify(c.now, c.control)
	}
	c.discard(id)
	for f.shutOut.head != none && c.windowOpen(f) {
		c.streamReady(c.pop(&f.shutOut))
	}
}
