package console

import (
	"sync"
	"time"

	"github.com/autopilot/autopilot/experiments"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	// No further hash function is tried after maxRuns, or once runsBudget has passed.
	maxRuns    = 32
	runsBudget = 3 * time.Second
	// An answer waits this long to be fetched, and another question cannot take its place meanwhile.
	keptFor = 2 * time.Second
)

// Compared is a figure as it is, once an element has failed, and once autopilot has acted on that. It is null for a job that is cut off.
type Compared struct {
	Name     string   `json:"name,omitempty"`
	Before   *float64 `json:"before"`
	After    *float64 `json:"after"`
	Repaired *float64 `json:"repaired"`
}

// An Answer is what a failure would do, as means over runs.
type Answer struct {
	Element string     `json:"element"`
	Runs    int        `json:"runs"`
	CutOff  bool       `json:"cut_off"`
	Jobs    []Compared `json:"jobs"` // iteration times in seconds
	Peak    Compared   `json:"mlu"`
}

// WhatIfs answers one question at a time, one run at a time, so that the loop keeps the other cores. The zero value is ready.
type WhatIfs struct {
	mutex  sync.Mutex
	latest *question // nil once its answer has been fetched
}

type question struct {
	element string
	done    chan struct{}
	answer  *Answer // these are set once it is done
	err     error
	ended   time.Time
}

// Ask gives nil if the answer has not come within the wait. The work goes on, and asking again takes it up.
func (w *WhatIfs) Ask(c twin.Case, element fabric.Element, seed uint64, wait time.Duration) (*Answer, error) {
	q := w.current(c, element, seed)
	select {
	case <-q.done:
	case <-time.After(wait):
		return nil, nil
	}
	if q.element != element.Name {
		return nil, nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.latest == q {
		w.latest = nil
	}
	return q.answer, q.err
}

func (w *WhatIfs) current(c twin.Case, element fabric.Element, seed uint64) *question {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if q := w.latest; q != nil && (q.ended.IsZero() || time.Since(q.ended) < keptFor) {
		return q
	}
	q := &question{element: element.Name, done: make(chan struct{})}
	w.latest = q
	go func() {
		answer, err := study(c, element, seed)
		w.mutex.Lock()
		defer w.mutex.Unlock()
		q.answer, q.err, q.ended = answer, err, time.Now()
		close(q.done)
	}()
	return q
}

func study(c twin.Case, element fabric.Element, seed uint64) (*Answer, error) {
	answer, began := &Answer{Element: element.Name, Jobs: []Compared{}}, time.Now()
	jobSums, peakSums := make([][3]float64, len(c.Jobs)), [3]float64{}
	for ; answer.Runs == 0 || answer.Runs < maxRuns && time.Since(began) < runsBudget; answer.Runs++ {
		s, err := experiments.NewStudy(c, twin.Options{Seed: seed + uint64(answer.Runs), Runs: 1})
		if err != nil {
			return nil, err
		}
		tried, err := s.Try(experiments.Without(c, element))
		if err != nil {
			return nil, err
		}
		answer.CutOff = answer.CutOff || finite(tried.Untouched.Slowdown) == nil
		for stage, forecast := range []twin.Forecast{s.Baseline(), tried.Untouched.Forecast, tried.Repaired.Forecast} {
			peakSums[stage] += forecast.PeakUtilization.Mean
			for i, job := range forecast.Jobs {
				jobSums[i][stage] += float64(job.Iteration.Mean)
			}
		}
	}
	mean := func(name string, sums [3]float64) Compared {
		runs := float64(answer.Runs)
		return Compared{name, finite(sums[0] / runs), finite(sums[1] / runs), finite(sums[2] / runs)}
	}
	for i, sums := range jobSums {
		answer.Jobs = append(answer.Jobs, mean(c.Jobs[i].Name, sums))
	}
	answer.Peak = mean("", peakSums)
	return answer, nil
}
