// Package pinning keeps the flows of training jobs from colliding. A job has a few large
// flows, which a hash often puts on one link while others stay idle. So wherever a
// switch has a choice, the policy pins each destination to one next hop. Where flows must
// share all the same, it favours the jobs that keep most GPUs waiting, by paths and by traffic classes.
package pinning

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/internal/memo"
)

// Name is the policy's.
const Name = "pinning"

// Options vary the policy. The zero value is the one that does not learn.
type Options struct {
	Seed uint64
	// Model is a shortlist, such as [TrainShortlist] gives, which picks the moves that the twin judges. Without one, a rule picks them.
	Model *models.File
	// OnTrouble, if it is set, hears why the model was set aside.
	OnTrouble func(error)
	Effort    Effort
	alwaysPin //nolint:unused // reached through hidden.In
}

// alwaysPin spares the twin the question whether the hash would do better, for callers that plan many cases.
type alwaysPin = hidden.Field[bool] //nolint:unused // reached through hidden.In

// Effort scales the work that one proposal may take: to spread the flows, to choose which jobs share, and in the twin. Zero is as 1.
type Effort struct{ Balancing, Favouring, Judging float64 }

// An effort is the budgets of one proposal. Work is in links looked at, a few nanoseconds each.
type effort struct {
	balancing, favouring work
	judging              fabric.Seconds // nominal ones
}

// work grows with the flows that have no pins yet, so a repair gets little.
type work struct{ base, perFlow int }

func (w work) of(fresh int) int { return w.base + w.perFlow*fresh }

func (w work) times(factor float64) work {
	factor = cmp.Or(factor, 1)
	return work{int(factor * float64(w.base)), int(factor * float64(w.perFlow))}
}

var usualEffort = effort{balancing: work{5e6, 1800}, favouring: work{3e6, 500}, judging: 0.1}

// judgedRuns is one with the jobs starting together and one with them starting at random.
const judgedRuns = 2

type pinning struct {
	Options
	effort effort
	model  *learned.Shortlist

	network *network
	jobs    []*job
	last    *search

	proposal memo.Proposal
}

// New returns the policy. It owns the routes towards NICs and aggregators, and the traffic classes.
func New(options Options) policy.Policy {
	e := options.Effort
	return newPinning(options, effort{usualEffort.balancing.times(e.Balancing), usualEffort.favouring.times(e.Favouring), usualEffort.judging * fabric.Seconds(cmp.Or(e.Judging, 1))})
}

func newPinning(options Options, effort effort) *pinning {
	p := &pinning{Options: options, effort: effort}
	if options.Model != nil {
		var err error
		p.model, err = learned.NewShortlist(options.Model, contentionInputs)
		p.setAside(err)
	}
	return p
}

func (*pinning) Name() string { return Name }

func (p *pinning) setAside(err error) {
	if err == nil {
		return
	}
	if p.model = nil; p.OnTrouble != nil {
		p.OnTrouble(err)
	}
}

func (p *pinning) Propose(s policy.Situation) (policy.Proposal, error) {
	return p.proposal.For(s, p.plan)
}

// begin gives a search that stands at the present pins. That is the last one, if it can be brought up to date, and
// then news says whether the fabric is any different from what it left.
func (p *pinning) begin(s policy.Situation) (_ *search, news bool) {
	if p.network == nil || p.network.topology != s.Case.Topology || !slices.Equal(p.network.calibration, s.Case.Calibration) {
		p.network, p.jobs = newNetwork(s.Case.Topology), nil
		p.network.calibration = s.Case.Calibration
	}
	p.jobs = p.network.describeJobs(s.Case, p.jobs)
	if p.last != nil && p.last.suits(p.network, p.jobs, s) {
		if news, usable := p.last.resume(s, p.Seed); usable {
			return p.last, news
		}
	}
	problem := newProblem(p.network, p.jobs, s)
	p.last = newSearch(problem, findClasses(problem, s), p.Seed)
	return p.last, true
}

func (p *pinning) plan(s policy.Situation) (policy.Proposal, error) {
	if len(s.Case.Jobs) == 0 {
		return policy.Proposal{}, nil
	}
	s.Case = s.Twin.Apply(s.Case)
	search, news := p.begin(s)
	// A pin stops the spraying, so it takes the twin's word that it is better.
	if !news && !slices.Contains(search.fresh, true) || s.Case.Topology.Balancing.Spray && !search.judgeable() {
		return policy.Proposal{}, nil
	}
	cause, fresh := search.cause(), search.routeFresh()
	search.balance(p.effort.balancing.of(fresh))
	judge := newJudge(s.Case, p.Seed, judgedRuns, p.effort.judging)
	if err := p.favour(search, judge, p.effort.favouring.of(fresh)); err != nil || fresh == 0 && len(search.log) == 0 {
		return policy.Proposal{}, err
	}
	if !*hidden.In(&p.Options) {
		if hashed, err := search.hashDoesBetter(judge); hashed || err != nil {
			return policy.Proposal{Change: fabric.Diff(s.Case.Settings, search.unpinned()), Reason: "the switches' hash spreads these flows better than pins can"}, err
		}
	}
	return policy.Proposal{Change: search.change(), Reason: cause + "; " + search.result()}, nil
}

// favour decides who shares the links that are still overloaded.
func (p *pinning) favour(s *search, j *judge, budget int) (err error) {
	if len(s.overloaded) == 0 || budget == 0 {
		return nil
	}
	logged, f := len(s.log), newFavouring(newEstimator(s, p.model))
	if s.judgeable() {
		err = f.judged(j, budget)
	} else {
		f.unjudged(budget)
	}
	if f.trouble != nil && err == nil {
		p.setAside(f.trouble)
		s.undo(logged)
		return p.favour(s, j, budget)
	}
	return err
}

// sprayingMargin is the least gain for which spraying is given up.
const sprayingMargin = 0.01

// hashDoesBetter asks the twin, if a pin would join packets, streams or queue pairs that the hash can send different ways.
func (s *search) hashDoesBetter(j *judge) (bool, error) {
	sprays := s.topology.Balancing.Spray
	if !sprays && len(s.overloaded) == 0 || !s.judgeable() {
		return false, nil
	}
	joins := sprays || s.topology.Balancing.QueuePairs > 1 || slices.ContainsFunc(s.flows, func(f flow) bool {
		return f.streams > 1 && !slices.ContainsFunc(s.topology.Nodes[f.src].Out, func(link fabric.LinkID) bool {
			return s.links[link].trunk && float64(s.capacity[link]) >= f.rate
		})
	})
	if !joins {
		return false, nil
	}
	withPins, err := j.cost(s.settings())
	if err != nil {
		return false, err
	}
	without, err := j.cost(s.unpinned())
	return without < withPins || sprays && without < withPins*(1+sprayingMargin), err
}

// cause describes the present pins, once they have been traced.
func (s *search) cause() string {
	hashed, last := 0, fabric.NodeID(-1)
	for index, f := range s.flows {
		if s.fresh[index] && f.dst != last {
			hashed, last = hashed+1, f.dst
		}
	}
	if hashed == 0 {
		return "pinned flows overload " + english.Count(len(s.overloaded), "link")
	}
	return "the switches' hash routes " + english.Count(hashed, "destination")
}

func (s *search) result() string {
	if len(s.overloaded) == 0 {
		return "the new pins overload no link"
	}
	text := "the best pins found overload " + english.Count(len(s.overloaded), "link")
	if turned := s.classes.turned(); turned > 0 {
		return fmt.Sprintf("%s, so the traffic class of %s changes", text, english.Count(turned, "job"))
	}
	return text
}
