package parallel

import (
	"runtime"
	"sync"
)

const (
	// heavyUsers is how many things a daemon computes at once that each take all cores: a plan, and a placement or a what-if.
	heavyUsers    = 2
	urgentThreads = 2
)

var threads struct {
	sync.Mutex
	spare int // added by LeaveRoom
}

// Cores is how many goroutines one computation should keep busy.
func Cores() int {
	threads.Lock()
	defer threads.Unlock()
	return max(runtime.GOMAXPROCS(0)-threads.spare, 1)
}

// LeaveRoom lets more threads run than computations will occupy, until undo is called. Go has no priorities: while all its
// threads compute, each hop of a call to a device queues for tens of milliseconds. The kernel runs a thread that wakes at once.
func LeaveRoom() (undo func()) {
	spare := Cores()*(heavyUsers-1) + urgentThreads
	addThreads(spare)
	return func() { addThreads(-spare) }
}

func addThreads(count int) {
	threads.Lock()
	defer threads.Unlock()
	threads.spare += count
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + count)
}
