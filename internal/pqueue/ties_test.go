package pqueue

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTiesYieldTheLeastKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var queue Ties
	keys := map[int32]float64{}
	for step := range 50000 {
		switch id := random.Int32N(200); random.IntN(4) {
		case 0:
			queue.Remove(id)
			delete(keys, id)
		case 1:
			if least := queue.MinKey(); !queue.Empty() {
				id = queue.Pop()
				if key, queued := keys[id]; !queued || key != least {
					t.Fatalf("step %d: popped %d with key %v, queued %v; the least is %v", step, id, key, queued, least)
				}
				delete(keys, id)
			}
		default:
			keys[id] = float64(random.IntN(1 + step%400))
			queue.Set(id, keys[id])
		}
		least := math.Inf(1)
		for _, key := range keys {
			least = min(least, key)
		}
		if queue.MinKey() != least || queue.Empty() != (len(keys) == 0) {
			t.Fatalf("step %d: the least key is %v, want %v", step, queue.MinKey(), least)
		}
	}
}
