// Package interleave finds schedules under which jobs that share links take turns on them, after Cassini (Rajasekaran et al., NSDI 2024).
//
// The twin gives each job's demand over one iteration. Jobs that contend are wrapped around a common circle of time and rotated until
// their demands overlap least. That only proposes: the twin plays each proposal, and decides.
package interleave

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	// DefaultMargin is the room that a period leaves for jitter, as a part of an iteration.
	DefaultMargin = 0.01
	// minGain is by how much a job must be faster with its schedule than without.
	minGain = 0.01

	maxJobs = 256
	// maxRunCost bounds one run of the twin over a dozen iterations, of which a search makes many.
	maxRunCost fabric.Seconds = 0.25
	// searchCost is about how much of the twin's time the search may take. It then keeps the best so far.
	searchCost fabric.Seconds = 60

	rhythmRuns, searchRuns, finalRuns = 8, 12, 32
	// judgedIterations takes in a few of the marks at which late jobs fall back into step.
	judgedIterations = 60
	plainIterations  = 12
)

// ErrTooLarge refuses a case.
var ErrTooLarge = errors.New("too large to interleave")

// Options control a search.
type Options struct {
	Seed   uint64
	Margin float64
	// Progress, if it is set, hears of each finished step.
	Progress func(done, total int)
}

// A Plan is a schedule, or none, for each job, and how the twin expects them to fare under hash functions and phases that the search did not see.
type Plan struct {
	Schedules []fabric.Schedule
	Contended []bool // by job: whether it and another can overfill a link
	// Together and Random have no schedules, and the jobs start at one moment or at random ones. In Scheduled, those without one start at random.
	Together, Random, Scheduled twin.Forecast
	// Case is what was judged, with the schedules.
	Case twin.Case
	// Hashed means that paths depend on hash functions, so that the figures are means over many.
	Hashed bool
	// CutShort means that the search used up its time.
	CutShort bool
}

// Solve replaces any schedules that the jobs have. It leaves flows out, and gives the same plan for the same case and options.
func Solve(ctx context.Context, c twin.Case, options Options) (Plan, error) {
	if c.Flows, c.Demands = nil, (fabric.Demands{}); c.RoCE != nil {
		// The flow engine has no acknowledgements. A link carries those of the traffic the other way, of which a collective has about as much.
		roce := *c.RoCE
		roce.Packet.Header += roce.Packet.Ack
		c.RoCE, c.Headers = &roce, true
	}
	c = held(c, make([]fabric.Schedule, len(c.Jobs)))
	p := Plan{Schedules: make([]fabric.Schedule, len(c.Jobs)), Contended: make([]bool, len(c.Jobs)), Case: c}
	if len(c.Jobs) == 0 {
		return p, nil
	}
	cost, err := runCost(c)
	if err != nil {
		return p, err
	}
	rhythms, err := twin.Rhythms(c, options.Seed, rhythmRuns)
	if err != nil {
		return p, err
	}
	p.Hashed = len(rhythms) > 1
	d := newDemand(c, rhythms)
	groups := d.groups()
	for done, jobs := range groups {
		s := search{demand: d, jobs: jobs, margin: options.Margin, allowance: searchCost * fabric.Seconds(len(jobs)) / fabric.Seconds(len(c.Jobs))}
		schedules, err := s.run(ctx, c, options.Seed)
		if err != nil {
			return p, err
		}
		for i, job := range jobs {
			p.Schedules[job], p.Contended[job] = schedules[i], true
		}
		if p.CutShort = p.CutShort || s.allowance <= 0; options.Progress != nil {
			options.Progress(done+1, len(groups)+1)
		}
	}
	j, err := newJudge(ctx, c, options.Seed+1, finalRuns, cost)
	if err != nil {
		return p, err
	}
	p.Together, p.Random = j.together, j.random
	if p.Scheduled, err = j.keepGainers(p.Schedules); err == nil && meanSlowdown(c.Jobs, p.Scheduled) >= j.toBeat() {
		clear(p.Schedules)
		p.Scheduled = p.Random
	}
	p.Case = held(c, p.Schedules)
	return p, err
}

func runCost(c twin.Case) (fabric.Seconds, error) {
	if len(c.Jobs) > maxJobs {
		return 0, fmt.Errorf("%d jobs are %w, since the limit is %d; give only those that share links", len(c.Jobs), ErrTooLarge, maxJobs)
	}
	cost, err := twin.RunCost(c, twin.Flow)
	if err == nil && cost > maxRunCost {
		err = fmt.Errorf("these jobs are %w, since one run of the twin takes about %v and the limit is %v; give fewer or smaller ones", ErrTooLarge, cost, maxRunCost)
	}
	return cost, err
}

// held is the case with these schedules.
func held(c twin.Case, schedules []fabric.Schedule) twin.Case {
	c.Jobs = slices.Clone(c.Jobs)
	for i := range c.Jobs {
		c.Jobs[i].Schedule = schedules[i]
	}
	return c
}

// meanSlowdown is the mean of iteration time over the uncontended one, over the GPUs of the jobs that are not cut off. It is 1 if there are none.
func meanSlowdown(jobs []fabric.Job, f twin.Forecast) float64 {
	excess, gpus := 0.0, 0.0
	for i, job := range f.Jobs {
		if weight := float64(len(jobs[i].Ranks)); !math.IsInf(float64(job.Iteration.Mean), 0) && job.Ideal > 0 {
			excess, gpus = excess+weight*float64(job.Iteration.Mean/job.Ideal-1), gpus+weight
		}
	}
	return 1 + excess/max(gpus, 1)
}
