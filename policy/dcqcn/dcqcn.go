// Package dcqcn is the policy that tunes congestion control: ECN thresholds on switches and DCQCN parameters on NICs.
//
// For each new workload a learned critic advises a setting for the whole fabric, from counters and the job list.
// Safe Bayesian experiments on one job's devices then refine it against measurements, and the best is given to all.
package dcqcn

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
)

// Name is the policy's.
const Name = "congestion"

const (
	// leastAdvisedGain is about the critic's own error.
	leastAdvisedGain = 0.05
	// maxAdvice allows a second opinion, on the counters that the first one brings.
	maxAdvice = 2
	// maxFailed is how many writes in a row may fail.
	maxFailed = 3
	// After maxReweighed changes of latency's weight under the same jobs, only a rise counts. Other traffic may come and go for ever.
	maxReweighed = 2
)

// Options vary the policy. A zero stands for the default.
type Options struct {
	Seed uint64
	// Model is a critic. Without one there are only experiments.
	Model *models.File
	// OnTrouble, unless it is nil, hears why the model is set aside.
	OnTrouble func(error)
	// Buffer is what a switch's ports share; 32 MiB by default.
	Buffer fabric.Bytes
	// Experiments is the most for one workload: 12 by default, and none if it is negative.
	Experiments int
	// An experiment moves each parameter by at most MaxStep (0.2) of its range, and is unlikely to cost its job more than MaxLoss (0.05).
	MaxStep, MaxLoss float64
	// HarmBudget is the whole fabric's time that experiments may lose in any 24 hours; a minute by default.
	HarmBudget fabric.Seconds
}

type tuner struct {
	Options
	critic  *learned.Critic
	ledger  ledger
	heard   uint64 // the change of the last verdict
	pending pending
	canary  canary
	lull    lull
	calm    calm
	// These two count since the jobs changed.
	undone    []fabric.Change
	reweighed int
	course
}

// A course is the tuning of one workload.
type course struct {
	jobs          []fabric.Job
	latencyWeight float64
	shape
	advised     int
	experiments int
	failed      int
	search      *search // nil before the experiments
	finished    bool
}

// New returns the policy. It owns the knobs of ECN and of NICs.
func New(options Options) policy.Policy {
	t := &tuner{Options: options}
	t.Buffer, t.Experiments, t.HarmBudget = cmp.Or(t.Buffer, 32<<20), cmp.Or(t.Experiments, 12), cmp.Or(t.HarmBudget, 60)
	t.MaxStep, t.MaxLoss = cmp.Or(t.MaxStep, 0.2), cmp.Or(t.MaxLoss, 0.05)
	if options.Model != nil {
		var err error
		t.critic, err = learned.NewCritic(options.Model, inputs)
		t.setAside(err)
	}
	return t
}

func (*tuner) Name() string { return Name }

func (t *tuner) setAside(err error) {
	if err == nil {
		return
	}
	if t.critic = nil; t.OnTrouble != nil {
		t.OnTrouble(err)
	}
}

// Propose moves on only by verdicts, since a proposal may never be carried out.
func (t *tuner) Propose(s policy.Situation) (policy.Proposal, error) {
	if len(s.Case.Jobs) == 0 || len(s.Measured.Readings) == 0 || len(congestion.Rates(s.Case.Topology)) == 0 {
		return policy.Proposal{}, nil
	}
	if s.Last.Change != t.heard {
		if t.heard = s.Last.Change; s.Last.Policy == Name {
			t.hear(s)
		}
	}
	d := devicesOf(s)
	t.calm.follow(s)
	t.follow(d)
	seen := t.symptomsOf(s.Case.Topology, s.Measured.Readings)
	if reason := d.obstacle(t.shape, seen); reason != "" {
		return policy.Proposal{Holding: reason}, nil
	}
	p, err := t.next(d, seen)
	t.pending.change = p.Change
	return p, err
}

