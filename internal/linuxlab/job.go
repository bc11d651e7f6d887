package linuxlab

import (
	"context"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/workload"
)

// minRoundBytes is the least for which a transfer's legs wait for one another.
const minRoundBytes = 4 * burstBytes

// zeros is what every connection sends.
var zeros [64 * payloadBytes]byte

// A connection carries all that one GPU of a job sends to another, one message after the other.
type connection struct {
	pair             fabric.Pair
	sender, receiver net.Conn
	busy             sync.Mutex
}

// carry returns when a message has arrived. Its size includes the headers of its packets, as the ports' counters do.
func (c *connection) carry(wireBytes float64) error {
	c.busy.Lock()
	defer c.busy.Unlock()
	payload := max(int64(wireBytes-math.Ceil(wireBytes/frameBytes)*(frameBytes-payloadBytes)), 1)
	var sending errgroup.Group
	sending.Go(func() (err error) {
		for left := payload; left > 0 && err == nil; left -= int64(len(zeros)) {
			_, err = c.sender.Write(zeros[:min(left, int64(len(zeros)))])
		}
		return err
	})
	if _, err := io.CopyN(io.Discard, c.receiver, payload); err != nil {
		return err
	}
	return sending.Wait()
}

// A job plays a program on the clock: it sleeps where that computes, and sends where that sends.
type job struct {
	topology    *fabric.Topology
	program     *workload.Program
	connections map[workload.Leg]*connection // none for a leg inside a host
}

func sleep(ctx context.Context, span fabric.Seconds) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(span.Duration()):
		return nil
	}
}

// pass goes through the program once.
func (j *job) pass(ctx context.Context) error {
	tasks := j.program.Tasks
	group, ctx := errgroup.WithContext(ctx)
	var mutex sync.Mutex
	finished := make([]int32, len(tasks)) // of each task's predecessors
	var start func(id int32)
	start = func(id int32) {
		group.Go(func() error {
			if err := j.run(ctx, &tasks[id]); err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, next := range tasks[id].Next {
				if finished[next]++; finished[next] == tasks[next].Waits {
					start(next)
				}
			}
			return nil
		})
	}
	for id := range tasks {
		if tasks[id].Waits == 0 {
			start(int32(id))
		}
	}
	return group.Wait()
}

func (j *job) run(ctx context.Context, task *workload.Task) error {
	if err := sleep(ctx, task.Delay); err != nil || task.Phase == workload.NoPhase {
		return err
	}
	var transfers errgroup.Group
	phase := j.program.Phases[task.Phase]
	for _, transfer := range j.program.Transfers[phase.First:phase.Last] {
		transfers.Go(func() error { return j.transfer(ctx, transfer) })
	}
	return transfers.Wait()
}

// transfer sends in rounds, so that the slowest leg holds back the others as it does in a ring.
func (j *job) transfer(ctx context.Context, t workload.Transfer) error {
	rounds := max(min(int(t.Rounds), int(t.Bytes/minRoundBytes)), 1)
	for range rounds {
		var legs errgroup.Group
		for _, leg := range t.Legs {
			legs.Go(func() error { return j.send(ctx, leg, t.Bytes/float64(rounds)) })
		}
		if err := legs.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) send(ctx context.Context, leg workload.Leg, bytes float64) error {
	if c := j.connections[leg]; c != nil {
		return c.carry(bytes)
	}
	if rate := j.topology.Hosts[leg.Src.Host].GPURate; rate > 0 {
		return sleep(ctx, fabric.Seconds(bytes/rate.BytesPerSecond()))
	}
	return nil
}
