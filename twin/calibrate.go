package twin

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/regimes"
)

const (
	// timingNoise is the least error that a measured time is taken to have, as a part of it.
	timingNoise = 0.01
	// A measurement is impossible below this part of what line rate allows.
	impossiblePart = 0.95
	// Measurements contradict one another if the best fit misses one by this factor, beyond what the hash can explain.
	contradiction = 1.5
	// The twin is made linear around the last fit so often at most, each time with so many runs.
	refits, slopeRuns = 4, 4
	maxTimings        = 10_000
	// A sweep has sweepSizes or more. Beyond maxSizes, they are grouped by octave.
	sweepSizes, maxSizes = 12, 48
)

// A Timing is the measured iteration time of one job of a case. Timings of one run share their Case.
type Timing struct {
	Case      *Case
	Job       int
	Iteration fabric.Seconds
}

// A TimingError refuses one of the timings.
type TimingError struct {
	Index  int
	Reason string
}

func (e *TimingError) Error() string { return e.Reason }

// ErrTooFewTimings says that there is not enough to fit.
var ErrTooFewTimings = errors.New("one measurement cannot tell the fabric's costs from chance; give two or more")

// A Fit is the result of [Calibrate].
type Fit struct {
	Calibration fabric.Calibration
	// Before and After, by timing, are the forecasts under the cases' own calibration and under this one.
	Before, After []Range[fabric.Seconds]
	// ErrorBefore and ErrorAfter are their mean distances from the measurements, as parts of those.
	ErrorBefore, ErrorAfter float64
	// Error is for a [Case] with this calibration. It allows for the fit having seen the measurements.
	Error float64
	// Kept means that no fit beats the calibration that the first case had, which is given back.
	Kept bool
	// Cheapest and Dearest have the regimes of Calibration, with each cost at one end of its 90% interval.
	Cheapest, Dearest fabric.Calibration
}

// Calibrate fits the flow engine to measurements: efficiency, latency and the cost of a message, in up to three
// regimes of size. It uses no more regimes than the measurements bear out. Options.Engine is ignored.
func Calibrate(timings []Timing, options Options) (fit Fit, err error) {
	options.Engine = Flow
	c := calibrator{timings, options}
	if fit.Before, err = c.check(); err != nil {
		return Fit{}, err
	}
	fit.ErrorBefore, fit.ErrorAfter = c.meanError(fit.Before), math.Inf(1)
	var around fabric.Calibration
	forecasts, err := c.predict(withCalibration(nil), options.Runs, nil)
	var problem regimes.Problem
	for round := 0; round < refits && err == nil; round++ {
		if problem, err = c.linearize(around, forecasts, c.areBenchmarks()); err != nil {
			break
		}
		around = problem.Solve()
		if forecasts, err = c.predict(withCalibration(around), options.Runs, nil); err != nil || c.meanError(forecasts) > 0.98*fit.ErrorAfter {
			break
		}
		fit.Calibration, fit.After, fit.ErrorAfter = around, forecasts, c.meanError(forecasts)
	}
	if err != nil {
		return Fit{}, err
	}
	if fit.ErrorAfter >= fit.ErrorBefore {
		fit.Calibration, fit.After, fit.ErrorAfter, fit.Kept = timings[0].Case.Calibration, fit.Before, fit.ErrorBefore, true
	}
	fit.Cheapest, fit.Dearest = problem.Intervals(fit.Calibration)
	fit.Error = c.usualError(fit)
	return fit, c.checkAgreement(fit.After)
}

type calibrator struct {
	timings []Timing
	options Options
}

func withCalibration(calibration fabric.Calibration) func(*Case) {
	return func(c *Case) { c.Calibration = calibration }
}