// follow ends the search or the whole course, if what it rests on has changed.
func (t *tuner) follow(d devices) {
	changed := t.canary.notice(d)
	switch {
	case !reflect.DeepEqual(d.Case.Jobs, t.jobs):
		t.undone, t.reweighed = nil, 0
	case 2*changed > len(d.all): // as by a release
	case d.LatencyWeight > t.latencyWeight || d.LatencyWeight < t.latencyWeight && t.reweighed < maxReweighed:
		t.reweighed++
	default:
		if t.search != nil && (changed > 0 || !t.search.stillFits(d.Situation) || t.failed >= maxFailed) {
			t.search = nil
		}
		return
	}
	t.course = course{jobs: d.Case.Jobs, latencyWeight: d.LatencyWeight, shape: shapeOf(d.Case.Topology, d.Case.Jobs, t.Buffer)}
}

func (t *tuner) next(d devices, seen symptoms) (policy.Proposal, error) {
	if t.search != nil {
		return t.experiment(d, seen)
	}
	back := t.restore(d)
	switch {
	case back.Change.Len() > 0 && t.failed <= maxFailed:
		return back, nil
	case t.failed >= maxFailed:
		return policy.Proposal{Holding: fmt.Sprintf("its last %d writes failed, so it waits for other jobs; "+
			"`autopilot history` says why, and a switch that rounds its thresholds needs a `step` in its profile", maxFailed)}, nil
	}
	if d.Time.Before(t.lull.until) {
		return back, nil
	}
	if p := t.advise(d, seen); p.Change.Len() > 0 && t.calm.suffices(d) {
		return p, nil
	} else if p.Change.Len() > 0 {
		return back, nil
	}
	if t.finished || seen.calm() {
		return back, nil
	}
	return t.experiment(d, seen)
}

// pending is the last proposal: what kind it was, and for an experiment its point.
type pending struct {
	stage  stage
	change fabric.Change
	trial
}

type stage uint8

const (
	advising stage = iota + 1
	trying
	spreading
	restoring
)

func (t *tuner) hear(s policy.Situation) {
	p, judged := t.pending, len(s.Last.Measured.Jobs) > 0
	if t.pending = (pending{}); p.stage == trying {
		if t.experiments++; t.search != nil {
			t.ledger.add(s.Time, t.tell(s, p.trial))
		}
	}
	if (p.stage == trying || p.stage == advising) && (judged || s.Last.CutShort) {
		t.lull.hear(judged, p.began, s.Time)
	}
	switch {
	case s.Last.Kept:
		t.canary.kept(s.Last.Case.Settings, p.stage == advising || p.stage == spreading)
	case judged:
		t.undone = append(t.undone, p.change)
	case s.Last.CutShort: // it says nothing of the setting, which may be tried again
		return
	default:
		t.failed++
		return
	}
	switch p.stage {
	case advising:
		if t.advised++; !s.Last.Kept {
			t.advised = maxAdvice
		}
	case spreading:
		t.search, t.finished = nil, true
	case restoring:
		return
	}
	t.failed = 0
}

// isNew rules out what has been undone as harmful. The loop would not make it again, so its verdict would never come.
func (t *tuner) isNew(change fabric.Change) bool {
	return change.Len() > 0 && !slices.ContainsFunc(t.undone, func(old fabric.Change) bool { return slices.Equal(old.Knobs, change.Knobs) })
}

func (t *tuner) advise(d devices, seen symptoms) policy.Proposal {
	if t.critic == nil || t.advised >= maxAdvice || t.experiments > 0 || seen.calm() {
		return policy.Proposal{}
	}
	present := d.dials(d.all)
	c := consult(t.critic, t.values(seen), present, t.latencyWeight)
	best, err := c.best(d.held)
	var losses []float64
	if err == nil {
		losses, err = c.losses(present, best)
	}
	if t.setAside(err); err != nil {
		return policy.Proposal{}
	}
	gain, change := -math.Expm1(losses[1]-losses[0]), d.change(d.all, best)
	if gain < leastAdvisedGain || !t.isNew(change) {
		return policy.Proposal{}
	}
	t.pending = pending{stage: advising, trial: trial{began: d.Time}}
	return policy.Proposal{Change: change, OwnGain: gain, Reason: fmt.Sprintf("%v, so the critic advises %v", seen, d.typical(best))}
}
