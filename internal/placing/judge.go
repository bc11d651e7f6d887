package placing

import (
	"cmp"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

const (
	// judgingWork is the tasks and legs that the twin may play for one request, up to a microsecond each.
	judgingWork      = 6e5
	judgedIterations = 2
	maxJudgedRuns    = 32
	// maxPasses is how many iterations the twin plays at most of a job that is far quicker than the others.
	maxPasses = 2000
	// workPerLink is what it costs to set up a run.
	workPerLink = 0.5
)

// A judge plays placements in the twin, each beside the same neighbours and under the same hash functions.
type judge struct {
	*problem
	company []fabric.Job
	options twin.Options
	ideal   fabric.Seconds // the job's, wherever it was first played
}

// A verdict's cost is the GPU time that all jobs take for some work, over the time that the placed one would take without contention.
type verdict struct {
	job       fabric.Job
	iteration fabric.Seconds
	ideal     fabric.Seconds
	cost      float64
}

// newJudge brings in the neighbours that matter most to some placements, and makes as many runs of each as the work allows.
func (q *problem) newJudge(jobs []fabric.Job, work float64, seed uint64) *judge {
	j := &judge{problem: q, options: twin.Options{Engine: twin.Flow, Seed: seed, RandomPhases: true, Iterations: judgedIterations}}
	work /= float64(len(jobs))
	profiles := []*profile{q.profile}
	for _, at := range q.closest(jobs) {
		// The closest comes in even at some cost, since a verdict without it would be of little use.
		if with := slices.Concat(profiles, []*profile{q.neighbours[at].profile}); q.runWork(with) <= work || len(profiles) == 1 && q.runWork(with) <= 2*work {
			profiles, j.company = with, append(j.company, q.neighbours[at].job)
		}
	}
	j.options.Runs = min(max(int(work/q.runWork(profiles)), 1), maxJudgedRuns)
	return j
}

func (q *problem) runWork(profiles []*profile) float64 {
	work := workPerLink * float64(len(q.c.Topology.Links))
	if len(profiles) == 1 {
		return work + 2*profiles[0].work
	}
	slowest := slices.MaxFunc(profiles, func(a, b *profile) int { return cmp.Compare(a.iterationS, b.iterationS) }).iterationS
	for _, p := range profiles {
		work += p.work * (1 + min(judgedIterations*slowest/p.iterationS, maxPasses))
	}
	return work
}

// closest lists the neighbours that share a host or a trunk with any of the placements, by their load there, and then those that share one with them.
func (q *problem) closest(jobs []fabric.Job) (order []int) {
	const indirect = 1e-3
	weights := make([]float64, len(q.ledger.trunks))
	for _, job := range jobs {
		for _, id := range q.crossed(job) {
			weights[id] = 1
		}
	}
	shares := make([]float64, len(q.neighbours))
	for range 2 {
		reached := slices.Clone(weights)
		for at, neighbour := range q.neighbours {
			if shares[at] == 0 && slices.ContainsFunc(jobs, neighbour.sharesHost) {
				shares[at] = 1
			}
			for id, load := range q.loads[at] {
				shares[at] = max(shares[at], load*weights[id])
			}
			for id := range q.loads[at] {
				if shares[at] > 0 {
					reached[id] = max(reached[id], indirect)
				}
			}
		}
		weights = reached
	}
	for at, share := range shares {
		if share > 0 {
			order = append(order, at)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	return order
}

// crossed lists the trunks that the job uses where it is seated.
func (q *problem) crossed(job fabric.Job) (trunks []int) {
	for block := range q.blocks {
		q.racks[block] = q.tree.rackOf[job.Ranks[block*q.size].Host]
	}
	for i := range q.profile.waves {
		trunks = append(trunks, q.ledger.lay(&q.profile.waves[i], q.racks)...)
	}
	return trunks
}

// trust is the weight of a verdict beside the guess. A few runs say little about the mean over hash functions and phases.
func (j *judge) trust() float64 {
	const guessWorthRuns = 4
	return float64(j.options.Runs) / float64(j.options.Runs+guessWorthRuns)
}

// play divides the runs among several plans of pins, since those are made anew whenever a job comes or goes.
func (j *judge) play(job fabric.Job) (verdict, error) {
	const runsPerPlan = 4
	c, options, plans, v := j.c, j.options, 1, verdict{job: job}
	if c.Jobs = append([]fabric.Job{job}, j.company...); j.Pinned {
		plans = max(options.Runs/runsPerPlan, 1)
		options.Runs /= plans
	}
	for range plans {
		forecast, err := Predict(c, options, j.Pinned)
		if err != nil {
			return v, err
		}
		own := forecast.Jobs[0]
		j.ideal, options.Seed = cmp.Or(j.ideal, own.Ideal, 1), routing.Mix(options.Seed, 1)
		v.iteration, v.ideal = v.iteration+own.Iteration.Mean/fabric.Seconds(plans), own.Ideal
		v.cost += (float64(own.Iteration.Mean/j.ideal) + j.othersCost(forecast.Jobs[1:])) / float64(plans)
	}
	return v, nil
}

func (j *judge) othersCost(company []twin.JobForecast) (cost float64) {
	for i, other := range company {
		if !other.CutOff && other.Ideal > 0 {
			cost += j.Care * float64(other.Iteration.Mean/other.Ideal) * float64(len(j.company[i].Ranks)) / float64(j.Workers)
		}
	}
	return cost
}

// quickPins spreads flows evenly, and leaves out the search for which jobs should share.
var quickPins = pinning.Effort{Balancing: 0.05, Favouring: 1e-9, Judging: 1e-9}

// Predict is the twin's, and if pinned is set, with pins that are planned for the case's jobs in place of its routes.
func Predict(c twin.Case, options twin.Options, pinned bool) (twin.Forecast, error) {
	if pinned && !c.Topology.Balancing.Spray {
		c.Settings = c.Settings.Bare()
		alwaysPin := pinning.Options{Seed: options.Seed, Effort: quickPins}
		*hidden.In(&alwaysPin) = true
		proposal, err := pinning.New(alwaysPin).Propose(offline.Situation(c))
		if err != nil {
			return twin.Forecast{}, err
		}
		c.Settings = c.Settings.With(proposal.Change)
	}
	return twin.Predict(c, options)
}
