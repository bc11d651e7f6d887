// Package pqueue is a priority queue over dense integer ids whose keys can change.
// container/heap would cost an interface call per comparison in the engines' inner loops.
package pqueue

import "math"

type entry struct {
	key float64
	id  int32
}

// A Queue holds each id at most once and yields the one with the least key. The zero value is empty.
type Queue struct {
	heap  []entry
	place []int32 // by id: its position in heap plus one, or zero if absent
}

// arity is 4 because a shallow heap moves fewer entries and its children share a cache line.
const arity = 4

// Len counts the ids in the queue.
func (q *Queue) Len() int { return len(q.heap) }

// MinKey is the least key, or +Inf if the queue is empty.
func (q *Queue) MinKey() float64 {
	if len(q.heap) == 0 {
		return math.Inf(1)
	}
	return q.heap[0].key
}

// Key is the key of id, or +Inf if it is absent.
func (q *Queue) Key(id int32) float64 {
	if int(id) >= len(q.place) || q.place[id] == 0 {
		return math.Inf(1)
	}
	return q.heap[q.place[id]-1].key
}

// Set adds id or changes its key.
func (q *Queue) Set(id int32, key float64) {
	for int(id) >= len(q.place) {
		q.place = append(q.place, 0)
	}
	at := int(q.place[id]) - 1
	if at < 0 {
		at = len(q.heap)
		q.heap = append(q.heap, entry{})
	}
	q.settle(at, entry{key, id})
}

// Pop removes and returns the id with the least key. The queue must not be empty.
func (q *Queue) Pop() (id int32, key float64) {
	top := q.heap[0]
	q.Remove(top.id)
	return top.id, top.key
}

// Remove takes id out if it is present.
func (q *Queue) Remove(id int32) {
	if int(id) >= len(q.place) || q.place[id] == 0 {
		return
	}
	at, last := int(q.place[id])-1, len(q.heap)-1
	q.place[id] = 0
	moved := q.heap[last]
	q.heap = q.heap[:last]
	if at < last {
		q.settle(at, moved)
	}
}

// Clear empties the queue and keeps its memory.
func (q *Queue) Clear() {
	for _, e := range q.heap {
		q.place[e.id] = 0
	}
	q.heap = q.heap[:0]
}

// settle puts e into the hole at position at, moving the hole up or down first.
func (q *Queue) settle(at int, e entry) {
	heap := q.heap
	for at > 0 && e.key < heap[(at-1)/arity].key {
		parent := (at - 1) / arity
		heap[at] = heap[parent]
		q.place[heap[at].id] = int32(at + 1)
		at = parent
	}
	for first := arity*at + 1; first < len(heap); first = arity*at + 1 {
		least := first
		for child := first + 1; child < min(first+arity, len(heap)); child++ {
			if heap[child].key < heap[least].key {
				least = child
			}
		}
		if heap[least].key >= e.key {
			break
		}
		heap[at] = heap[least]
		q.place[heap[at].id] = int32(at + 1)
		at = least
	}
	heap[at] = e
	q.place[e.id] = int32(at + 1)
}
