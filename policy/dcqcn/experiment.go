package dcqcn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/congestioncost"
	"github.com/autopilot/autopilot/models/bayes"
	"github.com/autopilot/autopilot/policy"
)

const (
	// The critic's opinions of so many points near the start guide the search.
	guidingPoints = 48
	// leastSpreadGain is what the best experiment must gain to be given to all devices.
	leastSpreadGain = 0.02
	budgetWindow    = 24 * time.Hour
)

// A search is the experiments on one canary, while jobs, links and routes stay as they are.
type search struct {
	job        string
	canary     []fabric.NodeID
	share      float64 // of all GPUs
	optimizer  *bayes.Optimizer
	told       []bayes.Trial
	start      bayes.Point
	own, whole congestioncost.Cost // of the canary and of all jobs, at the start
	longest    fabric.Seconds      // that an experiment has lasted

	capacity []fabric.BitRate
	entries  fabric.Settings
}

// A trial is an experiment that has been proposed.
type trial struct {
	point bayes.Point
	began time.Time
}

func (s *search) stillFits(now policy.Situation) bool {
	return slices.Equal(s.capacity, now.Case.Capacity) && fabric.Diff(s.entries, now.Case.Settings).Len() == 0
}

// canaryOf picks the smallest of the jobs that get at least half as many notifications for each GPU as any.
func canaryOf(d devices) *fabric.Job {
	topology, notices := d.Case.Topology, make([]float64, len(d.Case.Jobs))
	for i, job := range d.Case.Jobs {
		for _, rank := range job.Ranks {
			for _, link := range topology.Nodes[topology.NIC(rank)].Out {
				notices[i] += d.Measured.Readings[link].Notices.Value / float64(len(job.Ranks))
			}
		}
	}
	var chosen *fabric.Job
	for i := range d.Case.Jobs {
		if job := &d.Case.Jobs[i]; notices[i] >= slices.Max(notices)/2 && (chosen == nil || len(job.Ranks) < len(chosen.Ranks)) {
			chosen = job
		}
	}
	return chosen
}

// begin gives nil while the counters do not yet show the cost well enough.
func (t *tuner) begin(d devices, seen symptoms) (*search, error) {
	job := canaryOf(d)
	s := &search{job: job.Name, capacity: d.Case.Capacity, entries: fabric.Settings{Routes: d.Case.Settings.Routes, Tunnels: d.Case.Settings.Tunnels, Trees: d.Case.Settings.Trees}}
	s.canary = slices.DeleteFunc(congestioncost.DevicesOfJob(d.Case.Topology, job), func(node fabric.NodeID) bool { return !slices.Contains(d.all, node) })
	own, known := congestioncost.Of(d.Case, d.Measured, s.canary, t.latencyWeight)
	whole, wholeKnown := congestioncost.Of(d.Case, d.Measured, nil, t.latencyWeight)
	if !known || !wholeKnown || own.Margin > t.MaxLoss || !slices.ContainsFunc(s.canary, d.isSwitch) {
		return nil, nil
	}
	for i, other := range d.Case.Jobs {
		s.share, s.longest = s.share+float64(len(other.Ranks)), max(s.longest, 2*d.Measured.Jobs[i].Span)
	}
	present := d.dials(s.canary)
	s.share, s.start, s.own, s.whole = float64(len(job.Ranks))/s.share, present[:], own, whole
	var err error
	s.optimizer, err = bayes.New(bayes.Search{
		Parameters: slices.Repeat([]bayes.Parameter{{Max: 1}}, congestion.Parts), Seed: t.Seed + uint64(t.experiments),
		Safe: &bayes.Safety{Start: s.start, MaxStep: t.MaxStep, MaxLoss: t.MaxLoss},
	})
	if err == nil {
		err = errors.Join(t.guide(s, seen), s.record(bayes.Trial{Point: s.start, Values: []float64{own.Total()}}))
	}
	if err != nil {
		return nil, err
	}
	t.canary.leave(d.knobs(s.canary, d.present))
	return s, nil
}

func (s *search) record(trial bayes.Trial) error {
	err := s.optimizer.Tell(trial)
	if err == nil {
		s.told = append(s.told, trial)
	}
	return err
}

func (t *tuner) guide(s *search, seen symptoms) error {
	if t.critic == nil {
		return nil
	}
	random, points := rand.New(rand.NewPCG(t.Seed, 0)), make([]congestion.Dials, guidingPoints)
	for i := range points {
		points[i] = nudged(congestion.Dials(s.start), t.MaxStep, random)
	}
	losses, err := consult(t.critic, t.values(seen), congestion.Dials(s.start), t.latencyWeight).losses(points...)
	t.setAside(err)
	for i, loss := range losses {
		if err := s.record(bayes.Trial{Point: points[i][:], Values: []float64{loss}, Cheap: true}); err != nil {
			return err
		}
	}
	return nil
}