// predict forecasts the timings that are wanted, or all for nil, with a change to each case.
func (c calibrator) predict(change func(*Case), runs int, wanted []int) ([]Range[fabric.Seconds], error) {
	times, made := make([]Range[fabric.Seconds], len(c.timings)), map[*Case]Forecast{}
	for i, timing := range c.timings {
		if _, isWanted := slices.BinarySearch(wanted, i); wanted != nil && !isWanted {
			continue
		}
		forecast, known := made[timing.Case]
		if !known {
			changed, options := *timing.Case, c.options
			change(&changed)
			options.Runs = runs
			var err error
			if forecast, err = Predict(changed, options); err != nil {
				return nil, err
			}
			made[timing.Case] = forecast
		}
		times[i] = forecast.Jobs[timing.Job].Iteration
	}
	return times, nil
}

// check refuses what no calibration could explain, and gives the forecasts as they are.
func (c calibrator) check() ([]Range[fabric.Seconds], error) {
	if len(c.timings) > maxTimings {
		return nil, &TimingError{maxTimings, fmt.Sprintf("there are more than %d measurements; give their means, or fewer", maxTimings)}
	}
	for i, timing := range c.timings {
		if timing.Case == nil || timing.Job < 0 || timing.Job >= len(timing.Case.Jobs) || !(timing.Iteration > 0) || math.IsInf(float64(timing.Iteration), 0) {
			return nil, &TimingError{i, "this is not the time of a job; give one above zero"}
		}
		if job := &timing.Case.Jobs[timing.Job]; len(sizesOf(job)) == 0 || job.Schedule.Period > 0 {
			return nil, &TimingError{i, fmt.Sprintf("job %q sends nothing or keeps to a schedule, so its time says nothing of the fabric; leave it out", job.Name)}
		}
	}
	before, err := c.predict(func(*Case) {}, c.options.Runs, nil)
	if err != nil {
		return nil, err
	}
	quickest := map[*Case][]fabric.Seconds{}
	for i := 0; i < len(c.timings) && err == nil; i++ {
		timing := c.timings[i]
		if quickest[timing.Case] == nil {
			quickest[timing.Case] = atLineRate(timing.Case)
		}
		switch name, least := timing.Case.Jobs[timing.Job].Name, quickest[timing.Case][timing.Job]; {
		case math.IsInf(float64(before[i].High), 0):
			err = &TimingError{i, fmt.Sprintf("job %q is cut off in the twin; mend what is down, or leave it out", name)}
		case timing.Iteration < impossiblePart*least:
			err = &TimingError{i, fmt.Sprintf("%v is impossible for job %q, which takes %v at line rate with the fabric to itself; correct the time, or the rates, NICs or sizes of the scenario",
				timing.Iteration, name, least)}
		}
	}
	if err == nil && len(c.timings) < 2 {
		err = ErrTooFewTimings
	}
	return before, err
}

// atLineRate is each job's time alone, on cables with no delay.
func atLineRate(c *Case) []fabric.Seconds {
	instant := *c.Topology
	instant.Links = slices.Clone(instant.Links)
	for i := range instant.Links {
		instant.Links[i].Delay = 0
	}
	return newModel(Case{Topology: &instant, Jobs: c.Jobs}, Options{}).ideal()
}

func (c calibrator) checkAgreement(forecasts []Range[fabric.Seconds]) error {
	worst, worstMiss := 0, 1.0
	for i, timing := range c.timings {
		ratio := float64(timing.Iteration / forecasts[i].Clamp(timing.Iteration))
		if miss := max(ratio, 1/ratio); miss > worstMiss {
			worst, worstMiss = i, miss
		}
	}
	if timing := c.timings[worst]; worstMiss > contradiction {
		return &TimingError{worst, fmt.Sprintf("%v for job %q contradicts the scenario or the other measurements, by which the best fit puts it near %v; check its unit and the job's steps, or leave it out",
			timing.Iteration, timing.Case.Jobs[timing.Job].Name, forecasts[worst].Mean)}
	}
	return nil
}

func (c calibrator) meanError(forecasts []Range[fabric.Seconds]) (mean float64) {
	for i, timing := range c.timings {
		mean += math.Abs(float64(forecasts[i].Mean/timing.Iteration)-1) / float64(len(c.timings))
	}
	return mean
}

