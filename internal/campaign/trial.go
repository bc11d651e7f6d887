package campaign

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/autopilot/autopilot/internal/campaign/objective"
	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/models/bayes"
)

const (
	// endPatience is how long an objective has to hand in its output once it is told to end.
	endPatience = 2 * time.Second
	maxMetrics  = 200
)

// A Lane is why a trial is made.
type Lane string

// The lanes.
const (
	Guide    Lane = "guide"    // of the cheap objective
	Search   Lane = "search"   // the campaign's own
	Baseline Lane = "baseline" // random search beside it
	Repeat   Lane = "repeat"   // an earlier trial again
)

// A Task is a trial that is to be measured. A worker can be given nothing to run by it.
type Task struct {
	Number int         `json:"number"`
	Lane   Lane        `json:"lane"`
	Point  bayes.Point `json:"point"`
	Seed   uint64      `json:"seed"`
	// Sampler chose the point. It may change between runs.
	Sampler string `json:"sampler,omitempty"`
	// Parameters are the values of a listed trial, for those who read the log without its campaign.
	Parameters map[string]string `json:"parameters,omitempty"`
}

// An Outcome is how a trial ended.
type Outcome struct {
	objective.Result
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"duration_s"`
	Worker  string  `json:"worker,omitempty"`
}

// A Trial is a task, with its outcome once it has one.
type Trial struct {
	Task
	*Outcome
	// Void is a failure among so many that the fault was not its point's. It is neither counted nor learned from.
	Void bool
}

// Succeeded is false also while the trial is under way.
func (t *Trial) Succeeded() bool { return t.Outcome != nil && t.Error == "" }

// metricsOf lists what a lane's trials must measure: the goals, and then the bounds.
func (c *Campaign) metricsOf(lane Lane) (names []string) {
	for _, goal := range c.Goals {
		names = append(names, goal.Metric)
	}
	for _, b := range c.bounds {
		names = append(names, b.metric)
	}
	if lane == Guide {
		names[0] = c.guideMetric
	}
	return names
}

func (c *Campaign) allows(point bayes.Point) bool {
	return !slices.ContainsFunc(c.orders, func(order [2]int) bool { return point[order[0]] > point[order[1]] })
}

// Signed turns a goal's value into one that is to be lowered, and back.
func (g Goal) Signed(value float64) float64 {
	if g.Maximize {
		return -value
	}
	return value
}

// told is a finished trial as the optimiser takes it.
func (c *Campaign) told(t *Trial) bayes.Trial {
	told := bayes.Trial{Point: t.Point, Failed: !t.Succeeded(), Cheap: t.Lane == Guide}
	if told.Failed {
		return told
	}
	names := c.metricsOf(t.Lane)
	for i, goal := range c.Goals {
		told.Values = append(told.Values, goal.Signed(t.Metrics[names[i]]))
	}
	for _, b := range c.bounds {
		told.Constraints = append(told.Constraints, b.sign*(t.Metrics[b.metric]-b.limit))
	}
	return told
}

// Feasible reports whether a trial succeeded within the constraints.
func (c *Campaign) Feasible(t *Trial) bool {
	return t.Succeeded() && c.allows(t.Point) && !slices.ContainsFunc(c.told(t).Constraints, func(excess float64) bool { return excess > 0 })
}

// Measure runs a task on this machine. Its error is only ever the context's; all else is a failed trial.
func (c *Campaign) Measure(ctx context.Context, task Task) (Outcome, error) {
	o := c.Objective
	if task.Lane == Guide {
		o = c.guide
	}
	if o.Measure == nil || !c.Space.Holds(task.Point) {
		return Outcome{Error: "the trial is not one of this campaign's"}, nil
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	began, ended := time.Now(), make(chan Outcome, 1)
	go func() {
		ended <- measure(limited, o, objective.Request{Values: c.Space.Values(task.Point), Seed: task.Seed, Number: task.Number})
	}()
	var outcome Outcome
	var interrupted error
	select {
	case outcome = <-ended:
		if outcome.Error != "" { // perhaps only because all is being stopped
			interrupted = ctx.Err()
		}
	case <-limited.Done():
		interrupted = ctx.Err()
		select {
		case outcome = <-ended:
		case <-time.After(endPatience): // the twin cannot be stopped, but ends by itself
		}
		outcome.Error = fmt.Sprintf("it did not end within the `timeout` of %v", c.Timeout)
	}
	outcome.Seconds = time.Since(began).Seconds()
	return c.checked(task.Lane, outcome), interrupted
}

func measure(ctx context.Context, o objective.Objective, request objective.Request) (outcome Outcome) {
	defer func() {
		if cause := recover(); cause != nil { // a search for weaknesses may well find one of this kind
			outcome.Error = fmt.Sprint("the objective crashed: ", cause)
		}
	}()
	var err error
	if outcome.Result, err = o.Measure(ctx, request); err != nil {
		outcome.Error = cmp.Or(err.Error(), "it failed")
	}
	return outcome
}

// checked fails an outcome that lacks a finite value for a metric that is needed.
func (c *Campaign) checked(lane Lane, outcome Outcome) Outcome {
	maps.DeleteFunc(outcome.Metrics, func(_ string, value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) })
	for _, name := range c.metricsOf(lane) {
		switch value, has := outcome.Metrics[name]; {
		case outcome.Error != "":
		case math.Abs(value) > space.MaxMagnitude:
			outcome.Error = fmt.Sprintf("it gave %g for %.60q; give a number up to 1e100, of either sign", value, name)
		case !has:
			outcome.Error = fmt.Sprintf("it gave no finite number for %.60q; its metrics are [%.200s]", name, strings.Join(slices.Sorted(maps.Keys(outcome.Metrics)), ", "))
		}
	}
	if len(outcome.Metrics) > maxMetrics {
		outcome.Error = fmt.Sprintf("it gave %d metrics; give at most %d", len(outcome.Metrics), maxMetrics)
	}
	if outcome.Error != "" {
		outcome.Metrics, outcome.Files = nil, nil
	}
	return outcome
}
