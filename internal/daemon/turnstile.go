package daemon

import (
	"context"
	"time"
)

const (
	// readsAtOnce keeps a thousand devices that are due together from timing each other out, or from delaying a withdrawal.
	readsAtOnce = 16
	// longestTurn is when a reading stops counting among those, so that devices that hang hold up no others for long.
	longestTurn = 500 * time.Millisecond
)

// A turnstile lets a few readings of settings through at a time.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, readsAtOnce) }

// take waits for a turn, and returns what ends it.
func (t turnstile) take(ctx context.Context) (done func()) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	timer := time.AfterFunc(longestTurn, func() { <-t })
	return func() {
		if timer.Stop() {
			<-t
		}
	}
}
