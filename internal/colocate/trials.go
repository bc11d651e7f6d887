package colocate

import (
	"fmt"
	"math/rand/v2"

	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
)

// A Trial is some tasks that ran on one core, whether simulated or real.
type Trial struct {
	Tasks      []Task
	Load       float64 // in cores, with all that sharing cost them
	Overloaded bool
}

// DrawDemands gives 2 or more demands, in cores, whose sum is near enough to one for the verdict to be in doubt.
func DrawDemands(random *rand.Rand, mostTasks int) []float64 {
	return drawDemands(random, 2+min(random.IntN(mostTasks-1), random.IntN(mostTasks-1)), between(random, 0.5, 1.3))
}

func simulatedTrials(count int, seed, stream uint64) []Trial {
	const mostTasks = 12
	random, trials := rand.New(rand.NewPCG(seed, stream)), make([]Trial, count)
	for i := range trials {
		t := &trials[i]
		for _, demand := range DrawDemands(random, mostTasks) {
			rate := drawRate(random)
			t.Tasks = append(t.Tasks, Task{rate, demand / rate})
		}
		t.Load = UsualScheduler().load(t.Tasks)
		t.Overloaded = t.Load > 1
	}
	return trials
}

// Mistakes are a test's wrong verdicts, as parts of all trials.
type Mistakes struct {
	Test        string  `json:"test"`
	Missed      float64 `json:"missed"`
	FalseAlarms float64 `json:"false_alarms"`
}

func (m Mistakes) total() float64 { return m.Missed + m.FalseAlarms }

func mistakesOf(name string, t *test, limit float64, trials []Trial) Mistakes {
	m := Mistakes{Test: name}
	for _, trial := range trials {
		if flagged := t.loads(crowdOf(trial.Tasks))[0] > limit; flagged && !trial.Overloaded {
			m.FalseAlarms += 1 / float64(len(trials))
		} else if !flagged && trial.Overloaded {
			m.Missed += 1 / float64(len(trials))
		}
	}
	return m
}

// CheckOverload gives the mistakes of the unlearned tests on held-out trials, and last those of the model. The strongest
// unlearned test is the sum against whichever limit did best in training.
func CheckOverload(model *models.File, training, heldOut []Trial, data string) ([]Mistakes, models.Score, error) {
	overload, err := learned.NewOverload(model, overloadInputs)
	if err != nil {
		return nil, models.Score{}, err
	}
	sum, learned, limit, least := &test{kind: Sum}, &test{kind: Learned, model: overload}, 1.0, 2.0
	for percent := 100; percent >= 50; percent-- {
		if wrong := mistakesOf("", sum, float64(percent)/100, training).total(); wrong < least {
			limit, least = float64(percent)/100, wrong
		}
	}
	all := []Mistakes{
		mistakesOf("sum", sum, fullLoad, heldOut), mistakesOf("equal-share", &test{kind: EqualShare}, fullLoad, heldOut),
		mistakesOf(fmt.Sprintf("sum up to %.0f%%", 100*limit), sum, limit, heldOut),
	}
	best, own := all[0], mistakesOf("learned", learned, fullLoad, heldOut)
	for _, m := range all {
		if m.total() < best.total() {
			best = m
		}
	}
	return append(all, own), models.Score{Data: data, Measure: "share of wrong verdicts", Value: own.total(), Baseline: "the test " + best.Test, BaselineValue: best.total()}, learned.err
}

// FitOverload learns what sharing adds to the tasks' demands. The model has no score yet.
func FitOverload(trials []Trial, data string, seed uint64) (*models.File, error) {
	samples := make([][]float64, len(trials))
	for i, trial := range trials {
		c := crowdOf(trial.Tasks)
		samples[i] = append(c.appendInputs(nil), trial.Load-c.demand)
	}
	return learned.FitOverload(overloadInputs, samples, data, seed)
}

const trainingTrials, heldOutTrials = 8000, 2000

// TrainOverload learns from a simulated core.
func TrainOverload(seed uint64, _ func(done, total int)) (*models.File, error) {
	model, err := FitOverload(simulatedTrials(trainingTrials, seed, trainingStream), fmt.Sprintf("%d trials of a simulated core with seed %d", trainingTrials, seed), seed)
	if err != nil {
		return nil, err
	}
	model.HeldOut, err = ScoreOverload(model, seed)
	return model, err
}

// ScoreOverload checks a model against a simulated core.
func ScoreOverload(model *models.File, seed uint64) (models.Score, error) {
	_, score, err := CheckOverload(model, simulatedTrials(heldOutTrials, seed, trainingStream), simulatedTrials(heldOutTrials, seed, heldOutStream),
		fmt.Sprintf("%d other trials of a simulated core with seed %d", heldOutTrials, seed))
	return score, err
}
