package pinning

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

const (
	// A search finds the errors of what guides it, so each generation learns from the states that the last one led to.
	generations        = 2
	casesPerGeneration = 500
	scoredCases        = 200
	// Each given case is searched so often in a generation, every second time with traffic classes.
	searchesPerGivenCase = 10
	// The twin labels and scores with more runs than it judges with.
	labelRuns, scoreRuns = 4, 16
)

// The streams of random numbers from one seed, which keep the scored cases apart from the learned ones.
const (
	trainingStream = iota + 1
	scoringStream
)

// TrainShortlist fits a model for [Options] to generated fabrics and to any given cases, which errors call by their keys.
// The twin labels them all. The model is scored on other generated fabrics. progress may be nil.
func TrainShortlist(seed uint64, given map[string]twin.Case, progress func(done, total int)) (*models.File, error) {
	var situations []policy.Situation
	for _, name := range slices.Sorted(maps.Keys(given)) {
		s := offline.Situation(given[name])
		if err := checkTeaches(s); err != nil {
			return nil, input.Place{File: name}.Wrap(err)
		}
		for range searchesPerGivenCase / 2 {
			situations = append(situations, s, withClasses(s))
		}
	}
	return train(seed, casesPerGeneration, scoredCases, situations, progress)
}

// checkTeaches refuses a situation in which the policy would never ask the twin.
func checkTeaches(s policy.Situation) error {
	if len(s.Case.Jobs) == 0 {
		return errors.New("pinning has nothing to do here; give a scenario with `jobs`")
	}
	if search, _ := newPinning(Options{}, usualEffort).begin(s); !search.judgeable() {
		return fmt.Errorf("the twin would take too long to label this; give a scenario of up to %d cables, whose jobs start up to %d transfers in an iteration", maxJudgedLinks/2, maxJudgedTransfers)
	}
	return nil
}

func train(seed uint64, cases, scored int, given []policy.Situation, progress func(done, total int)) (file *models.File, err error) {
	random, done := rand.New(rand.NewPCG(seed, trainingStream)), 0
	advance := func() {
		if done++; progress != nil {
			progress(done, generations*(cases+len(given))+scored)
		}
	}
	var samples, givenSamples [][]float64
	for generation := range generations {
		for range cases {
			if samples, err = appendGenerated(samples, file, random); err != nil {
				return nil, err
			}
			advance()
		}
		for _, s := range given {
			if givenSamples, err = appendSamples(givenSamples, s, file, random); err != nil {
				return nil, err
			}
			advance()
		}
		data := fmt.Sprintf("%d generated fabrics with jobs", (generation+1)*cases)
		if len(given) > 0 {
			data += fmt.Sprintf(" and %s from %s", english.Count(len(givenSamples), "sample"), english.Count(len(given)/searchesPerGivenCase, "scenario"))
		}
		if file, err = learned.FitShortlist(contentionInputs, slices.Concat(samples, givenSamples), data+", labelled by the twin", seed); err != nil {
			return nil, err
		}
	}
	file.HeldOut, err = score(file, seed, scored, advance)
	return file, err
}

func appendGenerated(samples [][]float64, guide *models.File, random *rand.Rand) ([][]float64, error) {
	s, err := generate(random)
	if err != nil {
		return nil, err
	}
	return appendSamples(samples, s, guide, random)
}

// appendSamples labels the states that a search passes through. A sample is one job: its inputs,
// and the logarithm of the twin's slowdown over the rule's.
func appendSamples(samples [][]float64, s policy.Situation, guide *models.File, random *rand.Rand) ([][]float64, error) {
	p := newPinning(Options{Seed: random.Uint64(), Model: guide}, usualEffort)
	search, _ := p.begin(s)
	f, fresh := newFavouring(newEstimator(search, p.model)), search.routeFresh()
	f.balance(p.effort.balancing.of(fresh) / 4)
	budget := p.effort.favouring.of(fresh)
	for round, step := range []func(){
		func() { f.anneal(f.work + budget/4) }, func() { f.shortlist(math.MaxInt, f.work+budget/8) }, f.rankByIntensity, func() { f.shortlist(math.MaxInt, f.work+budget/8) },
	} {
		logged := len(f.log)
		if step(); len(f.overloaded) == 0 || round > 0 && len(f.log) == logged {
			continue
		}
		forecast, err := newJudge(s.Case, random.Uint64(), labelRuns, 0).forecast(f.settings())
		if err != nil {
			return nil, err
		}
		for _, job := range f.byIntensity {
			if c, truth := f.contention(job), forecast.Jobs[job]; c.links > 0 {
				samples = append(samples, append(c.appendInputs(nil), math.Log(float64(truth.Iteration.Mean/truth.Ideal)/c.rule())))
			}
		}
	}
	return samples, nil
}

// ScoreShortlist has the policy plan for generated fabrics that no training uses, with the model and with the rule, on the same budget.
func ScoreShortlist(model *models.File, seed uint64) (models.Score, error) {
	return score(model, seed, scoredCases, func() {})
}

func score(model *models.File, seed uint64, cases int, advance func()) (models.Score, error) {
	result := models.Score{
		Data: fmt.Sprintf("%d other generated fabrics", cases), Measure: "mean job slowdown in the twin after planning", Baseline: "the unlearned rule",
	}
	random := rand.New(rand.NewPCG(seed, scoringStream))
	for range cases {
		s, err := generate(random)
		if err != nil {
			return result, err
		}
		paired := random.Uint64()
		for _, contender := range []struct {
			model *models.File
			mean  *float64
		}{{model, &result.Value}, {nil, &result.BaselineValue}} {
			var trouble error
			slowdown, err := slowdownAfter(New(Options{Seed: paired, Model: contender.model, OnTrouble: func(err error) { trouble = err }}), s, paired)
			if err = cmp.Or(trouble, err); err != nil {
				return result, err
			}
			*contender.mean += slowdown / float64(cases)
		}
		advance()
	}
	return result, nil
}

// slowdownAfter is that under a policy's proposal, with other phases than a policy with this seed has tried.
func slowdownAfter(p policy.Policy, s policy.Situation, seed uint64) (float64, error) {
	proposal, err := p.Propose(s)
	if err != nil {
		return 0, err
	}
	return newJudge(s.Case, ^seed, scoreRuns, 0).cost(s.Case.Settings.With(proposal.Change))
}
