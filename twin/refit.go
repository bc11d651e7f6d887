package twin

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/workload"
)

const (
	fitRuns = 16
	// A fit replaces another only if its loss is below this part of the other's. A correction, which has far more freedom, needs more.
	betterFit, betterCorrection = 0.9, 0.7
	// lossKnee is the residual from which the loss grows only slowly, so that one sick job does not bend the fit for all.
	lossKnee = 0.02
	// maxRefused is how many measurements a fit may leave out.
	maxRefused = 3
	// One episode in heldEvery judges a correction, and is not trained on.
	heldEvery = 3
	// A job that would need a factor past maxComputeFactor, or its inverse, is off for some other reason.
	maxComputeFactor = 20
)

// A candidate is some knowledge, with its forecasts for some episodes.
type candidate struct {
	Knowledge
	episodes  []*episode
	forecasts [][]JobForecast
}

func (l *Learner) options() Options { return Options{Seed: l.seed, Runs: fitRuns, UnknownPhases: true} }

func (l *Learner) try(k Knowledge, episodes []*episode) (candidate, error) {
	c := candidate{Knowledge: k, episodes: episodes}
	for _, e := range episodes {
		options := l.options()
		options.Runs = 0 // as many as the forecasts that it is compared with
		forecast, err := Predict(k.Apply(e.Case), options)
		if err != nil {
			return c, err
		}
		c.forecasts = append(c.forecasts, forecast.Jobs)
	}
	return c, nil
}

// loss covers every so many episodes, counting from the latest.
func (c candidate) loss(every int) float64 {
	var losses []float64
	for at := len(c.episodes) - 1; at >= 0; at -= every {
		for _, t := range c.episodes[at].timed {
			losses = append(losses, math.Log1p(c.episodes[at].residual(t, c.forecasts[at])/lossKnee))
		}
	}
	return mean(losses)
}

// explainsLatest reports whether most jobs of the latest episode are as it says.
func (c candidate) explainsLatest() bool {
	last, explained := len(c.episodes)-1, 0
	for _, t := range c.episodes[last].timed {
		if c.episodes[last].residual(t, c.forecasts[last]) <= wrongMiss {
			explained++
		}
	}
	return 2*explained > len(c.episodes[last].timed)
}

// refit explains what it can by the fabric's costs, then by a correction, and the rest by the compute times of single jobs.
func (l *Learner) refit() error {
	s := &l.standing
	s.Trouble = ""
	best, err := l.fitFabric(l.episodes)
	if last := len(l.episodes) - 1; err == nil && last > 0 && !best.explainsLatest() {
		var alone candidate
		if alone, err = l.fitFabric(l.episodes[last:]); err == nil && alone.explainsLatest() { // the fabric is no longer what it was
			best = alone
		}
	}
	if err != nil {
		return fmt.Errorf("fitting the twin: %w", err)
	}
	present := candidate{episodes: best.episodes}
	for _, e := range best.episodes {
		present.forecasts = append(present.forecasts, e.jobs)
	}
	best.Compute, best.Error = best.computeFactors(), s.Error
	same := slices.Equal(best.Calibration, s.Calibration) && best.Correction == s.Correction && maps.Equal(best.Compute, s.Compute)
	if !same {
		if best, err = l.try(best.Knowledge, best.episodes); err != nil {
			return fmt.Errorf("fitting the twin: %w", err)
		}
	}
	if l.resting = l.rest; same || best.loss(1) >= betterFit*present.loss(1) && best.loss(maxEpisodes) >= betterFit*present.loss(maxEpisodes) {
		l.rest = min(2*l.rest, longestRest)
		l.resizeError()
		return nil
	}
	l.episodes, l.rest, l.agreed = slices.Clone(best.episodes), firstRest, 0
	for i, e := range l.episodes {
		e.jobs = best.forecasts[i]
	}
	s.Knowledge, s.Revision, s.Fits, s.Miss = best.Knowledge, s.Revision+1, s.Fits+1, 0
	l.resizeError()
	return nil
}

