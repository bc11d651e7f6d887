package dcqcn

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/models"
)

const (
	// A search finds the errors of what guides it, so each generation tries settings around the advice of the last.
	generations, lessonsPerGeneration, scoredLessons = 3, 250, 60
	// Each lesson tries some settings anywhere, and more near the best so far for either goal.
	blindTries, nearTries = 8, 24
	// Each try is learned as seen from so many others.
	viewpoints = 4
	scoreRuns  = 2
)

// The streams of random numbers from one seed, which keep the scored workloads apart from the learned ones.
const (
	trainingStream = iota + 1
	scoringStream
)

// fixedDials are the best single settings for the workloads of training, where only time counts and where latency counts as much.
// BenchmarkFixedSettings finds them.
var fixedDials = [2]congestion.Dials{
	{1, 0.68, 0, 0, 0.49, 1, 1, 0.04},
	{0, 0.35, 0.55, 0.39, 0, 0, 0.27, 1},
}

// TrainCritic fits a critic for [Options] to generated workloads in the packet engine, and scores it on others. progress may be nil.
func TrainCritic(seed uint64, progress func(done, total int)) (*models.File, error) {
	return train(seed, lessonsPerGeneration, scoredLessons, progress)
}

func train(seed uint64, lessons, scored int, progress func(done, total int)) (file *models.File, err error) {
	var samples [][]float64
	for generation := range generations {
		overall := func(done, _ int) {
			if progress != nil {
				progress(generation*lessons+done, generations*lessons+1)
			}
		}
		taught, err := parallel.Map(lessons, overall, func(i int) ([][]float64, error) {
			return teach(stream(seed, trainingStream, generation*lessons+i), file)
		})
		if err != nil {
			return nil, err
		}
		samples = append(samples, slices.Concat(taught...)...)
		data := fmt.Sprintf("%d generated workloads, labelled by the packet engine", (generation+1)*lessons)
		if file, err = learned.FitCritic(inputs, samples, data, seed); err != nil {
			return nil, err
		}
	}
	file.HeldOut, err = score(file, seed, scored)
	return file, err
}

func stream(seed uint64, which, lesson int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(which)<<32|uint64(lesson)))
}

// teach tries settings on one workload, and gives the samples. The guide may be nil.
func teach(random *rand.Rand, guide *models.File) ([][]float64, error) {
	l, err := newLesson(random, true)
	if err != nil {
		return nil, err
	}
	var results []result
	try := func(setting congestion.Setting) {
		r, trouble := l.play(setting, 1)
		if err = cmp.Or(err, trouble); err == nil && !math.IsInf(r.cost(1), 0) {
			results = append(results, r)
		}
	}
	try(l.usual)
	try(stock)
	for range blindTries {
		var anywhere congestion.Dials
		for part := range anywhere {
			anywhere[part] = random.Float64()
		}
		try(l.setting(anywhere))
	}
	if len(results) == 0 {
		return nil, err
	}
	var advised []congestion.Dials
	for goal := 0.0; goal < 2 && guide != nil && err == nil; goal++ {
		critic, _ := learned.NewCritic(guide, inputs) // it has just been fitted to them
		var setting congestion.Setting
		setting, err = l.advice(critic, results[0], goal)
		try(setting)
		advised = append(advised, setting.Dials(l.rate))
	}
	for i := range nearTries {
		from := slices.MinFunc(results, func(a, b result) int { return cmp.Compare(a.cost(float64(i%2)), b.cost(float64(i%2))) }).dials
		if advised != nil && i < nearTries/2 {
			from = advised[i%len(advised)]
		}
		try(l.setting(nudged(from, 0.08+0.17*random.Float64(), random)))
	}
	return l.samples(results, random), err
}

// samples pair each result with the symptoms of others: often of the defaults, and some without what not all switches report.
func (l *lesson) samples(results []result, random *rand.Rand) (samples [][]float64) {
	leastTime, leastLatency := math.Inf(1), math.Inf(1)
	for _, r := range results {
		leastTime, leastLatency = min(leastTime, r.logTime), min(leastLatency, r.logLatency)
	}
	for _, r := range results {
		for view := range viewpoints {
			seen := results[random.IntN(len(results))]
			if view < viewpoints/2 {
				seen = results[min(view, len(results)-1)]
			}
			seen.hasPauses, seen.hasQueues = random.IntN(5) > 0, random.IntN(5) > 0
			samples = append(samples, slices.Concat(l.values(seen.symptoms), seen.dials[:], r.dials[:], []float64{r.logTime - leastTime, r.logLatency - leastLatency}))
		}
	}
	return samples
}

// ScoreCritic has a critic advise on generated workloads that no training uses. Latency counts in every second one.
func ScoreCritic(model *models.File, seed uint64) (models.Score, error) {
	return score(model, seed, scoredLessons)
}

func score(model *models.File, seed uint64, lessons int) (models.Score, error) {
	costs, err := parallel.Map(lessons, nil, func(i int) (costs [2]float64, err error) {
		weight := float64(i % 2)
		l, err := newLesson(stream(seed, scoringStream, i), weight > 0)
		critic, criticErr := learned.NewCritic(model, inputs)
		if err = cmp.Or(criticErr, err); err != nil {
			return costs, err
		}
		usual, err := l.play(l.usual, scoreRuns)
		advised, adviceErr := l.advice(critic, usual, weight)
		for which, setting := range []congestion.Setting{advised, l.setting(fixedDials[i%2])} {
			r, playErr := l.play(setting, scoreRuns)
			costs[which], err = r.cost(weight)-usual.cost(weight), cmp.Or(err, adviceErr, playErr)
		}
		return costs, err
	})
	s := models.Score{
		Data: fmt.Sprintf("%d other generated workloads", lessons), Baseline: "the best fixed setting for each goal",
		Measure: "cost in the packet engine over that of the default settings, as a geometric mean", Value: 1, BaselineValue: 1,
	}
	for _, pair := range costs {
		s.Value, s.BaselineValue = s.Value*math.Exp(pair[0]/float64(lessons)), s.BaselineValue*math.Exp(pair[1]/float64(lessons))
	}
	return s, err
}
