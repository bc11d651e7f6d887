// Package placing chooses the hosts of a training job and the order of its ranks. A search over a quick estimate finds
// candidates, a learned scorer shortlists them, and the twin decides. What is minimised is the GPU time that the job and its
// neighbours lose to the network, plus a small price for breaking up racks that later jobs could use.
//
// It has no clock or socket: the same case, request and options give the same placement.
package placing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/twin"
)

// Options vary a placer.
type Options struct {
	Settings
	Seed uint64
	// Model is a scorer such as [Train] gives. Without one, a rule makes the shortlist.
	Model *models.File
	// Pinned says that flows will be pinned once the job runs, and so has each candidate judged with pins.
	Pinned bool
}

// A Request is a job to be placed.
type Request struct {
	// Job's ranks may be anywhere. They matter only with Reorder, or where they are parameter servers.
	Job fabric.Job
	// Workers is how many of its ranks, from the first, are to be placed. Zero means all.
	Workers int
	// GPUsPerHost is how many consecutive ranks go on a host. Zero means as many as fit.
	GPUsPerHost int
	// Allowed says by host which may be taken. Nil allows all.
	Allowed []bool
	// Reorder keeps the job's GPUs, and changes only which rank has which.
	Reorder bool
}

// A Placer remembers what it has worked out of the topology and the jobs, which changes no answer. It is not safe for concurrent use.
type Placer struct {
	options   Options
	scorer    *learned.Shortlist
	tree      *Tree
	residents map[string]*resident
}

// New returns a placer, or says why the model cannot serve.
func New(options Options) (p *Placer, err error) {
	options.Settings = options.complete()
	if p = (&Placer{options: options}); options.Model != nil && !options.Unlearned {
		p.scorer, err = learned.NewPlacementShortlist(options.Model, featureNames[:])
	}
	return p, err
}

// Place gives the job on its new GPUs, beside the jobs of the case. If there are too few, the error is a [ShortageError].
func (p *Placer) Place(c twin.Case, r Request) (fabric.Job, error) {
	q, err := p.newProblem(c, r)
	if err != nil {
		return fabric.Job{}, err
	}
	job, err := p.decide(q, p.shortlist(q.candidates(), q.Shortlist))
	if err != nil || r.Reorder || q.Workers%q.size == 0 {
		return job, err
	}
	return p.evenIfBetter(q, job)
}

// evenIfBetter tries equal blocks beside a placement whose last block is short, since a ring uses several rails only if its hosts have equal parts.
func (p *Placer) evenIfBetter(q *problem, ragged fabric.Job) (fabric.Job, error) {
	const leastGain = 0.05 // for breaking into more hosts
	r := q.Request
	r.GPUsPerHost = q.size
	for q.Workers%r.GPUsPerHost != 0 {
		r.GPUsPerHost--
	}
	if r.GPUsPerHost == 1 {
		return ragged, nil
	}
	even, err := p.Place(q.c, r)
	if err != nil {
		return ragged, nil //nolint:nilerr // equal blocks need not fit
	}
	j := q.newJudge([]fabric.Job{ragged, even}, q.Judging*judgingWork, q.Seed)
	first, err := j.play(ragged)
	if err != nil {
		return fabric.Job{}, err
	}
	second, err := j.play(even)
	if second.cost < first.cost-leastGain {
		return even, err
	}
	return ragged, err
}

// decide has the twin choose from a shortlist.
func (p *Placer) decide(q *problem, shortlist []candidate) (fabric.Job, error) {
	shortlist = q.withWholeHosts(q.contenders(shortlist))
	jobs := make([]fabric.Job, len(shortlist))
	for i, c := range shortlist {
		jobs[i] = q.seated(c.layout)
	}
	if q.Reorder { // first, so that it stays unless another is better
		present := q.present()
		present.gaps = shortlist[0].gaps + q.GapPrice*(present.features.trunksTaken()-shortlist[0].features.trunksTaken())
		present.guess += present.gaps
		jobs, shortlist = slices.Insert(jobs, 0, q.Job), slices.Insert(shortlist, 0, p.shortlist([]candidate{present}, 1)...)
	}
	if len(jobs) == 1 && !q.mayBeCutOff(jobs[0]) {
		return jobs[0], nil
	}
	j := q.newJudge(jobs, q.Judging*judgingWork, q.Seed)
	best, least := -1, math.Inf(1)
	for i, job := range jobs {
		v, err := j.play(job)
		if err != nil {
			return fabric.Job{}, err
		}
		c, trust := shortlist[i], j.trust()
		if cost := trust*(v.cost+c.gaps) + (1-trust)*c.guess; cost < least-1e-9 {
			best, least = i, cost
		}
	}
	if best < 0 {
		return fabric.Job{}, fmt.Errorf("the GPUs that job %q can have do not all reach one another; restore the links between them, or ask for fewer", q.Job.Name)
	}
	return jobs[best], nil
}

