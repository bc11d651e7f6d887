package trees

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

const (
	// One proposal may take so many trials, and so many of the twin's nominal seconds.
	usualTrials  = 120
	usualSeconds = 2
	// judgedRuns has the jobs start together in two, and at random in two.
	judgedRuns = 4
	// A trial's work grows with the jobs' GPUs, so beyond fullEffortGPUs there are fewer. The other policies wait meanwhile.
	fullEffortGPUs = 96
)

// Quick pins only spread the flows. Thorough ones are the pinning policy's own, which also favour some jobs.
var quickPins, thoroughPins = pinning.Effort{Balancing: 0.01, Favouring: 1e-12, Judging: 1e-12}, pinning.Effort{}

// A judge puts trees to the twin, within a budget.
type judge struct {
	policy.Situation
	seed    uint64
	trials  int // that are left
	seconds fabric.Seconds
	cutOff  []bool // by job: whether it is so already, and does not count
}

// A verdict is some trees with their pins, and the jobs' mean slowdown as the arbiter has it.
type verdict struct {
	settings fabric.Settings
	cost     float64
}

// affordable is the part of the usual trials that the jobs' size allows.
func affordable(jobs []fabric.Job) float64 {
	gpus := 0
	for i := range jobs {
		gpus += len(jobs[i].Ranks)
	}
	return fullEffortGPUs / float64(max(gpus, fullEffortGPUs))
}

func newJudge(s policy.Situation, options Options) *judge {
	s.Twin, s.Case.Flows, s.Case.Demands = twin.Knowledge{}, nil, fabric.Demands{} // the case has the knowledge already
	return &judge{Situation: s, seed: options.Seed, trials: int(usualTrials * options.Effort * affordable(s.Case.Jobs)), seconds: fabric.Seconds(usualSeconds * options.Effort)}
}

func (j *judge) spent() bool { return j.trials <= 0 || j.seconds <= 0 }

// sharers counts the jobs in best-effort memory. The twin weighs them anew whenever one sends, so each costs about a whole trial.
func sharers(branches aggregation.Branches) int {
	jobs := map[string]bool{}
	for key, branch := range branches {
		if branch.Memory == 0 {
			jobs[key.Job] = true
		}
	}
	return len(jobs)
}

// try solves the routes again for some trees, and forecasts the two together.
func (j *judge) try(branches aggregation.Branches, effort pinning.Effort) (verdict, error) {
	s := j.Situation
	s.Case.Settings.Trees = branches
	pins, err := pinning.New(pinning.Options{Seed: j.seed, Effort: effort}).Propose(s)
	if err != nil {
		return verdict{}, err
	}
	s.Case.Settings = s.Case.Settings.With(pins.Change)
	forecast, err := twin.Predict(s.Case, twin.Options{Engine: twin.Flow, Seed: j.seed, Runs: judgedRuns, UnknownPhases: true})
	j.trials, j.seconds = j.trials-max(sharers(branches), 1), j.seconds-forecast.RunCost*fabric.Seconds(forecast.Runs)
	if j.cutOff == nil { // the first trial is of the present trees
		for _, job := range forecast.Jobs {
			j.cutOff = append(j.cutOff, job.CutOff)
		}
	}
	total, gpus := 0.0, 0.0
	for i, job := range forecast.Jobs {
		if weight := float64(len(s.Case.Jobs[i].Ranks)); job.Ideal > 0 && !j.cutOff[i] {
			total, gpus = total+weight*float64(job.Iteration.Mean/job.Ideal), gpus+weight
		}
	}
	return verdict{s.Case.Settings, total / max(gpus, 1)}, err
}
