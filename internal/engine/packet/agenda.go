package packet

import "math/bits"

// A wheel has as many slots as a bitmap of two levels can index.
const (
	digitBits = 12
	slotCount = 1 << digitBits
	levels    = (63 + digitBits - 1) / digitBits
)

// An agenda yields items in order of time, and those of one time in the order in which they came.
//
// It is a hierarchical timing wheel (Varghese and Lauck, SOSP 1987). An item lies in the wheel
// of the highest digit in which its time differs from the cursor, and moves to a lower one when
// the cursor reaches its slot. Unlike a heap's, its cost does not grow with the packets in flight.
type agenda struct {
	pool
	cursor ticks // no later than any item
	wheels [levels]wheel
}

type wheel struct {
	usedWords uint64
	usedSlots [slotCount / 64]uint64
	slots     [slotCount]list
}

// schedule adds an item for a time that is no earlier than the last limit given to next, or the last item returned.
func (a *agenda) schedule(id itemID, at ticks) {
	a.items[id].at = at
	level := uint(bits.Len64(uint64(at^a.cursor)|1)-1) / digitBits
	w, slot := &a.wheels[level], uint64(at)>>(level*digitBits%64)%slotCount
	a.push(&w.slots[slot], id)
	w.usedSlots[slot/64] |= 1 << (slot % 64)
	w.usedWords |= 1 << (slot / 64)
}

// next removes and returns the earliest item, or none if there is none up to limit.
func (a *agenda) next(limit ticks) itemID {
	for level := uint(0); level < levels; {
		w := &a.wheels[level]
		if w.usedWords == 0 {
			level++
			continue
		}
		slot := w.firstSlot()
		l := &w.slots[slot]
		id := l.head
		if it := &a.items[id]; level == 0 || it.next == none { // nothing to put in order
			if it.at > limit {
				return none
			}
			if a.cursor, l.head = it.at, it.next; l.head == none {
				w.vacate(slot)
			}
			return id
		}
		start := a.items[id].at &^ (1<<(level*digitBits%64) - 1)
		if start > limit {
			return none
		}
		a.cursor, l.head, level = start, none, 0
		w.vacate(slot)
		for id != none {
			it := &a.items[id]
			following := it.next
			a.schedule(id, it.at)
			id = following
		}
	}
	return none
}

func (a *agenda) idle() bool {
	for level := range a.wheels {
		if a.wheels[level].usedWords != 0 {
			return false
		}
	}
	return true
}

func (w *wheel) firstSlot() uint {
	word := uint(bits.TrailingZeros64(w.usedWords)) % 64
	return word*64 + uint(bits.TrailingZeros64(w.usedSlots[word]))%64
}

func (w *wheel) vacate(slot uint) {
	word := slot / 64 % 64
	if w.usedSlots[word] &^= 1 << (slot % 64); w.usedSlots[word] == 0 {
		w.usedWords &^= 1 << word
	}
}