// fitFabric gives the best calibration and correction for some episodes, which may be the present ones.
func (l *Learner) fitFabric(episodes []*episode) (candidate, error) {
	best, err := l.try(Knowledge{Calibration: l.standing.Calibration, Correction: l.standing.Correction}, episodes)
	if err != nil || best.loss(1) == 0 || costOf(episodes) > fitBudget && l.disagreed == 0 {
		return best, err
	}
	calibration, err := l.calibrate(episodes)
	if err != nil {
		return best, err
	}
	calibrated, err := l.try(Knowledge{Calibration: calibration}, episodes)
	if err != nil {
		return best, err
	}
	if calibrated.loss(1) < betterFit*best.loss(1) {
		best = calibrated
	}
	corrections, err := l.corrections(calibrated)
	for _, k := range corrections {
		var corrected candidate
		if corrected, err = l.try(k, episodes); err != nil {
			break
		}
		if corrected.loss(heldEvery) < betterCorrection*best.loss(heldEvery) && corrected.loss(1) < best.loss(1) {
			best = corrected
		}
	}
	return best, err
}

// calibrate leaves out a few measurements that cannot be right. With too few left, it gives the present calibration.
func (l *Learner) calibrate(episodes []*episode) (fabric.Calibration, error) {
	var timings []Timing
	for _, e := range episodes {
		for _, t := range e.timed {
			if job := &e.Jobs[t.job]; !isHeld(*job) && t.measured.Mean > impossiblePart*workload.Compile(e.Topology, job).ComputeTime() {
				timings = append(timings, Timing{Case: &e.Case, Job: t.job, Iteration: t.measured.Mean})
			}
		}
	}
	for range maxRefused + 1 {
		fit, err := Calibrate(timings, l.options())
		refusal, refused := errors.AsType[*TimingError](err)
		switch {
		case refused:
			l.standing.Trouble, timings = refusal.Reason, slices.Delete(timings, refusal.Index, refusal.Index+1)
		case errors.Is(err, ErrTooFewTimings):
			l.standing.Trouble = err.Error()
			return l.standing.Calibration, nil
		default:
			return fit.Calibration, err
		}
	}
	return l.standing.Calibration, nil
}

// corrections are those worth trying: the base in place of a calibration, and one trained on top of it.
func (l *Learner) corrections(calibrated candidate) (worth []Knowledge, err error) {
	if len(calibrated.episodes) < heldEvery || calibrated.loss(1) < math.Log1p(slightMiss/lossKnee) {
		return nil, nil
	}
	if l.base != nil {
		worth = append(worth, Knowledge{Correction: l.base})
	}
	var samples [][]float64
	for at, e := range calibrated.episodes {
		if (len(calibrated.episodes)-1-at)%heldEvery == 0 {
			continue
		}
		measured := make([]fabric.Seconds, len(e.Jobs))
		for _, t := range e.timed {
			measured[t.job] = t.measured.Mean
		}
		more, err := samplesOf(calibrated.Apply(e.Case), l.options(), measured)
		if samples = append(samples, more...); err != nil {
			return nil, err
		}
	}
	if len(samples) < learned.MinCorrectionSamples {
		return worth, nil
	}
	trained, err := learned.FitCorrection(l.base, correctionInputs, samples, nil, "what a daemon forecast and then measured", l.seed)
	return append(worth, Knowledge{Calibration: calibrated.Calibration, Correction: trained}), err
}

// computeFactors put what is left of the latest episode down to the job list, to two digits.
func (c candidate) computeFactors() map[string]float64 {
	last := len(c.episodes) - 1
	e, factors := c.episodes[last], map[string]float64{}
	for _, t := range e.timed {
		job := &e.Jobs[t.job]
		if e.residual(t, c.forecasts[last]) <= wrongMiss || isHeld(*job) {
			continue
		}
		if computing := workload.Compile(e.Topology, job).ComputeTime(); computing > 0 {
			factor := 1 + float64((t.measured.Mean-c.forecasts[last][t.job].Iteration.Clamp(t.measured.Mean))/computing)
			if factor > 1.0/maxComputeFactor && factor < maxComputeFactor {
				factors[job.Name] = math.Round(100*factor) / 100
			}
		}
	}
	return factors
}
