package interleave

import (
	"cmp"
	"context"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// A judge plays schedules in the twin, always under the same hash functions and phases.
type judge struct {
	ctx              context.Context
	c                twin.Case
	options          twin.Options
	together, random twin.Forecast // with no schedules
	spent            fabric.Seconds
}

// newJudge makes fewer runs than it is asked for where one, of the given cost, is slow.
func newJudge(ctx context.Context, c twin.Case, seed uint64, runs int, cost fabric.Seconds) (_ *judge, err error) {
	const fewestRuns, forecastCost = 4, 3.0
	runs = max(int(min(float64(runs), forecastCost/float64(cost*judgedIterations/plainIterations))), fewestRuns)
	j := &judge{ctx: ctx, c: c, options: twin.Options{Seed: seed, Runs: runs, Iterations: judgedIterations}}
	if j.together, err = j.predict(c); err != nil {
		return nil, err
	}
	j.options.RandomPhases = true
	j.random, err = j.predict(c)
	return j, err
}

func (j *judge) predict(c twin.Case) (twin.Forecast, error) {
	if err := j.ctx.Err(); err != nil {
		return twin.Forecast{}, err
	}
	f, err := twin.Predict(c, j.options)
	j.spent += f.RunCost * fabric.Seconds(f.Runs)
	return f, err
}

// longestWorthwhile is the iteration time at which a job gains just enough over the better of the two ways to have no schedule.
func (j *judge) longestWorthwhile(job int) fabric.Seconds {
	return (1 - minGain) * min(j.together.Jobs[job].Iteration.Mean, j.random.Jobs[job].Iteration.Mean)
}

// toBeat is the slowdown of all jobs in the better of those.
func (j *judge) toBeat() float64 {
	return min(meanSlowdown(j.c.Jobs, j.together), meanSlowdown(j.c.Jobs, j.random))
}

// keepGainers clears schedules, the least useful first, until every job that still has one gains. It returns the forecast for what is left.
func (j *judge) keepGainers(schedules []fabric.Schedule) (twin.Forecast, error) {
	for slices.ContainsFunc(schedules, func(s fabric.Schedule) bool { return s.Period > 0 }) {
		f, err := j.predict(held(j.c, schedules))
		if err != nil {
			return f, err
		}
		loss := func(job int) fabric.Seconds { return f.Jobs[job].Iteration.Mean / j.longestWorthwhile(job) }
		var losers []int
		for job, schedule := range schedules {
			if schedule.Period > 0 && !(loss(job) <= 1) {
				losers = append(losers, job)
			}
		}
		if len(losers) == 0 {
			return f, nil
		}
		slices.SortStableFunc(losers, func(a, b int) int { return cmp.Compare(loss(b), loss(a)) })
		for _, job := range losers[:(len(losers)+1)/2] {
			schedules[job] = fabric.Schedule{}
		}
	}
	return j.random, nil
}