// contenders leaves out what the twin could hardly prefer to the first: all others if that loses next to nothing, and those thought far worse.
func (q *problem) contenders(shortlist []candidate) []candidate {
	const negligible, farWorse = 0.002, 3
	first := shortlist[0]
	if first.guess-first.gaps < negligible && !q.sharesHost(q.seated(first.layout)) {
		return shortlist[:1]
	}
	return slices.DeleteFunc(shortlist, func(c candidate) bool { return c.guess > farWorse*first.guess+costFloor })
}

// withWholeHosts puts before each candidate the same seats with every host's blocks together, if a host can hold several.
// The rule sees only racks, so it would part them for nothing, and only the twin can tell what that costs.
func (q *problem) withWholeHosts(shortlist []candidate) (all []candidate) {
	holdsSeveral := func(s site) bool { return len(s.seats) > 1 && s.seats[0][0].Host == s.seats[1][0].Host }
	if !slices.ContainsFunc(q.sites, holdsSeveral) {
		return shortlist
	}
	for _, c := range shortlist {
		whole := c
		whole.layout = slices.Sorted(slices.Values(c.layout))
		for _, c := range []candidate{whole, c} {
			if !slices.ContainsFunc(all, func(kept candidate) bool { return slices.Equal(kept.layout, c.layout) }) {
				all = append(all, c)
			}
		}
	}
	return all
}

// shortlist keeps the rule's order if there is no scorer, or it fails.
func (p *Placer) shortlist(pool []candidate, length int) []candidate {
	if p.scorer != nil {
		scored := slices.Clone(pool)
		for i := range scored {
			c := &scored[i]
			score, err := p.scorer.Score(c.features.inputs())
			if err != nil {
				return pool[:min(length, len(pool))]
			}
			c.guess = c.features.corrected(score) + c.gaps
		}
		slices.SortStableFunc(scored, func(a, b candidate) int { return cmp.Compare(a.guess, b.guess) })
		pool = scored
	}
	return pool[:min(length, len(pool))]
}

// An Outlook is what the twin expects of a job in one place.
type Outlook struct {
	Iteration fabric.Seconds // the mean over hash functions and phases
	Ideal     fabric.Seconds
	Racks     int
	cost      float64
}

// Compare forecasts placements of one job beside the jobs of the case, in runs that [Placer.Place] has not chosen by.
func (p *Placer) Compare(c twin.Case, placements ...fabric.Job) ([]Outlook, error) {
	q, err := p.newProblem(c, Request{Job: placements[0], Reorder: true})
	if err != nil {
		return nil, err
	}
	j := q.newJudge(placements, q.Judging*judgingWork, q.Seed+1)
	outlooks := make([]Outlook, len(placements))
	for i, job := range placements {
		v, err := j.play(job)
		if err != nil {
			return nil, err
		}
		racks := map[int]bool{}
		for _, rank := range job.Ranks {
			racks[q.tree.rackOf[rank.Host]] = true
		}
		outlooks[i] = Outlook{v.iteration, v.ideal, len(racks), v.cost}
	}
	return outlooks, nil
}

// Hosts names the host of every so many of some ranks, as a scenario's `hosts` does.
func Hosts(topology *fabric.Topology, ranks []fabric.Rank, gpusPerHost int) (names []string) {
	for block := range slices.Chunk(ranks, max(gpusPerHost, 1)) {
		names = append(names, topology.Hosts[block[0].Host].Name)
	}
	return names
}
