package tuning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/models/bayes"
	"github.com/autopilot/autopilot/twin"
)

const (
	usualEvaluations, leastEvaluations = 60, 12
	usualScreenings, screeningRuns     = 300, 3
	// The times are the twin's nominal ones: of one run, and of all the evaluations.
	longestScreening, longestEvaluation, evaluationsTime fabric.Seconds = 0.1, 10, 120
	// batch is how many trials run at once. It does not follow the cores, so that results repeat.
	batch = 2
	// margin is how far inside its bounds the search aims, since the best of many noisy trials looks better than it is.
	margin = 0.01
)

// The stages draw their seeds from streams of their own.
const (
	screenStream = iota
	searchStream
	confirmStream
)

type tuner struct {
	context.Context
	Options
	limits      congestion.Limits
	free        []int
	rates       []fabric.BitRate
	start       congestion.Setting
	cheap, real stage
	optimizer   *bayes.Optimizer
	tried       []bayes.Trial // beside result.Trials
	result      Result
	done        int
}

func newTuner(ctx context.Context, c twin.Case, options Options) (_ *tuner, err error) {
	c.RoCE = cmp.Or(c.RoCE, new(fabric.DefaultRoCE()))
	c.Settings.Knobs = maps.Clone(c.Settings.Knobs)
	maps.DeleteFunc(c.Settings.Knobs, func(knob fabric.Knob, _ uint64) bool { return slices.Contains(congestion.Kinds[:], knob.Kind) })
	t := &tuner{Context: ctx, Options: options, limits: options.Knobs}
	if t.limits == nil {
		t.limits, _ = congestion.AnySwitch.And(congestion.MLX5) // they share no knob
	}
	if t.free, t.Goal = t.limits.Free(), cmp.Or(t.Goal, usualGoal(c)); c.Topology != nil {
		t.rates = congestion.Rates(c.Topology)
	}
	switch {
	case len(c.Jobs)+len(c.Flows) == 0 || len(t.rates) == 0:
		return nil, fmt.Errorf("%w without jobs or flows that cross a switch; add some", ErrNothingToTune)
	case c.RoCE.DCQCN == nil || len(c.RoCE.ECN) == 0:
		return nil, fmt.Errorf("%w, since the NICs do not run DCQCN or nothing is marked; turn both on", ErrNothingToTune)
	case len(t.free) == 0:
		return nil, fmt.Errorf("%w, since no knob may be turned; allow those of switches or NICs", ErrNothingToTune)
	}
	t.start = congestion.Of(c.RoCE, t.rates[0])
	if err := t.planStages(c); err != nil {
		return nil, err
	}
	t.optimizer, err = bayes.New(bayes.Search{
		Parameters: slices.Repeat([]bayes.Parameter{{Max: 1}}, len(t.free)), Constraints: len(t.excesses(Performance{})), Seed: t.Seed,
	})
	return t, err
}

func (t *tuner) planStages(c twin.Case) (err error) {
	plain, err := twin.Predict(c, twin.Options{Runs: 1})
	if err != nil {
		return err
	}
	if math.IsInf(float64(plain.Makespan.Mean), 0) || slices.ContainsFunc(plain.Jobs, func(job twin.JobForecast) bool { return job.CutOff }) {
		return fmt.Errorf("%w, since some of the traffic never arrives; mend what is down, or leave that traffic out", ErrNothingToTune)
	}
	if t.real, err = within(c, twin.Packet, longestEvaluation); err != nil {
		return err
	}
	if t.cheap, err = within(c, twin.Fluid, longestScreening); err != nil {
		return err
	}
	t.Evaluations = max(cmp.Or(t.Evaluations, max(int(min(float64(evaluationsTime/t.real.cost), usualEvaluations)), leastEvaluations)), 2)
	t.Screenings = max(cmp.Or(t.Screenings, int(usualScreenings*min(longestScreening/t.cheap.cost, 1))), 0)
	t.result = Result{Goal: t.Goal, Shortened: t.real.factor}
	return nil
}

// excesses are above zero where a bound is broken.
func (t *tuner) excesses(p Performance) (all []float64) {
	if t.MaxTime > 0 {
		all = append(all, math.Log(float64(p.Time/t.MaxTime)))
	}
	if t.MaxLatency > 0 {
		all = append(all, math.Log(float64(p.Latency/t.MaxLatency)))
	}
	if t.MaxPauses != nil {
		// No run has fewer than none, so the bound is a little higher, though by less than one pause in all the runs.
		all = append(all, math.Log((p.Pauses+0.5)/(*t.MaxPauses+0.6)))
	}
	return all
}

func (t *tuner) roceAt(point bayes.Point) *fabric.RoCE {
	setting := t.start.Dials(t.rates[0]).With(t.free, point).Setting(t.rates[0])
	return t.limits.Apply(t.limits.Fit(setting, t.start), *t.real.RoCE, t.rates)
}

// measure tries settings side by side.
func (t *tuner) measure(s stage, settings []*fabric.RoCE, seed uint64, runs int) ([]Performance, error) {
	results, errs := make([]Performance, len(settings)), make([]error, len(settings))
	for from := 0; from < len(settings) && t.Err() == nil; from += batch {
		var group sync.WaitGroup
		for i := from; i < min(from+batch, len(settings)); i++ {
			group.Go(func() { results[i], errs[i] = s.measure(settings[i], seed, runs) })
		}
		group.Wait()
	}
	if s.engine == t.real.engine {
		t.result.Evaluations += len(settings) * runs
	} else {
		t.done += len(settings)
	}
	if t.Progress != nil {
		t.Progress(t.done+t.result.Evaluations, t.Screenings+t.Evaluations)
	}
	return results, cmp.Or(append(errs, t.Err())...)
}

// try runs trials in batches, all with one seed, and so under the same hash.
func (t *tuner) try(s stage, count, runs int, seed uint64, ask func([]bayes.Point) (bayes.Point, error)) error {
	for left := count; left > 0; left -= batch {
		var points []bayes.Point
		var settings []*fabric.RoCE
		for range min(batch, left) {
			point, err := ask(points)
			if err != nil {
				return err
			}
			points, settings = append(points, point), append(settings, t.roceAt(point))
		}
		results, err := t.measure(s, settings, seed, runs)
		for i, p := range results {
			err = cmp.Or(err, t.tell(points[i], Trial{settings[i], p, s.engine != t.real.engine}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tuner) tell(point bayes.Point, trial Trial) error {
	told := bayes.Trial{Point: point, Values: []float64{math.Log(trial.Cost(t.Goal))}, Constraints: t.excesses(trial.Performance), Cheap: trial.Screened}
	for i := range told.Constraints {
		told.Constraints[i] += margin
	}
	told.Failed = !trial.finishes()
	t.tried, t.result.Trials = append(t.tried, told), append(t.result.Trials, trial)
	return t.optimizer.Tell(told)
}

func (p Performance) finishes() bool {
	return p.Time*p.Latency > 0 && !math.IsInf(float64(p.Time*p.Latency), 0)
}

func (t *tuner) screen() error {
	return t.try(t.cheap, t.Screenings, screeningRuns, routing.Mix(t.Seed, screenStream), t.optimizer.AskCheap)
}

func (t *tuner) search() error {
	return t.try(t.real, t.Evaluations/2-t.Evaluations/2%batch, 1, routing.Mix(t.Seed, searchStream), t.optimizer.Ask)
}
