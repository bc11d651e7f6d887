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

// A meter turns samples of an octet counter into rates.
type meter struct {
	octets  uint64
	stampNS int64 // zero until there is a sample to count from

	rate  heard[fabric.BitRate]
	bytes float64
	span  fabric.Seconds
}

func (m *meter) add(r *reading.Reading, now time.Time) {
	stampNS := r.StampNS
	if stampNS <= 0 {
		stampNS = now.UnixNano()
	}
	switch {
	case r.Unknown:
		m.rate, stampNS = heard[fabric.BitRate]{}, 0
	case stampNS == m.stampNS:
		return
	case m.stampNS == 0 || stampNS < m.stampNS || r.Number < m.octets:
		// A first sample, a clock that stepped back or a reset counter: this interval is unknown, not zero.
		m.rate = heard[fabric.BitRate]{}
	default:
		bytes, seconds := float64(r.Number-m.octets), float64(stampNS-m.stampNS)/1e9
		m.rate = heard[fabric.BitRate]{fabric.BitRate(8 * bytes / seconds), now}
		m.bytes, m.span = m.bytes+bytes, m.span+fabric.Seconds(seconds)
	}
	m.octets, m.stampNS = r.Number, stampNS
}

func (m *meter) observed(now time.Time, staleAfter time.Duration) fabric.Meter {
	return fabric.Meter{Rate: m.rate.observed(now, staleAfter), Bytes: m.bytes, Span: m.span}
}
