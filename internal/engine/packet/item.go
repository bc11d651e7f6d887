package packet

import "github.com/autopilot/autopilot/fabric"

type kind uint8

const (
	dataPacket kind = iota
	ackAtSwitch
	ackAtSender
	flowEnd // the arrival of a flow's last acknowledgement
	pauseFrame
	resumeFrame
	streamTurn // a stream's right to send its next packet
	portTurn   // the moment at which a port with work waiting is free
)

// An item is anything that waits, either in the agenda for its time or at a port for the wire.
// It is in one list at a time and is its own link, so an idle port or an empty slot owns no storage.
type item struct {
	at      ticks
	next    itemID
	flow    int32
	place   int32         // a packet's position in its flow's route, or a turn's stream
	link    fabric.LinkID // the link that data came by, or that a frame or a turn is for
	payload int32
	kind    kind
	marked  bool
}

// An itemID indexes pool.items.
type itemID int32

const none itemID = 0

// A list is a first-in-first-out chain of items. The zero value is empty.
type list struct{ head, tail itemID }

// A pool stores items and reuses them, most recent first, while they are still in the cache.
type pool struct {
	items []item
	free  itemID
}

// create returns an item whose fields the caller sets. It invalidates pointers to other items.
func (p *pool) create() (itemID, *item) {
	id := p.free
	if id == none {
		id = itemID(len(p.items))
		p.items = append(p.items, item{})
	}
	it := &p.items[id]
	p.free = it.next
	return id, it
}

func (p *pool) discard(id itemID) { p.items[id].next, p.free = p.free, id }

func (p *pool) push(l *list, id itemID) {
	p.items[id].next = none
	if l.head == none {
		l.head = id
	} else {
		p.items[l.tail].next = id
	}
	l.tail = id
}

// pop removes the first item of a list that is not empty.
func (p *pool) pop(l *list) itemID {
	id := l.head
	l.head = p.items[id].next
	return id
}
