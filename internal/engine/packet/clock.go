package packet

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
)

// ticks is a time in picoseconds. Whole numbers keep events that should coincide together, however late.
type ticks int64

const (
	ticksPerSecond = 1e12
	// never is past the end of the clock, and low enough that three of it can be added.
	never ticks = 1 << 61
)

func (t ticks) seconds() fabric.Seconds { return fabric.Seconds(t) / ticksPerSecond }

// span rounds a length of time to ticks.
func span(s fabric.Seconds) ticks {
	return ticks(min(math.Round(float64(s)*ticksPerSecond), float64(never)))
}

// lastTickBy is the latest tick that is reported as no later than s.
func lastTickBy(s fabric.Seconds) ticks {
	t := min(span(s), never-1)
	for t.seconds() > s {
		t--
	}
	for t < never-1 && (t+1).seconds() <= s {
		t++
	}
	return t
}

// wireTime is how long some bytes take. Rounding up keeps a link within its rate.
func wireTime(bytes int32, rate fabric.BitRate) ticks {
	return ticks(math.Ceil(min(8*ticksPerSecond*float64(bytes)/float64(rate), float64(never))))
}
