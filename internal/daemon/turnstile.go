package daemon

import (
	"context"
	"time"
)

const (
	// These keep a thousand devices that are due together from timing each other out, or from delaying a withdrawal.
	switchReadsAtOnce, nicCallsAtOnce = 16, 8
	// longestTurn is when a call stops counting among those, so that devices that hang hold up no others for long.
	longestTurn = 500 * time.Millisecond
)

// A turnstile lets a few calls to devices through at a time.
type turnstile chan struct{}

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
