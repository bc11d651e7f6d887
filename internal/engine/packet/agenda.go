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
	jumbled   [slotCount / 64]uint64 // the slots whose items are out of order
	slots     [slotCount]list
}

// schedule adds an item for a time that is no earlier than any that next has returned or reached.
func (a *agenda) schedule(id itemID, at ticks) {
	it := &a.items[id]
	it.at, it.next = at, none
	w, slot := &a.wheels[1], uint64(at)>>digitBits%slotCount
	if differs := uint64(at ^ a.cursor); differs-slotCount >= slotCount*(slotCount-1) { // anywhere but the usual wheel
		level := uint(bits.Len64(differs|1)-1) / digitBits
		w, slot = &a.wheels[level], uint64(at)>>(level*digitBits)%slotCount
	}
	l, word, bit := &w.slots[slot], slot/64, uint64(1)<<(slot%64)
	if w.usedSlots[word]&bit == 0 {
		*l = list{id, id}
		w.usedSlots[word] |= bit
		w.usedWords |= 1 << word
		return
	}
	last := &a.items[l.tail]
	if last.next, l.tail = id, id; at < last.at {
		w.jumbled[word] |= bit
	}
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
		it := &a.items[id]
		// A slot of a few nanoseconds is mostly in order already, and is then read where it lies.
		if level <= 1 && w.jumbled[slot/64]&(1<<(slot%64)) == 0 {
			if it.at > limit {
				return none
			}
			if l.head = it.next; l.head == none {
				w.vacate(slot)
			}
			return id
		}
		start := it.at &^ (1<<(level*digitBits) - 1)
		if start > limit {
			return none
		}
		a.cursor, level = start, 0
		w.vacate(slot)
		w.jumbled[slot/64] &^= 1 << (slot % 64)
		a.reschedule(id)
	}
	return none
}

// reschedule spreads a slot's chain over the lower wheels.
func (a *agenda) reschedule(id itemID) {
	for id != none {
		at, following := a.items[id].at, a.items[id].next
		a.schedule(id, at)
		id = following
	}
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
