package pqueue

import "math"

const none = -1

// A tie is ids with one key, in a list.
type tie struct {
	key         float64
	first, last int32
}

type place struct{ tie, previous, next int32 }

// Ties is a queue for when thousands of ids have the same key, as the replicas of a training job do.
// They cost the heap one entry, and mostly come out in the order in which they went in, which
// keeps memory being read in order. The zero value is empty.
type Ties struct {
	heap   Queue // of ties
	ties   []tie
	free   []int32
	places []place    // by id
	recent [256]int32 // by a hash of the key: a tie that may have it
}

// Empty reports whether no id is queued.
func (q *Ties) Empty() bool { return q.heap.Len() == 0 }

// MinKey is the least key, or +Inf if the queue is empty.
func (q *Ties) MinKey() float64 { return q.heap.MinKey() }

// Set adds id or changes its key.
func (q *Ties) Set(id int32, key float64) {
	for int(id) >= len(q.places) {
		q.places = append(q.places, place{tie: none})
	}
	q.Remove(id)
	const golden = 0x9e3779b97f4a7c15
	recent := &q.recent[math.Float64bits(key)*golden>>56]
	if int(*recent) < len(q.ties) {
		if t := &q.ties[*recent]; t.key == key && t.first != none {
			q.places[id] = place{*recent, t.last, none}
			q.places[t.last].next, t.last = id, id
			return
		}
	}
	if last := len(q.free) - 1; last >= 0 {
		*recent, q.free = q.free[last], q.free[:last]
	} else {
		*recent, q.ties = int32(len(q.ties)), append(q.ties, tie{})
	}
	q.ties[*recent], q.places[id] = tie{key, id, id}, place{*recent, none, none}
	q.heap.Set(*recent, key)
}

// Pop removes and returns an id with the least key. The queue must not be empty.
func (q *Ties) Pop() int32 {
	id := q.ties[q.heap.heap[0].id].first
	q.Remove(id)
	return id
}

// Remove takes id out if it is present.
func (q *Ties) Remove(id int32) {
	if int(id) >= len(q.places) || q.places[id].tie == none {
		return
	}
	at := q.places[id]
	t := &q.ties[at.tie]
	q.places[id].tie = none
	if at.previous == none {
		t.first = at.next
	} else {
		q.places[at.previous].next = at.next
	}
	if at.next == none {
		t.last = at.previous
	} else {
		q.places[at.next].previous = at.previous
	}
	if t.first == none {
		q.heap.Remove(at.tie)
		q.free = append(q.free, at.tie)
	}
}
