// Package experiments puts questions to the twin: what a change to a fabric would do,
// and how much of that autopilot's own policies would make good.
package experiments

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/twin"
)

// A Study compares changed cases with one baseline, in the same engine and under the same hash functions.
// It is safe for concurrent use.
type Study struct {
	base      twin.Case
	options   twin.Options
	runsGiven bool
	baseline  twin.Forecast
}

// NewStudy forecasts the baseline.
func NewStudy(base twin.Case, options twin.Options) (*Study, error) {
	runsGiven := options.Runs > 0
	options.AverageMarking = true // or chance would pass for the effect of a change
	baseline, err := twin.Predict(sampled(outage.Fallback(base)), options)
	if options.Engine = baseline.Engine; !baseline.Exact {
		options.Runs = baseline.Runs
	}
	return &Study{base, options, runsGiven, baseline}, err
}

// Baseline is the forecast that answers are compared with.
func (s *Study) Baseline() twin.Forecast { return s.baseline }

// An Outcome is how a case fares.
type Outcome struct {
	Case     twin.Case
	Forecast twin.Forecast
	// Slowdown is the largest factor by which anything is worse than in the baseline: a job's iteration time or,
	// without jobs, the flows' makespan or mean time, or the peak utilisation. It is infinite if traffic is newly cut off.
	Slowdown float64
}

// An Answer is what a change does.
type Answer struct {
	// Untouched has nothing re-planned. Only routes and tunnels over failed paths have given way to ECMP.
	Untouched Outcome
	// Repaired is after autopilot's policies have acted, and the same as Untouched if they find no gain.
	Repaired Outcome
	Edits    int // the routes, tunnels and branches that the repair writes
}

// Try answers for a changed case.
func (s *Study) Try(changed twin.Case) (Answer, error) {
	changed = outage.Fallback(changed)
	forecast, err := twin.Predict(sampled(changed), s.options)
	if err != nil {
		return Answer{}, err
	}
	untouched := Outcome{sampled(changed), forecast, slowdown(s.baseline, forecast)}
	answer := Answer{Untouched: untouched, Repaired: untouched}
	repaired, err := repair(changed, s.options)
	if err != nil || repaired == nil || !improves(forecast, repaired.Forecast) {
		return answer, err
	}
	repaired.Slowdown = slowdown(s.baseline, repaired.Forecast)
	answer.Repaired, answer.Edits = *repaired, fabric.Diff(changed.Settings, repaired.Case.Settings).Len()
	return answer, nil
}

func isInfinite[T ~float64](value T) bool { return math.IsInf(float64(value), 1) }

func slowdown(before, after twin.Forecast) float64 {
	worst := 0.0
	compare := func(was, is float64) {
		if was > 0 && !isInfinite(was) {
			worst = max(worst, is/was)
		}
	}
	wasMean, isMean, newlyCut := flowTimes(before.Completion, after.Completion)
	switch {
	case newlyCut || after.Undelivered > before.Undelivered*(1+1e-9):
		return math.Inf(1)
	case len(after.Jobs) > 0:
		for _, job := range after.Jobs {
			if at := slices.IndexFunc(before.Jobs, func(j twin.JobForecast) bool { return j.Name == job.Name }); at >= 0 {
				compare(float64(before.Jobs[at].Iteration.Mean), float64(job.Iteration.Mean))
			} else if isInfinite(job.Iteration.Mean) {
				return math.Inf(1)
			}
		}
	case len(after.Completion) > 0:
		compare(float64(before.Makespan.Mean), float64(after.Makespan.Mean))
		compare(wasMean, isMean)
	default:
		compare(before.PeakUtilization.Mean, after.PeakUtilization.Mean)
	}
	if worst == 0 {
		return 1 // nothing is in both
	}
	return worst
}

// flowTimes gives the mean time of the flows that finish, before and after, and whether one no longer does.
func flowTimes(before, after []fabric.Seconds) (wasMean, isMean float64, newlyCut bool) {
	for i, time := range after {
		newlyCut = newlyCut || isInfinite(time) && (i >= len(before) || !isInfinite(before[i]))
	}
	mean := func(times []fabric.Seconds) (total float64) {
		finished := slices.DeleteFunc(slices.Clone(times), isInfinite)
		for _, time := range finished {
			total += float64(time) / float64(len(finished))
		}
		return total
	}
	return mean(before), mean(after), newlyCut
}

// improves reports whether the daemon's objective is lower in the second forecast.
func improves(untouched, repaired twin.Forecast) bool {
	const rounding = 1e-6
	gain := 0.0
	for i, job := range untouched.Jobs {
		if now, then := job.Iteration.Mean, repaired.Jobs[i].Iteration.Mean; now != then {
			gain += float64((now - then) / job.Ideal)
		}
	}
	return gain > rounding || len(untouched.Jobs) == 0 && repaired.PeakUtilization.Mean < untouched.PeakUtilization.Mean*(1-rounding)
}
