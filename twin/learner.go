package twin

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/models"
)

const (
	// missMemory is the part of the recent miss that survives one more comparison with the counters.
	missMemory = 0.7
	// The twin is wrong if half of the jobs are beyond their intervals by wrongMiss, if the peak utilisation has lately been
	// off by wrongPeak, or if its own error is past wrongError. It is worth fitting again if any job is beyond its forecast by slightMiss.
	wrongMiss, wrongPeak, wrongError, slightMiss = 0.05, 0.25, 0.5, 0.005
	// A measurement is ripe for a fit after so many iterations, or so many observations of one state.
	ripeIterations, ripeObservations = 16, 12
	// confirmations is how many observations in a row must agree with a twin that was wrong.
	confirmations = 2
	// Fits are at least firstRest observations apart, and twice as far after each one that brings nothing.
	firstRest, longestRest = 4, 256
)

// Knowledge is what a twin has learned of one fabric. The zero value is nothing.
type Knowledge struct {
	// These are as in a [Case].
	Calibration fabric.Calibration
	Correction  *models.File
	Error       float64
	// Compute gives, by name, the factor on the compute time of each job that nothing else explains.
	Compute map[string]float64
}

// Apply gives the case with all that is known.
func (k Knowledge) Apply(c Case) Case {
	if c.Correction, c.Error = cmp.Or(k.Correction, c.Correction), cmp.Or(k.Error, c.Error); len(k.Calibration) > 0 {
		c.Calibration = k.Calibration
	}
	if len(k.Compute) > 0 {
		c.Jobs = slices.Clone(c.Jobs)
	}
	for i := range c.Jobs {
		if factor, known := k.Compute[c.Jobs[i].Name]; known {
			c.Jobs[i].Ops = slices.Clone(c.Jobs[i].Ops)
			for op := range c.Jobs[i].Ops {
				c.Jobs[i].Ops[op].Duration *= fabric.Seconds(factor)
			}
		}
	}
	return c
}

// A Standing is what a [Learner] knows, and how well that has held.
type Standing struct {
	Knowledge
	// Revision changes with the knowledge, and Fits counts the times that more than its error did.
	Revision, Fits int
	// Miss is how far the counters have lately been from all that the twin thought possible, as a part of their value.
	Miss float64
	// Wrong, unless it is empty, says why the twin is not to be steered by.
	Wrong string
	// Trouble, unless it is empty, says what the last fit could not use.
	Trouble string
	// Of so many jobs in states that the twin had not seen, so many were then measured within their intervals.
	Forecasts, Covered int
	// Jobs are the latest forecasts, by name. They have only a Mean where the twin could afford too few runs for an interval.
	Jobs map[string]Range[fabric.Seconds]
}

// A Learner holds forecasts against the counters, and fits the twin again when they part. It is not safe for concurrent use.
type Learner struct {
	standing Standing
	base     *models.File
	seed     uint64
	episodes []*episode // oldest first

	agreed, disagreed int  // observations in a row
	rest, resting     int  // observations
	answered          bool // a fit has been tried since the twin went wrong
}

// NewLearner starts from some knowledge. The correction base, which may be nil, is used or trained further if that proves better.
func NewLearner(start Knowledge, base *models.File, seed uint64) *Learner {
	return &Learner{standing: Standing{Knowledge: start}, base: base, seed: seed, rest: firstRest}
}

// Standing is as of the latest observation.
func (l *Learner) Standing() Standing { return l.standing }

// Observe takes in a measurement of a case, and the forecast for that case with the present knowledge applied. The epoch, unless it
// is zero, stays the same while the case does but for its demands. It may take some seconds if it fits the twin again.
func (l *Learner) Observe(epoch uint64, c Case, forecast Forecast, m Measurement) error {
	if len(c.Jobs) == 0 {
		l.observeDemands(forecast, m)
		return nil
	}
	e := l.episodeOf(epoch, c, forecast)
	if e.measure(m); len(e.timed) == 0 {
		return nil
	}
	l.noteMiss(mean(e.misses(false)))
	l.countCoverage(e)
	misses := e.misses(true)
	if middle := misses[len(misses)/2]; middle > wrongMiss {
		l.agreed, l.disagreed = 0, l.disagreed+1
		l.standing.Wrong = cmp.Or(l.standing.Wrong, fmt.Sprintf("half of the jobs measure at least %.0f%% beyond their forecasts' intervals", 100*middle))
	} else if l.agreed, l.disagreed = l.agreed+1, 0; l.standing.Error > wrongError {
		l.standing.Wrong = fmt.Sprintf("the best fit leaves an error of %.0f%%, so the job list's sizes may be wrong", 100*l.standing.Error)
	} else if l.agreed >= confirmations {
		l.standing.Wrong, l.answered = "", false
	}
	urgent := l.disagreed >= confirmations && !l.answered
	switch l.resting--; {
	case !e.ripe():
	case urgent || l.resting <= 0 && slices.Max(e.misses(false)) > slightMiss:
		l.answered = l.disagreed > 0
		return l.refit()
	case l.disagreed == 0:
		l.resizeError()
	}
	return nil
}

func (l *Learner) noteMiss(miss float64) {
	l.standing.Miss = missMemory*l.standing.Miss + (1-missMemory)*miss
}

func (l *Learner) observeDemands(forecast Forecast, m Measurement) {
	if peak, known := m.PeakUtilization.Get(); known && peak > 0 && len(m.Demands.Rows) > 0 {
		l.noteMiss(math.Abs(min(forecast.PeakUtilization.Mean, 1)-peak) / peak) // no counter shows more than a full link
	}
	if l.standing.Jobs = nil; l.standing.Miss <= wrongPeak {
		l.standing.Wrong = ""
	} else if l.standing.Wrong == "" {
		l.standing.Wrong = fmt.Sprintf("the busiest link measures %.0f%% away from what the demands put on it, so the topology, its metrics or the demands are wrong", 100*l.standing.Miss)
	}
}

// countCoverage holds the first forecast of a state against the first ripe measurement of it.
func (l *Learner) countCoverage(e *episode) {
	if e.counted || !e.ripe() {
		return
	}
	for _, t := range e.timed {
		if l.standing.Forecasts++; t.measured.gap(e.first[t.job].Interval) == 0 {
			l.standing.Covered++
		}
	}
	e.counted = true
}

// resizeError sets the error that would have held nine of ten remembered measurements. A small change is not worth new forecasts.
func (l *Learner) resizeError() {
	var residuals, margins []float64
	for _, e := range l.episodes {
		for _, t := range e.timed {
			// A measurement somewhere among all that the hash may do says nothing of the model.
			if times := e.jobs[t.job].Iteration; e.ripe() && (times.High < 1.02*times.Low || t.measured.gap(times) > 0) {
				residuals, margins = append(residuals, e.residual(t, e.jobs)), append(margins, t.margin())
			}
		}
	}
	size := math.Log1p(min(l.standing.Error, wrongMiss)) // a large error does not outlast its evidence
	if len(residuals) > 0 {
		if size = ninthOfTen(residuals); l.standing.Fits > 0 { // a fit is only as good as the counters
			size = max(size, slices.Min(margins)/2)
		}
	}
	size = min(math.Round(1000*math.Expm1(size))/1000, maxError)
	if s := &l.standing; math.Abs(size-s.Error) > max(s.Error/4, slightMiss) {
		s.Error, s.Revision = size, s.Revision+1
	}
}

func mean(values []float64) (total float64) {
	for _, value := range values {
		total += value / float64(len(values))
	}
	return total
}
