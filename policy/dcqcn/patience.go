package dcqcn

import (
	"time"

	"github.com/autopilot/autopilot/policy"
)

// A lull keeps advice and experiments from a fabric whose jobs or links change before any can be judged, where they only cost writes.
type lull struct {
	cutShort int // in a row
	until    time.Time
}

// hear doubles the wait with each change after the first that is cut short.
func (l *lull) hear(judged bool, began, now time.Time) {
	const mostDoublings, longestWait = 10, time.Hour
	if judged {
		*l = lull{}
	} else if l.cutShort++; l.cutShort > 1 {
		l.until = now.Add(min(min(now.Sub(began).Abs(), longestWait)<<min(l.cutShort, mostDoublings), longestWait))
	}
}

// A calm is the time for which the fabric has stayed the same.
type calm struct {
	epoch uint64
	since time.Time
}

func (c *calm) follow(s policy.Situation) {
	if s.Epoch != c.epoch {
		*c = calm{s.Epoch, s.Time}
	}
}

// suffices reports whether a change to all devices has a fair chance of being written and judged before the next event.
// It keeps their switches from any withdrawal for a moment, and all other changes waiting.
func (c *calm) suffices(d devices) bool {
	const fewDevices, forEachFurther = 128, 25 * time.Millisecond
	return d.Time.Sub(c.since).Abs() >= time.Duration(len(d.all)-fewDevices)*forEachFurther
}
