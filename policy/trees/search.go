package trees

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

const (
	// usualWork bounds the estimator's part in each of the search's two stages, at a few nanoseconds each.
	usualWork = 5e7
	// The estimator descends from so many starts, and the twin judges so many of the plans that it ends at.
	starts, judgedStarts = 24, 8
	usualFinalists       = 6
	// favourStep is the factor by which one move changes a job's claim to memory.
	favourStep = 3
	// leastStep is the gain below which a move is taken for the chance of the jobs' phases.
	leastStep = 0.001
)

type search struct {
	*estimator
	judge     *judge
	random    *rand.Rand
	stageWork int
	finalists int

	tried  map[string]bool
	plan   plan
	best   verdict
	judged []verdict
}

type ranked struct {
	plan
	cost float64
}

func newSearch(p *problem, j *judge, options Options) *search {
	return &search{
		estimator: newEstimator(p), judge: j, random: rand.New(rand.NewPCG(options.Seed, 0)), stageWork: int(usualWork * options.Effort),
		finalists: int(max(usualFinalists*options.Effort*affordable(j.Case.Jobs), 1)), tried: map[string]bool{},
	}
}

// run gives the best trees with thorough pins. Those can change the order of plans, so several get them.
func (s *search) run() (verdict, error) {
	plain := plan{layouts: make([]int, len(s.jobs)), favours: slices.Repeat([]float64{1}, len(s.jobs))}
	present := plain.clone()
	for job := range s.jobs {
		present.layouts[job] = s.jobs[job].present
	}
	s.plan = plain
	// However small the budget, the estimator's best and no trees at all are both tried.
	for i, pl := range slices.Insert(s.optima(present, plain), 1, plain, present) {
		if i > 1 && s.judge.spent() {
			break
		}
		if _, err := s.consider(pl); err != nil {
			return verdict{}, err
		}
	}
	if err := s.improve(s.work + s.stageWork); err != nil {
		return verdict{}, err
	}
	return s.final()
}

func (s *search) final() (best verdict, err error) {
	slices.SortStableFunc(s.judged, func(a, b verdict) int { return cmp.Compare(a.cost, b.cost) })
	for i, quick := range s.judged[:min(len(s.judged), s.finalists)] {
		v, err := s.judge.try(quick.settings.Trees, thoroughPins)
		if err != nil {
			return verdict{}, err
		}
		if i == 0 || v.cost < best.cost {
			best = v
		}
	}
	return best, nil
}

func inOrder(found []ranked) (plans []plan) {
	slices.SortStableFunc(found, func(a, b ranked) int { return cmp.Compare(a.cost, b.cost) })
	for _, r := range found {
		plans = append(plans, r.plan)
	}
	return plans
}

// optima gives the best plans that the estimator finds, at least one. Memory goes to whoever comes first, so the starts differ in the jobs' order.
func (s *search) optima(present, plain plan) []plan {
	var found []ranked
	for start := 0; start == 0 || start < starts && s.work < s.stageWork; start++ {
		pl := plain.clone()
		if start == 0 && s.windows(present) != nil {
			pl = present.clone()
		}
		cost := s.descend(pl, s.random.Perm(len(s.jobs)), s.stageWork)
		if !slices.ContainsFunc(found, func(r ranked) bool { return slices.Equal(r.layouts, pl.layouts) }) {
			found = append(found, ranked{pl, cost})
		}
	}
	return inOrder(found)[:min(len(found), judgedStarts)]
}

// consider has a plan judged, unless its trees have been, and reports whether it is the new best.
func (s *search) consider(pl plan) (bool, error) {
	branches := s.branches(pl)
	identity := fmt.Sprint(branches) // which prints in key order
	if branches == nil || s.tried[identity] {
		return false, nil
	}
	s.tried[identity] = true
	v, err := s.judge.try(branches, quickPins)
	s.judged = append(s.judged, v)
	better := err == nil && (len(s.tried) == 1 || v.cost < s.best.cost*(1-leastStep))
	if better {
		s.plan, s.best = pl, v
	}
	return better, err
}

// A move gives one job another layout or another claim to memory, or with no job, turns the partitioning on or off.
type move struct {
	job, layout int
	favour      float64
}

const noJob = -1

func (pl plan) after(m move) plan {
	if pl = pl.clone(); m.job == noJob {
		pl.partitioned = !pl.partitioned
	} else {
		pl.layouts[m.job], pl.favours[m.job] = m.layout, pl.favours[m.job]*m.favour
	}
	return pl
}

// improve goes through the moves, keeping each that the twin finds better, until a whole pass brings nothing.
func (s *search) improve(limit int) error {
	for improved := true; improved; {
		improved = false
		for _, m := range s.moves(limit) {
			if s.judge.spent() {
				return nil
			}
			better, err := s.consider(s.plan.after(m))
			if err != nil {
				return err
			}
			improved = improved || better
		}
	}
	return nil
}

// moves lists those from the best plan. Every job's most promising comes before any job's second, since the estimator is
// better at comparing one job's layouts than at saying which job gains.
func (s *search) moves(limit int) []move {
	type rated struct {
		move
		turn int
		cost float64
	}
	all := []rated{{move: move{job: noJob}}}
	for job := 0; job < len(s.jobs) && s.work < limit && !s.judge.spent(); job++ {
		now, first := s.plan.layouts[job], len(all)
		offer := func(m move, turn int) { all = append(all, rated{m, turn, s.cost(s.plan.after(m))}) }
		for i := 1; i < len(s.jobs[job].layouts); i++ {
			if i != now {
				offer(move{job, i, 1}, 0)
			}
		}
		slices.SortStableFunc(all[first:], func(a, b rated) int { return cmp.Compare(a.cost, b.cost) })
		for i := range all[first:] {
			all[first+i].turn = i
		}
		for _, r := range all[first:] { // a tree may pay only if it leaves the others their memory
			all = append(all, rated{move{job, r.layout, 1.0 / favourStep / favourStep}, r.turn + len(s.jobs[job].layouts), r.cost})
		}
		if l := s.layoutOf(s.plan, job); now != 0 {
			offer(move{job, 0, 1}, 0)
			if !l.overflows(fabric.Refuse) {
				offer(move{job, now, favourStep}, 2)
				offer(move{job, now, 1.0 / favourStep}, 2)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b rated) int { return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.cost, b.cost)) })
	moves := make([]move, len(all))
	for i, r := range all {
		moves[i] = r.move
	}
	return moves
}
