package parallel

import (
	"runtime"
	"testing"
)

func TestRoomIsNotGivenToComputations(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	undo := LeaveRoom()
	if threads := runtime.GOMAXPROCS(0); Cores() != cores || threads <= heavyUsers*cores {
		t.Errorf("of %d threads on %d cores, a computation gets %d", threads, cores, Cores())
	}
	if undo(); Cores() != cores || runtime.GOMAXPROCS(0) != cores {
		t.Errorf("%d threads are left on %d cores", runtime.GOMAXPROCS(0), cores)
	}
}
