package tuning

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// shortened is the case with its large sizes and its times divided by a factor, and its small flows thinned by it.
// The links are as full as before, but the start of each message counts for more.
func shortened(c twin.Case, factor float64) twin.Case {
	if factor <= 1 {
		return c
	}
	divided := func(size fabric.Bytes) fabric.Bytes {
		return max(fabric.Bytes(float64(size)/factor), min(size, mouseBytes))
	}
	c.Jobs = slices.Clone(c.Jobs)
	for i := range c.Jobs {
		ops := slices.Clone(c.Jobs[i].Ops)
		for at := range ops {
			ops[at].Size, ops[at].Duration = divided(ops[at].Size), ops[at].Duration/fabric.Seconds(factor)
		}
		held := c.Jobs[i].Schedule
		c.Jobs[i].Ops, c.Jobs[i].Schedule = ops, fabric.Schedule{Period: held.Period / fabric.Seconds(factor), Shift: held.Shift / fabric.Seconds(factor)}
	}
	all, mice := c.Flows, 0.0
	c.Flows = nil
	for _, flow := range all {
		if flow.Size < mouseBytes {
			if mice++; math.Ceil(mice/factor) == math.Ceil((mice-1)/factor) {
				continue
			}
		}
		flow.Size, flow.Start = divided(flow.Size), flow.Start/fabric.Seconds(factor)
		c.Flows = append(c.Flows, flow)
	}
	return c
}

// within shortens a case until one run of an engine takes about a given time or less. It fails if the engine cannot do even the shortest.
func within(c twin.Case, engine twin.Engine, most fabric.Seconds) (_ stage, err error) {
	const longestCut = 1e4
	for factor := 1.0; ; factor *= 2 {
		s := stage{Case: shortened(c, factor), engine: engine, factor: factor}
		if s.cost, err = twin.RunCost(s.Case, engine); err != nil || s.cost <= most || factor > longestCut {
			return s, err
		}
		factor *= max(1, math.Floor(float64(s.cost/most)/2))
	}
}

// A stage is a case as one engine plays it.
type stage struct {
	twin.Case
	engine twin.Engine
	factor float64
	cost   fabric.Seconds // of one run
}

func (s stage) measure(roce *fabric.RoCE, seed uint64, runs int) (Performance, error) {
	s.RoCE = roce
	f, err := twin.Predict(s.Case, twin.Options{Engine: s.engine, Seed: seed, Runs: runs})
	if err != nil {
		return Performance{}, err
	}
	p := PerformanceOf(s.Case, f)
	p.Time, p.Pauses = p.Time*fabric.Seconds(s.factor), p.Pauses*s.factor
	return p, nil
}