func (c calibrator) usualError(fit Fit) float64 {
	var residuals []float64
	for i, timing := range c.timings {
		residuals = append(residuals, math.Abs(math.Log(float64(timing.Iteration/fit.After[i].Clamp(timing.Iteration)))))
	}
	// New measurements are further off than those that the costs were chosen for.
	n := float64(len(residuals))
	costs := min(float64(len(regimes.Costs{})*len(fit.Calibration)), n-1)
	return min(max(math.Expm1(ninthOfTen(residuals)*math.Sqrt((n+costs)/(n-costs))), timingNoise), maxError)
}

func sizesOf(job *fabric.Job) (sizes []fabric.Bytes) {
	for i := range job.Ops {
		if op := &job.Ops[i]; op.Kind != fabric.Compute && op.CallSize() > 0 && len(job.Ranks) > 1 {
			sizes = append(sizes, op.CallSize())
		}
	}
	return sizes
}

// areBenchmarks is for single calls that are no sweep of one collective, in which neighbouring sizes check one another.
func (c calibrator) areBenchmarks() bool {
	first, alike, sizes := &c.timings[0].Case.Jobs[0], true, c.countSizes()
	for _, t := range c.timings {
		job := &t.Case.Jobs[0]
		if len(t.Case.Jobs) > 1 || len(job.Ops) > 1 {
			return false
		}
		alike = alike && job.Ops[0].Kind == first.Ops[0].Kind && len(job.Ranks) == len(first.Ranks)
	}
	return sizes <= maxSizes && (!alike || sizes < sweepSizes)
}

func (c calibrator) countSizes() int {
	sizes := map[fabric.Bytes]bool{}
	for _, t := range c.timings {
		for _, size := range sizesOf(&t.Case.Jobs[t.Job]) {
			sizes[size] = true
		}
	}
	return len(sizes)
}

func countJobs(timings []Timing) int {
	jobs := map[*fabric.Job]bool{}
	for _, timing := range timings {
		jobs[&timing.Case.Jobs[timing.Job]] = true
	}
	return len(jobs)
}

// linearize finds how each timing depends on the costs of each octave of sizes, or of each size, near a calibration and its forecasts.
func (c calibrator) linearize(around fabric.Calibration, forecasts []Range[fabric.Seconds], bySize bool) (p regimes.Problem, err error) {
	users, octaves := map[int][]int{}, map[int]regimes.Octave{}
	for i, timing := range c.timings {
		for _, size := range sizesOf(&timing.Case.Jobs[timing.Job]) {
			key := bits.Len64(uint64(size))
			if bySize {
				key = int(size)
			}
			if known := users[key]; len(known) == 0 || known[len(known)-1] != i {
				users[key] = append(known, i)
			}
			octave, seen := octaves[key]
			if !seen {
				octave.Least = size
			}
			octaves[key] = regimes.Octave{Least: min(octave.Least, size), Most: max(octave.Most, size)}
		}
		f := forecasts[i]
		p.Left = append(p.Left, float64(timing.Iteration-f.Mean))
		p.Noise = append(p.Noise, math.Hypot(timingNoise*float64(timing.Iteration), float64(f.High-f.Low)/4))
	}
	p.Jobs, p.Benchmarks = countJobs(c.timings), bySize
	base, err := c.predict(withCalibration(around), slopeRuns, nil)
	for _, key := range slices.Sorted(maps.Keys(octaves)) {
		octave := octaves[key]
		now := regimes.CostsOf(around.For(octave.Least))
		for cost := 0; cost < len(now) && err == nil; cost++ {
			nudged, step := now, regimes.Step(now, cost)
			nudged[cost] += step
			var times []Range[fabric.Seconds]
			times, err = c.predict(withCalibration(regimes.Replaced(around, octave, nudged)), slopeRuns, users[key])
			octave.Slopes[cost] = make([]float64, len(c.timings))
			for _, i := range users[key] {
				if err == nil {
					octave.Slopes[cost][i] = max(float64(times[i].Mean-base[i].Mean), 0) / step
					p.Left[i] += octave.Slopes[cost][i] * now[cost]
				}
			}
		}
		p.Octaves = append(p.Octaves, octave)
	}
	return p, err
}
