package loop

import (
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/congestioncost"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/twin"
)

// A Weight is one that may be left to the loop. Gob would lose a pointer to zero.
type Weight struct {
	Value float64
	Given bool
}

func (l *Loop) tunesCongestion() bool { return l.config.Modes[dcqcn.Name] != "" }

func onlyCongestion(change fabric.Change) bool {
	return change.Len() == len(change.Knobs) && !slices.ContainsFunc(change.Knobs, func(turn fabric.Turn) bool { return !slices.Contains(congestion.Kinds[:], turn.Kind) })
}

func percentOf(logRatio float64) int { return int(math.Round(100 * math.Expm1(logRatio))) }

func (l *Loop) latencyWeight(measured twin.Measurement) float64 {
	if l.config.LatencyWeight.Given || measured.Readings == nil {
		return l.config.LatencyWeight.Value
	}
	return dcqcn.LatencyWeight(l.twinCase(measured), measured)
}

// congestionOutcome weighs queues beside the jobs' speed. It is the worse of how all jobs fare, and how those on the change's devices do.
func (l *Loop) congestionOutcome(t *write, measured twin.Measurement) (worst outcome, known bool) {
	c, weight := l.twinCase(measured), l.latencyWeight(t.baseline)
	for _, near := range [][]fabric.NodeID{t.change.Devices(), nil} {
		before, knownBefore := congestioncost.Of(c, t.baseline, near, weight)
		after, knownAfter := congestioncost.Of(c, measured, near, weight)
		if !knownBefore || !knownAfter {
			continue
		}
		time, latency := after.Time-before.Time, after.Latency-before.Latency
		if before.Latency == 0 || after.Latency == 0 {
			latency = 0
		}
		o := outcome{gain: math.Expm1(-time - latency), margin: math.Hypot(before.Margin, after.Margin)}
		o.text = fmt.Sprintf("the counters show iteration times %+d%%", percentOf(time))
		if latency != 0 {
			o.text += fmt.Sprintf(" and latency %+d%%", percentOf(latency/weight))
		}
		o.text += fmt.Sprintf(", so the cost is %+d%%, give or take %.0f%%", percentOf(time+latency), 100*o.margin)
		if !known || o.gain+o.margin < min(worst.gain+worst.margin, -l.config.Tolerance) {
			worst, known = o, true
		}
	}
	return worst, known
}
