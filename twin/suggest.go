package twin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/regimes"
)

const (
	// Candidates have the jobs' own sizes, and the powers of two from leastTrial to mostTrial.
	leastTrial, mostTrial fabric.Bytes = 1 << 10, 1 << 32
	// They run on so many of the jobs' groups of ranks at most, and on one pair.
	maxGroups = 4
	// trialNoise is how far one run of a benchmark is expected to be off, as a part of its time.
	trialNoise = 0.02
)

// A Suggestion is the result of [Suggest].
type Suggestion struct {
	// Trials are to be measured, the most telling first. Each is one collective that has the fabric to itself.
	// They may repeat.
	Trials, candidates []fabric.Job
	// Before, by job, is the 90% interval that unknown costs leave of its iteration time; the hash is not in it.
	// After, by trial and job, is the interval to expect once that trial and those before it are measured.
	Before []Range[fabric.Seconds]
	After  [][]Range[fabric.Seconds]
}

// Suggest chooses the measurements for [Calibrate] that would most narrow the forecasts of a case's
// jobs, beyond those that have been made, which may be none. The case's own calibration is ignored.
func Suggest(c Case, measured []Timing, count int, options Options) (s Suggestion, err error) {
	options.Engine, c.Calibration = Flow, nil
	if c.Calibration, err = fitSoFar(measured, options); err != nil {
		return s, err
	}
	forecast, err := Predict(c, options)
	if err != nil {
		return s, err
	}
	all := calibrator{slices.Clone(measured), options}
	for i, job := range forecast.Jobs {
		if math.IsInf(float64(job.Iteration.High), 0) {
			return s, fmt.Errorf("job %q is cut off in the twin; mend what is down, or leave it out", job.Name)
		}
		all.timings = append(all.timings, Timing{&c, i, job.Iteration.Mean})
	}
	forecasts, err := all.predict(withCalibration(c.Calibration), options.Runs, nil)
	if err != nil {
		return s, err
	}
	d := design{Case: c, options: options, measured: len(measured)}
	if d.Problem, err = all.linearize(c.Calibration, forecasts, all.countSizes() <= maxSizes); err != nil {
		return s, err
	}
	for i, timing := range all.timings {
		d.bare = append(d.bare, float64(timing.Iteration)-d.Left[i])
	}
	d.Left, d.Noise, d.Problem.Jobs = d.Left[:d.measured], d.Noise[:d.measured], countJobs(measured)
	for i := range d.Noise {
		d.Noise[i] = math.Hypot(d.Noise[i], math.Sqrt(trialNoise*trialNoise-timingNoise*timingNoise)*float64(measured[i].Iteration))
	}
	if err := d.addCandidates(); err != nil {
		return s, err
	}
	return d.choose(count), nil
}

// fitSoFar is the calibration to make the twin linear around. With too few measurements, links are ideal.
func fitSoFar(measured []Timing, options Options) (fabric.Calibration, error) {
	fit, err := Calibrate(measured, options)
	if errors.Is(err, ErrTooFewTimings) {
		return nil, nil
	}
	return fit.Calibration, err
}

// A design has a row for each measurement, then for each job, and then for each candidate.
type design struct {
	Case
	regimes.Problem
	options    Options
	measured   int
	bare       []float64 // by row: its time with no costs
	candidates []fabric.Job
	spreads    []float64 // by candidate: the standard deviation that the hash gives its time, as a part of it
}

func (d *design) choose(count int) Suggestion {
	belief, jobs := d.Believe(), len(d.Case.Jobs)
	var targets, candidates []regimes.Row
	for row := d.measured; row < len(d.bare); row++ {
		added, _ := belief.Added(row)
		if time, candidate := d.bare[row]+added, row-d.measured-jobs; candidate < 0 {
			targets = append(targets, regimes.Row{Index: row, Scale: time})
		} else {
			candidates = append(candidates, regimes.Row{Index: row, Scale: time * math.Hypot(trialNoise, d.spreads[candidate])})
		}
	}
	intervals := func() (ranges []Range[fabric.Seconds]) {
		for _, target := range targets {
			_, deviation := belief.Added(target.Index)
			mean, margin := fabric.Seconds(target.Scale), fabric.Seconds(regimes.Deviations*deviation)
			ranges = append(ranges, Range[fabric.Seconds]{mean, max(mean-margin, fabric.Seconds(d.bare[target.Index])), mean + margin})
		}
		return ranges
	}
	s := Suggestion{candidates: d.candidates, Before: intervals()}
	for range count {
		var chosen int
		chosen, belief = belief.Choose(candidates, targets)
		s.Trials, s.After = append(s.Trials, d.candidates[chosen]), append(s.After, intervals())
	}
	return s
}

