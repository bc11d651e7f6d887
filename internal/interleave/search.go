package interleave

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	// For each cluster, this many circles are rotated, each at up to so many lengths, and so many of all those are judged.
	circlesTried, lengthsTried, proposalsJudged = 5, 5, 6
	// leastWidening is the least part by which a circle that is too tight grows.
	leastWidening = 0.02
	// visitCost is roughly the time of rotating, for each job on each track.
	visitCost fabric.Seconds = 2e-4
)

// A search schedules one group of jobs. Inside it, a job is its place in the group.
type search struct {
	demand    *demand
	jobs      []int // the group, as the demand numbers it
	margin    float64
	allowance fabric.Seconds // what is left of its time

	judge    *judge
	random   *rand.Rand
	least    []fabric.Seconds // by job: its shortest period
	tried    map[string]bool  // circles
	best     []fabric.Schedule
	slowdown float64 // under those
}

// A proposal is schedules for the jobs of a circle.
type proposal struct {
	circle
	schedules []fabric.Schedule
	promise   float64
}

// run tries the whole group on one circle. Apart from that it tries ever larger clusters on one each, and then again among the jobs that are still free.
func (s *search) run(ctx context.Context, c twin.Case, seed uint64) ([]fabric.Schedule, error) {
	c.Jobs = pick(c.Jobs, s.jobs)
	cost, err := twin.RunCost(c, twin.Flow)
	if err == nil {
		s.judge, err = newJudge(ctx, c, seed, searchRuns, cost)
	}
	if err != nil {
		return nil, err
	}
	s.random, s.tried = rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	s.best, s.slowdown = make([]fabric.Schedule, len(s.jobs)), meanSlowdown(c.Jobs, s.judge.random)
	for _, job := range s.jobs {
		s.least = append(s.least, s.demand.alone[job]*fabric.Seconds(1+s.margin))
	}
	none, unhelped := s.best, s.slowdown
	if err := s.improve(s.free()); err != nil || s.nearlyPerfect() {
		return s.best, err
	}
	whole, wholeSlowdown := s.best, s.slowdown
	s.best, s.slowdown = none, unhelped
	for before := len(s.jobs) + 1; len(s.free()) < before; {
		free := s.free()
		clusters, _ := s.demand.clusters(pick(s.jobs, free))
		for _, cluster := range clusters {
			if err := s.improve(pick(free, cluster)); err != nil {
				return nil, err
			}
		}
		if before = len(free); wholeSlowdown < s.slowdown {
			s.best, s.slowdown = whole, wholeSlowdown
		}
	}
	return s.best, nil
}

// free gives the jobs that have no schedule and might gain from one.
func (s *search) free() (jobs []int) {
	for job, schedule := range s.best {
		if schedule.Period == 0 && s.least[job] < s.judge.longestWorthwhile(job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// nearlyPerfect reports whether every job is held, and they are together about as fast as their least periods allow.
func (s *search) nearlyPerfect() bool {
	const near = 1.02
	bound := twin.Forecast{Jobs: slices.Clone(s.judge.random.Jobs)}
	for job := range bound.Jobs {
		bound.Jobs[job].Iteration.Mean = s.least[job]
	}
	return !slices.Contains(s.best, fabric.Schedule{}) && s.slowdown <= near*meanSlowdown(s.judge.c.Jobs, bound)
}

func pick[T any](all []T, places []int) (some []T) {
	for _, place := range places {
		some = append(some, all[place])
	}
	return some
}

// improve replaces the cluster's schedules if the twin finds a proposal better for the whole group.
func (s *search) improve(cluster []int) error {
	if s.allowance <= 0 {
		return nil
	}
	var proposals []proposal
	for _, c := range s.circles(cluster) {
		proposals = append(proposals, s.propose(c)...)
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(b.promise, a.promise) })
	start := s.best
	for _, p := range proposals[:min(len(proposals), proposalsJudged)] {
		schedules := slices.Clone(start)
		for i, job := range p.jobs {
			schedules[job] = p.schedules[i]
		}
		f, err := s.judge.keepGainers(schedules)
		if err != nil {
			return err
		}
		if slowdown := meanSlowdown(s.judge.c.Jobs, f); slowdown < s.slowdown {
			s.best, s.slowdown = schedules, slowdown
		}
		if s.allowance, s.judge.spent = s.allowance-s.judge.spent, 0; s.allowance <= 0 {
			break
		}
	}
	return nil
}

// promise is the GPU time that the circle's jobs would save, if each took its period and a part of it more.
func (s *search) promise(c circle, overrun float64) (saved float64) {
	for i, job := range c.jobs {
		gain := s.judge.longestWorthwhile(job) - c.period(i)*fabric.Seconds(1+overrun)
		saved += float64(len(s.judge.c.Jobs[job].Ranks)) * float64(gain/s.least[job])
	}
	return saved
}

// circles gives the most promising that are new. Each is a few least periods of one job, and has the jobs that would still gain when stretched to fit it.
func (s *search) circles(cluster []int) (circles []circle) {
	seen := map[string]bool{}
	name := func(c circle) string { return fmt.Sprint(c.jobs, c.turns) }
	for _, pacer := range cluster {
		for _, count := range turnCounts {
			c := circle{length: s.least[pacer] * fabric.Seconds(count)}
			for _, job := range cluster {
				if turns := mostTurns(c.length, s.least[job]); turns > 0 && c.length/fabric.Seconds(turns) < s.judge.longestWorthwhile(job) {
					c.jobs, c.turns = append(c.jobs, job), append(c.turns, turns)
				}
			}
			if c = c.shortest(s.least); len(c.jobs) > 1 && !seen[name(c)] && !s.tried[name(c)] {
				seen[name(c)], circles = true, append(circles, c)
			}
		}
	}
	// Jobs whose periods are in no simple ratio meet in all phases, whatever their shifts. So what a circle promises counts for less the more turns it has.
	worth := func(c circle) float64 { return s.promise(c, 0) / float64(slices.Min(c.turns)) }
	slices.SortStableFunc(circles, func(a, b circle) int { return cmp.Compare(worth(b), worth(a)) })
	circles = circles[:min(len(circles), circlesTried)]
	for _, c := range circles {
		s.tried[name(c)] = true
	}
	return circles
}

// propose rotates the jobs on a circle, and on wider ones for as long as they overlap and could gain.
func (s *search) propose(c circle) (proposals []proposal) {
	bottlenecks := s.demand.among(pick(s.jobs, c.jobs))
	c.length *= fabric.Seconds(max(c.fullest(bottlenecks)*(1+s.margin), 1))
	for len(bottlenecks) > 0 && len(proposals) < lengthsTried && s.promise(c, 0) > 0 {
		w, weight := c.wheel(bottlenecks), 0.0
		for _, t := range w.tracks {
			weight += t.weight
		}
		overlap := w.rotate(s.random) / weight
		s.allowance -= visitCost * fabric.Seconds(len(w.tracks)*len(c.jobs))
		// Jobs that overlap are both held up for that long, and more once they are out of step.
		schedules := c.schedules(w.shifts)
		if slices.ContainsFunc(schedules, func(s fabric.Schedule) bool { return s.Check() != nil }) {
			break // a period beyond what a schedule may have
		}
		proposals = append(proposals, proposal{c, schedules, s.promise(c, 2*overlap)})
		// Other jobs of the group hold these up too, and only a wider circle has room for that.
		if overlap == 0 && len(c.jobs) == len(s.jobs) {
			break
		}
		c.length *= fabric.Seconds(1 + max(overlap, leastWidening*float64(len(proposals))))
	}
	return proposals
}
