package assembly

import (
	"time"

	"github.com/autopilot/autopilot/collector/internal/reading"
	"github.com/autopilot/autopilot/fabric"
)

// A heard value remembers when it arrived. Freshness goes by our clock, because a device's stamps may be anything.
type heard[T any] struct {
	value T
	at    time.Time // zero while the value is unknown
}

func (h *heard[T]) set(value T, unknown bool, now time.Time) {
	if *h = (heard[T]{value, now}); unknown {
		*h = heard[T]{}
	}
}

func (h heard[T]) observed(now time.Time, staleAfter time.Duration) fabric.Observed[T] {
	switch {
	case h.at.IsZero():
		return fabric.Observed[T]{}
	case now.Sub(h.at) > staleAfter:
		return fabric.Observed[T]{Value: h.value, Quality: fabric.Stale}
	}
	return fabric.Observed[T]{Value: h.value, Quality: fabric.Fresh}
}

// An interval is what a counter counted between two samples. Its span is zero if that is unknown.
type interval struct {
	bytes float64
	span  fabric.Seconds
}

// A counter turns samples of octets into intervals.
type counter struct {
	octets  uint64
	stampNS int64 // zero until there is a sample to count from
	heardAt time.Time
}

// add reports false for a sample that it has had before.
func (c *counter) add(r *reading.Reading, now time.Time) (measured interval, isNew bool) {
	stampNS := r.StampNS
	if stampNS <= 0 {
		stampNS = now.UnixNano()
	}
	switch {
	case r.Unknown:
		*c = counter{}
		return interval{}, true
	case stampNS == c.stampNS:
		return interval{}, false
	case c.stampNS != 0 && stampNS > c.stampNS && r.Number >= c.octets:
		// Not a first sample, a clock that stepped back or a reset counter, whose intervals are unknown and not zero.
		measured = interval{float64(r.Number - c.octets), fabric.Seconds(stampNS-c.stampNS) / 1e9}
	}
	*c = counter{r.Number, stampNS, now}
	return measured, true
}

// A meter adds up intervals.
type meter struct {
	rate  heard[fabric.BitRate]
	total interval
}

func (m *meter) add(i interval, now time.Time) {
	m.rate.set(fabric.BitRate(8*i.bytes/float64(i.span)), i.span == 0, now)
	m.total = interval{m.total.bytes + i.bytes, m.total.span + i.span}
}

func (m *meter) observed(now time.Time, staleAfter time.Duration) fabric.Meter {
	return fabric.Meter{Rate: m.rate.observed(now, staleAfter), Bytes: m.total.bytes, Span: m.total.span}
}
