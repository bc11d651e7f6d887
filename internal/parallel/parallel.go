// Package parallel spreads independent work over the cores.
package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// Map gives do's results for 0 to count-1 in that order, and the first of their errors. progress, which may be nil, hears of each, one at a time.
func Map[T any](count int, progress func(done, total int), do func(i int) (T, error)) ([]T, error) {
	results, errs, done := make([]T, count), make([]error, count), 0
	var workers sync.WaitGroup
	var next atomic.Int64
	var mutex sync.Mutex
	for range min(Cores(), count) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if results[i], errs[i] = do(i); progress != nil {
					mutex.Lock()
					done++
					progress(done, count)
					mutex.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return results, cmp.Or(errs...)
}
