package packet

import (
	"math/bits"
	"slices"
	"sort"
)

const (
	windowBits = 12 // a window lasts 4 ns
	digitBits  = 12 // a wheel has as many slots as a bitmap of two levels can index
	slotCount  = 1 << digitBits
	levels     = (63 - windowBits + digitBits - 1) / digitBits
	chunkItems = 7 // which with their header fill four cache lines
)

// An agenda yields items in order of time, and those of one time in the order in which they came.
//
// It is a hierarchical timing wheel (Varghese and Lauck, SOSP 1987) of short windows. An item lies in the
// wheel of the highest digit in which its window differs from the present one, and moves down when its slot
// is reached. Only the present window is sorted. Unlike a heap's, its cost does not grow with the packets in flight.
type agenda struct {
	window  uint64 // the present one: a time without its low bits
	present []item
	taken   int // how many of present have been yielded
	spare   []item

	chunks store[chunk]
	wheels [levels]wheel
}

type wheel struct {
	usedWords uint64
	usedSlots [slotCount / 64]uint64
	slots     [slotCount]list // of chunks
}

// A chunk holds items side by side, because in a large fabric following a link for each would miss the cache for each.
type chunk struct {
	count, next int32
	items       [chunkItems]item
}

// add makes room for an item, for the caller to fill in at once. The time is no earlier than any that next has reached.
func (a *agenda) add(at ticks) *item {
	window := uint64(at) >> windowBits
	w, slot := &a.wheels[0], window%slotCount
	if differs := window ^ a.window; differs == 0 {
		return a.insert(at)
	} else if differs >= slotCount {
		level := uint(bits.Len64(differs)-1) / digitBits
		w, slot = &a.wheels[level], window>>(level*digitBits)%slotCount
	}
	l := &w.slots[slot]
	if l.head != none {
		if last := &a.chunks.all[l.tail]; last.count < chunkItems {
			last.count++
			return &last.items[last.count-1]
		}
	}
	id, fresh := a.chunks.take()
	fresh.count, fresh.next = 1, none
	if l.head == none {
		l.head = id
		w.usedSlots[slot/64] |= 1 << (slot % 64)
		w.usedWords |= 1 << (slot / 64)
	} else {
		a.chunks.all[l.tail].next = id
	}
	l.tail = id
	return &fresh.items[0]
}

func (a *agenda) insert(at ticks) *item {
	left := a.present[a.taken:]
	place := a.taken + sort.Search(len(left), func(i int) bool { return left[i].at > at })
	a.present = slices.Insert(a.present, place, item{})
	return &a.present[place]
}

// next removes and returns the earliest item, or nil if there is none up to limit.
// The item may be read and changed until the next call, whatever is added meanwhile.
func (a *agenda) next(limit ticks) *item {
	if a.taken == len(a.present) && !a.openWindow(limit) {
		return nil
	}
	it := &a.present[a.taken]
	if it.at > limit {
		return nil
	}
	a.taken++
	return it
}

// coming shows the items that follow the latest in its window, a batch at a time: most calls return none.
func (a *agenda) coming(batch int) []item {
	if a.taken%batch != 1 {
		return nil
	}
	return a.present[a.taken:min(a.taken+batch, len(a.present))]
}

// openWindow moves to the next window that has items, unless that begins after limit.
func (a *agenda) openWindow(limit ticks) bool {
	a.present, a.taken = a.present[:0], 0
	for level := uint(0); len(a.present) == 0; {
		if level == levels {
			return false
		}
		w := &a.wheels[level]
		if w.usedWords == 0 {
			level++
			continue
		}
		word := uint64(bits.TrailingZeros64(w.usedWords)) % 64
		slot := word*64 + uint64(bits.TrailingZeros64(w.usedSlots[word]))%64
		shift := level * digitBits % 64
		start := (a.window>>shift&^(slotCount-1) | slot) << shift
		if start > uint64(limit)>>windowBits {
			return false
		}
		if w.usedSlots[word] &= w.usedSlots[word] - 1; w.usedSlots[word] == 0 {
			w.usedWords &= w.usedWords - 1
		}
		id := w.slots[slot].head
		a.window, w.slots[slot].head, level = start, none, 0
		a.unpack(id)
	}
	if len(a.present) > 1 {
		a.sortPresent()
	}
	return true
}

// unpack moves the items of a slot that has been reached to the present window or to lower wheels.
func (a *agenda) unpack(id int32) {
	for id != none {
		from := &a.chunks.all[id]
		for i := range from.items[:from.count] {
			if it := &from.items[i]; uint64(it.at)>>windowBits == a.window {
				a.present = append(a.present, *it)
			} else {
				*a.add(it.at) = *it
			}
		}
		a.chunks.give(id)
		id = from.next
	}
}

// sortPresent is a stable sort: by insertion for a few items, and by two digits of their time for many.
func (a *agenda) sortPresent() {
	const few, halfBits = 24, windowBits / 2
	items := a.present
	if len(items) <= few {
		for i := 1; i < len(items); i++ {
			for j := i; j > 0 && items[j].at < items[j-1].at; j-- {
				items[j], items[j-1] = items[j-1], items[j]
			}
		}
		return
	}
	a.spare = slices.Grow(a.spare[:0], len(items))[:len(items)]
	distribute := func(to, from []item, shift uint) {
		var starts [1<<halfBits + 1]int32
		for i := range from {
			starts[uint64(from[i].at)>>shift%(1<<halfBits)+1]++
		}
		for digit := range 1 << halfBits {
			starts[digit+1] += starts[digit]
		}
		for i := range from {
			place := &starts[uint64(from[i].at)>>shift%(1<<halfBits)]
			to[*place] = from[i]
			*place++
		}
	}
	distribute(a.spare, items, 0)
	distribute(items, a.spare, halfBits)
}

func (a *agenda) idle() bool {
	for level := range a.wheels {
		if a.wheels[level].usedWords != 0 {
			return false
		}
	}
	return a.taken == len(a.present)
}