// trialGroups gives the ranks of the jobs' collectives that span hosts: one group of each size, the largest
// and the smallest if there are many, and a pair, which tells the cost of a round from that of a message.
func trialGroups(jobs []fabric.Job) (groups [][]fabric.Rank) {
	add := func(ranks []fabric.Rank) {
		if !slices.ContainsFunc(groups, func(known []fabric.Rank) bool { return len(known) == len(ranks) }) {
			groups = append(groups, ranks)
		}
	}
	var pair []fabric.Rank
	for _, job := range jobs {
		for _, op := range job.Ops {
			if op.Kind == fabric.Compute {
				continue
			}
			// A launcher gives each host its ranks in a row, on its first GPUs.
			var hosts []fabric.HostID
			var ranks []fabric.Rank
			gpus := map[fabric.HostID]int32{}
			for _, member := range slices.Concat(op.Group, op.Peers) {
				rank := job.Ranks[member]
				if gpus[rank.Host] == 0 {
					hosts = append(hosts, rank.Host)
				}
				gpus[rank.Host] = min(gpus[rank.Host]+1, max(gpus[rank.Host], rank.GPU+1))
			}
			for _, host := range hosts {
				for gpu := range gpus[host] {
					ranks = append(ranks, fabric.Rank{Host: host, GPU: gpu})
				}
			}
			if len(hosts) > 1 {
				add(ranks)
				pair = []fabric.Rank{{Host: hosts[0]}, {Host: hosts[1]}}
			}
		}
	}
	slices.SortFunc(groups, func(a, b []fabric.Rank) int { return cmp.Compare(len(b), len(a)) })
	if len(groups) > maxGroups {
		groups = slices.Delete(groups, maxGroups/2, len(groups)-maxGroups/2)
	}
	if pair != nil {
		add(pair)
	}
	return groups
}

func trialOf(kind fabric.OpKind, ranks []fabric.Rank, size fabric.Bytes) fabric.Job {
	group := make([]int, len(ranks))
	for i := range group {
		group[i] = i
	}
	return fabric.Job{Name: "trial", Ranks: ranks, Ops: []fabric.Op{{Kind: kind, Size: size, Group: group}}}
}

func (d *design) addCandidates() error {
	var sizes []fabric.Bytes
	for size := leastTrial; size <= mostTrial; size *= 2 {
		sizes = append(sizes, size)
	}
	for _, octave := range d.Octaves {
		if slices.ContainsFunc(octave.Slopes[0][d.measured:], func(slope float64) bool { return slope > 0 }) {
			sizes = append(sizes, octave.Most)
		}
	}
	slices.Sort(sizes)
	groups := trialGroups(d.Case.Jobs)
	if len(groups) == 0 {
		return errors.New("no job sends between hosts, so there is nothing to measure for; add the jobs that the twin is to forecast")
	}
	for _, ranks := range groups {
		for _, kind := range []fabric.OpKind{fabric.AllReduce, fabric.AllGather, fabric.AllToAll} {
			if err := d.addSeries(kind, ranks, slices.Compact(slices.Clone(sizes))); err != nil {
				return err
			}
		}
	}
	for i := range d.Octaves {
		for cost, slopes := range d.Octaves[i].Slopes {
			d.Octaves[i].Slopes[cost] = append(slopes, make([]float64, len(d.bare)-len(slopes))...)
		}
	}
	return nil
}

// addSeries needs only four forecasts, since a collective's time alone is linear in its size and in each cost.
func (d *design) addSeries(kind fabric.OpKind, ranks []fabric.Rank, sizes []fabric.Bytes) error {
	const size = 1 << 30
	var times [4]Range[fabric.Seconds]
	for i, regime := range []fabric.Regime{{Efficiency: 1}, {Efficiency: 0.5}, {Efficiency: 1, Latency: 1}, {Efficiency: 1, PerMessage: 1}} {
		c := d.Case
		c.Jobs, c.Flows, c.Calibration = []fabric.Job{trialOf(kind, ranks, size)}, nil, fabric.Calibration{regime}
		forecast, err := Predict(c, Options{Engine: Flow, Seed: d.options.Seed, Runs: 2 * slopeRuns})
		if _, tooLarge := errors.AsType[*LimitError](err); tooLarge && len(ranks) > 2 {
			return nil
		} else if err != nil {
			return err
		}
		times[i] = forecast.Jobs[0].Iteration
	}
	more := func(i int) float64 { return float64(times[i].Mean - times[0].Mean) }
	for _, own := range sizes {
		slopes, octave := regimes.Costs{more(1) * float64(own) / size, more(2), more(3)}, d.octaveOf(own)
		for cost, slope := range slopes {
			octave.Slopes[cost] = append(append(octave.Slopes[cost], make([]float64, len(d.bare)-len(octave.Slopes[cost]))...), slope)
		}
		d.bare, d.candidates = append(d.bare, max(float64(times[0].Mean)-more(1), 0)+slopes[0]), append(d.candidates, trialOf(kind, ranks, own))
		d.spreads = append(d.spreads, float64((times[0].High-times[0].Low)/times[0].Mean)/2)
	}
	return nil
}

// octaveOf adds one if need be.
func (d *design) octaveOf(size fabric.Bytes) *regimes.Octave {
	at, found := slices.BinarySearchFunc(d.Octaves, size, func(o regimes.Octave, size fabric.Bytes) int {
		return cmp.Compare(min(max(size, o.Least), o.Most), size)
	})
	if !found {
		d.Octaves = slices.Insert(d.Octaves, at, regimes.Octave{Least: size, Most: size})
	}
	return &d.Octaves[at]
}
