package diagnosis

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/twin"
)

// A history keeps up to maxFrames intervals, and on a large fabric as few as minFrames, to stay within maxSamples of 44 bytes.
const (
	maxFrames  = 120
	minFrames  = 12
	maxSamples = 1 << 21
)

// A sample is one link in one interval. What is unknown is NaN.
type sample struct {
	bytes, span float32 // the span is zero if they are unknown
	capacity    float32 // at the end
	downPart    float32 // of the interval

	// These are each per second, over the switch's latest sample.
	octets, pauses, marks, errors, drops float32
	notices                              float32

	changes, transitions uint16 // of its status: those that were seen, and those that its port has counted
}

// A frame is the interval up to a tick.
type frame struct {
	state twin.Case
	links []sample
}

// A History is the recent intervals of a fabric, in bounded memory. The zero value is empty.
// It is not safe for concurrent use, but what Past returns is.
type History struct {
	frames           []*frame
	lastTick, latest *fabric.Snapshot
	open             []sample // the changes, and the seconds down, since the last tick
}

// A Past is a history as it was at some moment.
type Past struct {
	frames []*frame
	latest *fabric.Snapshot
}

// Past is the history so far.
func (h *History) Past() Past { return Past{h.frames, h.latest} }

// Observe takes in a snapshot: one that a tick called for, or a port's change. The case gives the settings,
// the calibration and whatever else no snapshot holds.
func (h *History) Observe(s *fabric.Snapshot, tick bool, c twin.Case) {
	if s = assembly.ThroughCircuits(s, c.Settings); h.latest == nil {
		h.latest, h.open = s, make([]sample, len(s.Links))
	}
	seconds := float32(max(s.Time.Sub(h.latest.Time).Seconds(), 0))
	for id := range s.Links {
		wasDown := isDown(&h.latest.Links[id])
		if wasDown {
			h.open[id].downPart += seconds
		}
		if wasDown != isDown(&s.Links[id]) && h.open[id].changes < math.MaxUint16 {
			h.open[id].changes++
		}
	}
	if h.latest = s; !tick {
		return
	}
	if h.lastTick != nil {
		c.Topology, c.Capacity, c.Jobs = s.Topology, nil, s.Jobs.Value
		h.close(c)
	}
	h.lastTick, h.open = s, make([]sample, len(s.Links))
}

func isDown(link *fabric.LinkState) bool { return link.Up.Quality != fabric.Unknown && !link.Up.Value }

func (h *History) close(c twin.Case) {
	seconds := float32(max(h.latest.Time.Sub(h.lastTick.Time).Seconds(), 1e-9))
	for id, capacity := range h.latest.Capacities() {
		s, now, before := &h.open[id], &h.latest.Links[id], &h.lastTick.Links[id]
		if rate, span := now.Sent.Since(before.Sent); span > 0 {
			s.bytes, s.span = float32(rate.BytesPerSecond()*float64(span)), float32(span)
		}
		s.capacity, s.downPart, s.octets = float32(capacity), min(s.downPart/seconds, 1), orNaN(now.Sent.Rate)/8
		s.pauses, s.marks, s.errors, s.drops, s.notices = orNaN(now.Pauses), orNaN(now.Marks), orNaN(now.Errors), orNaN(now.Drops), orNaN(now.Notices)
		if earlier, known := before.Transitions.Get(); known && now.Transitions.Value > earlier {
			s.transitions = uint16(min(now.Transitions.Value-earlier, math.MaxUint16))
		}
	}
	keep := min(max(maxSamples/max(len(h.open), 1), minFrames), maxFrames) - 1
	h.frames = slices.Concat(h.frames[max(len(h.frames)-keep, 0):], []*frame{{c, h.open}}) // a new slice, since a Past may hold the old
}

func orNaN[T ~float64](o fabric.Observed[T]) float32 {
	if value, fresh := o.Get(); fresh {
		return float32(value)
	}
	return float32(math.NaN())
}
