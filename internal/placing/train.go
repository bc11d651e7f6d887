package placing

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/models"
)

const (
	// The scorer learns by what factor the rule is wrong. Costs below costFloor are as good as none.
	costFloor = 0.02

	trainedCases, scoredCases = 1200, 300
	// Each round of fitting leaves out this part of what is common to a case. The rest keeps the scores true in size.
	fittingRounds, commonPart = 3, 0.8
	// Of each case, the twin labels so many candidates in so many runs.
	trainedCandidates, scoredCandidates = 6, 12
	labelRuns                           = 6
	generatedHosts, generatedSpare      = 12, 8
)

// The streams of random numbers from one seed, which keep the scored cases apart from the learned ones.
const (
	trainingStream = iota << 32
	scoringStream
)

func (f *features) inputs() []float64 {
	inputs := make([]float64, featureCount)
	for i, value := range f {
		inputs[i] = math.Log1p(min(value, 100)/costFloor) / 3
	}
	return inputs
}

func (f *features) corrected(score float64) float64 {
	return (f.rule()+costFloor)*math.Exp(score) - costFloor
}

// A labelled case is some candidates, in the rule's order, and what each costs in the twin beyond the job's ideal time and the neighbours' own troubles.
type labelled struct {
	pool  []candidate
	costs []float64
}

func label(seed, stream uint64, count int) (labelled, error) {
	random := rand.New(rand.NewPCG(seed, stream))
	l, err := generate(random, generatedHosts, generatedSpare)
	if err != nil {
		return labelled{}, err
	}
	p := &Placer{options: Options{Settings: Settings{}.complete(), Seed: random.Uint64(), Pinned: l.pinned}}
	q, err := p.newProblem(l.c, l.request)
	if err != nil {
		return labelled{}, err
	}
	pool := q.candidates()
	for len(pool) > count { // the best few, and a sample of the rest
		at := count/3 + random.IntN(len(pool)-count/3)
		pool = slices.Delete(pool, at, at+1)
	}
	j := q.newJudge([]fabric.Job{q.Job}, 0, q.Seed)
	j.company, j.options.Runs = l.c.Jobs, labelRuns
	without, err := Predict(q.c, j.options, l.pinned)
	costs := make([]float64, len(pool))
	for i := 0; i < len(pool) && err == nil; i++ {
		var v verdict
		v, err = j.play(q.seated(pool[i].layout))
		costs[i] = v.cost - 1 - j.othersCost(without.Jobs)
	}
	return labelled{pool, costs}, err
}

// Train fits a scorer to generated clusters that the twin labels, and scores it on others. progress may be nil.
func Train(seed uint64, progress func(done, total int)) (*models.File, error) {
	return train(seed, trainedCases, scoredCases, progress)
}

func train(seed uint64, trained, scored int, progress func(done, total int)) (*models.File, error) {
	cases, err := parallel.Map(trained+scored, progress, func(i int) (labelled, error) {
		if i >= trained {
			return label(seed, scoringStream+uint64(i-trained), scoredCandidates)
		}
		return label(seed, trainingStream+uint64(i), trainedCandidates)
	})
	if err != nil {
		return nil, err
	}
	var model *models.File
	for round := 0; round < fittingRounds && err == nil; round++ {
		var samples [][]float64
		if samples, err = samplesOf(cases[:trained], model); err == nil {
			model, err = learned.FitPlacement(featureNames[:], samples, fmt.Sprintf("%d generated clusters with seed %d", trained, seed), seed)
		}
	}
	if err == nil {
		model.HeldOut, err = score(model, cases[trained:], seed)
	}
	return model, err
}

// samplesOf takes from each case what the last model, if any, misses in all its candidates alike, since only their order matters.
func samplesOf(cases []labelled, last *models.File) (samples [][]float64, _ error) {
	p, err := New(Options{Model: last})
	for _, l := range cases {
		first, missed := len(samples), 0.0
		for i := 0; i < len(l.pool) && err == nil; i++ {
			f, said := &l.pool[i].features, 0.0
			target := math.Log((max(l.costs[i], 0) + costFloor) / (f.rule() + costFloor))
			if last != nil {
				said, err = p.scorer.Score(f.inputs())
			}
			samples, missed = append(samples, append(f.inputs(), target)), missed+(target-said)/float64(len(l.pool))
		}
		for _, sample := range samples[first:] {
			sample[featureCount] -= commonPart * missed
		}
	}
	return samples, err
}

// Score compares a scorer with the rule, on clusters that no training with this seed has seen.
func Score(model *models.File, seed uint64) (models.Score, error) {
	cases, err := parallel.Map(scoredCases, nil, func(i int) (labelled, error) { return label(seed, scoringStream+uint64(i), scoredCandidates) })
	if err != nil {
		return models.Score{}, err
	}
	return score(model, cases, seed)
}

func score(model *models.File, cases []labelled, seed uint64) (models.Score, error) {
	learned, err := New(Options{Model: model})
	if err != nil {
		return models.Score{}, err
	}
	s := models.Score{Data: fmt.Sprintf("%d other generated clusters with seed %d", len(cases), seed), Measure: "loss to the best candidate, in percent of the job's time, with a shortlist of two", Baseline: "a rule"}
	for _, l := range cases {
		s.Value += 100 * l.regret(learned, 2) / float64(len(cases))
		s.BaselineValue += 100 * l.regret(&Placer{}, 2) / float64(len(cases))
	}
	return s, nil
}

// regret is how much more the best of a shortlist costs than the best of all.
func (l labelled) regret(p *Placer, length int) float64 {
	shortlist := p.shortlist(l.pool, length)
	best, listed := math.Inf(1), math.Inf(1)
	for i, c := range l.pool {
		if best = min(best, l.costs[i]+c.gaps); slices.ContainsFunc(shortlist, func(other candidate) bool { return slices.Equal(other.layout, c.layout) }) {
			listed = min(listed, l.costs[i]+c.gaps)
		}
	}
	return listed - best
}
