package objective

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/mlu"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

const (
	// defaultGapRuns average over the jobs' phases, and over the hash.
	defaultGapRuns = 8
	// rivalEffort is how much harder than usual the policy's rival searches.
	rivalEffort = 10
	// boundGap is how near the solver comes to each optimum.
	boundGap = 0.005
)

// A pinningContest sets the policy's pins beside a bound that no pins beat, and beside the best of its rivals.
type pinningContest struct{ *gapSpec }

func (c pinningContest) metrics(f *find, values space.Values) ([]string, error) {
	_, _, err := policyMetrics(c.Policy, f.Scenario, values)
	return []string{"gap", "sure_gap", "ecmp_gap", "slowdown", "lower_bound"}, err
}

func (c pinningContest) measure(_ context.Context, f *find, request Request) (map[string]float64, error) {
	_, t, err := policyMetrics(c.Policy, f.Scenario, request.Values)
	if err != nil {
		return nil, err
	}
	given := offline.Case(f.Scenario)
	given.Flows = nil // the policy knows nothing of them
	// The runs are not those that a policy has chosen by.
	options := twin.Options{Engine: twin.Flow, Seed: request.Seed + 2, Runs: cmp.Or(c.Runs.Value, defaultGapRuns), UnknownPhases: true}
	ours, ourErr := pinned(t.Build(c.Policy.Value, request.Seed, t.model, nil), given)
	rival, rivalErr := pinned(pinning.New(pinning.Options{Seed: request.Seed + 1, Effort: pinning.Effort{Balancing: rivalEffort, Favouring: rivalEffort, Judging: rivalEffort}}), given)
	if err := cmp.Or(ourErr, rivalErr); err != nil {
		return nil, err
	}
	given.Settings = given.Settings.Bare()
	var slowdowns []float64
	var forecast twin.Forecast
	for _, contender := range []twin.Case{ours, rival, given} {
		if forecast, err = twin.Predict(contender, options); err != nil {
			return nil, err
		}
		slowdowns = append(slowdowns, overGPUs(f.Jobs, func(job int) float64 { return float64(forecast.Jobs[job].Iteration.Mean / forecast.Jobs[job].Ideal) }))
	}
	slowdown, ecmp := slowdowns[0], slowdowns[2]
	if math.IsInf(slowdown, 0) || math.IsNaN(slowdown) {
		return nil, errors.New("some of the traffic is cut off")
	}
	bound := overGPUs(f.Jobs, func(job int) float64 {
		return max(float64(leastIteration(given, &f.Jobs[job])/forecast.Jobs[job].Ideal), 1)
	})
	d := &draft{}
	d.take(scenario.Present{Topology: f.Topology, Settings: ours.Settings}, "routes")
	f.files[pinnedFile], err = yamlfile.Flatten(findFile, f.files[findFile], d.edits...)
	return map[string]float64{
		"gap": slowdown/bound - 1, "sure_gap": slowdown/min(slowdowns[1], ecmp) - 1, "ecmp_gap": slowdown/ecmp - 1, "slowdown": slowdown, "lower_bound": bound,
	}, cmp.Or(d.err, err)
}

// pinned is the case after a policy's first proposal, on switches that take anything.
func pinned(p policy.Policy, c twin.Case) (twin.Case, error) {
	proposal, err := p.Propose(offline.Situation(c))
	c.Settings = c.Settings.With(proposal.Change)
	return c, err
}

// overGPUs is the mean that the policy lowers.
func overGPUs(jobs []fabric.Job, of func(job int) float64) float64 {
	total, gpus := 0.0, 0.0
	for i := range jobs {
		total, gpus = total+float64(len(jobs[i].Ranks))*of(i), gpus+float64(len(jobs[i].Ranks))
	}
	return total / gpus
}

// leastIteration is a time that no routing beats: the job's longest chain of tasks, if each had
// the fabric to itself and could split its traffic over any paths.
func leastIteration(c twin.Case, job *fabric.Job) (longest fabric.Seconds) {
	program := workload.Compile(c.Topology, job)
	if job.Ops[0].Kind == fabric.PairAverage { // its ranks do not wait for the longest chain
		return 0
	}
	times, starts := make([]fabric.Seconds, len(program.Phases)), make([]fabric.Seconds, len(program.Tasks))
	for i, phase := range program.Phases {
		times[i] = leastTime(c, program.Transfers[phase.First:phase.Last])
	}
	for i, task := range program.Tasks {
		end := starts[i] + task.Delay
		if task.Phase != workload.NoPhase {
			end += times[task.Phase]
		}
		for _, next := range task.Next {
			starts[next] = max(starts[next], end)
		}
		longest = max(longest, end)
	}
	return longest
}

// leastTime is the least peak utilisation that sending it all in one second would cause. What switches merge counts as free.
func leastTime(c twin.Case, transfers []workload.Transfer) fabric.Seconds {
	var pairs []fabric.Pair
	var rates []fabric.BitRate
	position := map[fabric.Pair]int{}
	for i := range transfers {
		if transfers[i].Merged {
			continue
		}
		transfers[i].Crossings(c.Topology, func(pair fabric.Pair, _ uint64) {
			if _, known := position[pair]; !known {
				position[pair], pairs, rates = len(pairs), append(pairs, pair), append(rates, 0)
			}
			rates[position[pair]] += fabric.BitRate(8 * transfers[i].Bytes)
		})
	}
	solver, err := mlu.New(mlu.Problem{Topology: c.Topology, Capacity: c.Capacity, Pairs: pairs})
	if err != nil { // it is cut off, and any bound holds
		return 0
	}
	return fabric.Seconds(solver.Solve(rates, boundGap).LowerBound)
}
