package fluid

// A fifo is a queue whose items stay contiguous and whose storage is reused. The zero value is empty.
type fifo[T any] struct {
	store []T
	head  int
}

func (q *fifo[T]) len() int   { return len(q.store) - q.head }
func (q *fifo[T]) items() []T { return q.store[q.head:] }
func (q *fifo[T]) first() *T  { return &q.store[q.head] }
func (q *fifo[T]) push(v T)   { q.store = append(q.store, v) }
func (q *fifo[T]) clear()     { q.store, q.head = q.store[:0], 0 }

// drop removes the first n items.
func (q *fifo[T]) drop(n int) {
	if q.head += n; 2*q.head >= len(q.store) {
		q.store, q.head = q.store[:copy(q.store, q.items())], 0
	}
}