// tell takes in the verdict on a trial, and returns the time that it lost the fabric. One that could not be measured is taken to have lost all of the canary's.
func (t *tuner) tell(now policy.Situation, tried trial) fabric.Seconds {
	s, lasted := t.search, fabric.Seconds(now.Time.Sub(tried.began).Abs().Seconds())
	if len(now.Last.Measured.Jobs) == 0 { // it failed or was cut short, perhaps long before this was heard
		return min(lasted, s.longest) * fabric.Seconds(t.MaxLoss*s.share)
	}
	s.longest = max(s.longest, lasted)
	own, known := congestioncost.Of(now.Last.Case, now.Last.Measured, s.canary, t.latencyWeight)
	whole, wholeKnown := congestioncost.Of(now.Last.Case, now.Last.Measured, nil, t.latencyWeight)
	_ = s.record(bayes.Trial{Point: tried.point, Values: []float64{s.own.Total() + own.Over(s.own)}, Failed: !known}) // it is a point that the optimiser gave
	if !wholeKnown {
		return lasted * fabric.Seconds(s.share)
	}
	return lasted * fabric.Seconds(max(-math.Expm1(-whole.Over(s.whole)), 0))
}

func (t *tuner) experiment(d devices, seen symptoms) (_ policy.Proposal, err error) {
	if d.Time.Before(t.lull.until) {
		t.search = nil
		return t.restore(d), nil
	}
	affordable := func(s *search) bool {
		spent, worst := t.ledger.spent(d.Time)
		return spent+max(s.longest*fabric.Seconds(t.MaxLoss*s.share), worst) <= t.HarmBudget
	}
	if t.search == nil && t.experiments < t.Experiments {
		if t.search, err = t.begin(d, seen); t.search != nil && !affordable(t.search) {
			t.search = nil
			return policy.Proposal{Holding: fmt.Sprintf("an experiment could pass the harm_budget of %v a day; they resume when there is room", t.HarmBudget)}, err
		}
	}
	s := t.search
	if s == nil || err != nil {
		return policy.Proposal{}, err
	}
	if t.experiments >= t.Experiments || !affordable(s) {
		return t.conclude(d), nil
	}
	var same []bayes.Point // those that round to what the devices hold already, or to what was undone
	for len(same) < congestion.Parts {
		point, err := s.optimizer.Ask(same)
		if errors.Is(err, bayes.ErrExhausted) {
			break
		} else if err != nil {
			return policy.Proposal{}, err
		}
		change := d.change(s.canary, congestion.Dials(point))
		if same = append(same, point); t.isNew(change) {
			t.pending = pending{stage: trying, trial: trial{point, d.Time}}
			t.canary.try(change)
			spent, _ := t.ledger.spent(d.Time)
			return policy.Proposal{Change: change, Experiment: true, Reason: fmt.Sprintf(
				"experiment %d of %d, on the devices of job %s, with %.1f s of the %.0f s budget of harm spent: %v",
				t.experiments+1, t.Experiments, s.job, float64(spent), float64(t.HarmBudget), d.typical(congestion.Dials(point)))}, nil
		}
	}
	return t.conclude(d), nil
}

// conclude gives the best setting to all devices, if it is clearly better than the start.
func (t *tuner) conclude(d devices) policy.Proposal {
	s := t.search
	best := s.told[s.optimizer.Best()].Point
	then, _ := s.optimizer.Predict(s.start, 0)
	now, _ := s.optimizer.Predict(best, 0)
	if gain, change := -math.Expm1(now-then), d.change(d.all, congestion.Dials(best)); gain >= leastSpreadGain {
		if t.isNew(change) {
			t.pending = pending{stage: spreading}
			// As an experiment it has no hurdle to clear, at which it would wait for ever with the canary apart.
			return policy.Proposal{Change: change, OwnGain: gain, Experiment: true, Reason: fmt.Sprintf(
				"the best experiment on job %s gained %.1f%%, so all devices get it: %v", s.job, 100*gain, d.typical(congestion.Dials(best)))}
		}
		if change.Len() == 0 {
			t.canary.kept(d.Case.Settings, true)
		}
	}
	t.search, t.finished = nil, true
	return t.restore(d)
}

// A ledger is the time that experiments have lost.
type ledger []loss

type loss struct {
	at   time.Time
	lost fabric.Seconds
}

func (l *ledger) add(at time.Time, lost fabric.Seconds) {
	*l = append(slices.DeleteFunc(*l, func(old loss) bool { return at.Sub(old.at) > budgetWindow }), loss{at, lost})
}

func (l ledger) spent(now time.Time) (total, worst fabric.Seconds) {
	for _, loss := range l {
		if now.Sub(loss.at) <= budgetWindow {
			total, worst = total+loss.lost, max(worst, loss.lost)
		}
	}
	return total, worst
}
