package twin

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/trafficgen"
	"github.com/autopilot/autopilot/models"
)

const (
	trainingWorkloads = 16_000
	// One workload in checkEvery is kept back to size the margins.
	checkEvery = 16
	// Each scored fabric has so many workloads. Each half of them is forecast by a twin that was calibrated on the other.
	scoredFabrics, workloadsPerFabric = 24, 4
)

// The streams of random numbers from one seed, which keep the scored workloads apart from the learned ones.
const (
	trainingStream = iota + 1
	scoringStream
)

// A lesson is a case, and how its jobs fared in the packet engine under one hash function.
type lesson struct {
	Case
	options Options // that give the hash, and as many iterations as the packet engine played
	truth   []fabric.Seconds
}

func generated(f trafficgen.Fabric, random *rand.Rand) (Case, error) {
	s, err := scenario.Parse("generated", []byte(f.WithJobs(random)))
	if err != nil {
		return Case{}, err
	}
	return Case{Topology: s.Topology, RoCE: s.RoCE, Headers: random.IntN(2) == 0, Jobs: s.Jobs}, nil
}

func newLesson(f trafficgen.Fabric, random *rand.Rand, seed uint64) (*lesson, error) {
	c, err := generated(f, random)
	if err != nil {
		return nil, err
	}
	return played(c, seed)
}

func played(c Case, seed uint64) (*lesson, error) {
	l := &lesson{Case: c, options: Options{Seed: seed, Runs: 1, Iterations: queuedIterations}}
	forecast, err := Predict(c, Options{Engine: Packet, Seed: seed, Runs: 1})
	for _, job := range forecast.Jobs {
		l.truth = append(l.truth, job.Iteration.Mean)
	}
	return l, err
}

// TrainCorrection fits a [Case.Correction] to generated workloads in the packet engine, and scores it on larger fabrics. progress may be nil.
func TrainCorrection(seed uint64, progress func(done, total int)) (*models.File, error) {
	file, err := trainCorrection(seed, trainingWorkloads, progress)
	if err == nil {
		file.HeldOut, err = ScoreCorrection(file, seed)
	}
	return file, err
}

func trainCorrection(seed uint64, workloads int, progress func(done, total int)) (*models.File, error) {
	taught, err := parallel.Map(workloads, progress, func(i int) ([][]float64, error) {
		random := rand.New(rand.NewPCG(seed, trainingStream<<32|uint64(i)))
		l, err := newLesson(trafficgen.RoCEFabric(random, false), random, random.Uint64())
		if err != nil {
			return nil, err
		}
		return samplesOf(l.Case, l.options, l.truth)
	})
	if err != nil {
		return nil, err
	}
	data := fmt.Sprintf("%d generated workloads on leaf-spines of up to 32 hosts, labelled by the packet engine", workloads)
	return learned.FitCorrection(nil, correctionInputs, slices.Concat(taught[workloads/checkEvery:]...), slices.Concat(taught[:workloads/checkEvery]...), data, seed)
}

// ScoreCorrection compares a correction with the packet engine, on generated fabrics that are larger than any in training.
func ScoreCorrection(model *models.File, seed uint64) (models.Score, error) {
	all, err := examine(model, seed, scoredFabrics)
	s := models.Score{
		Data: fmt.Sprintf("%d jobs on %d generated leaf-spines and fat-trees of 32 to 96 hosts", len(all), scoredFabrics), Measure: "mean relative error against the packet engine",
		Baseline: "the flow engine, calibrated on other workloads of each fabric",
	}
	for _, e := range all {
		s.Value, s.BaselineValue = s.Value+e.errorOf(e.corrected)/float64(len(all)), s.BaselineValue+e.errorOf(e.calibrated)/float64(len(all))
	}
	return s, err
}

// An exam is one job's true time, and its forecasts under the true hash.
type exam struct {
	*lesson
	job                          int
	plain, calibrated, corrected fabric.Seconds
}

func (e exam) errorOf(forecast fabric.Seconds) float64 {
	return math.Abs(float64(forecast/e.truth[e.job]) - 1)
}

func examine(model *models.File, seed uint64, fabrics int) ([]exam, error) {
	exams, err := parallel.Map(fabrics, nil, func(i int) (exams []exam, err error) {
		random := rand.New(rand.NewPCG(seed, scoringStream<<32|uint64(i)))
		f, hash, lessons := trafficgen.RoCEFabric(random, true), random.Uint64(), make([]*lesson, workloadsPerFabric)
		for at := 0; at < len(lessons) && err == nil; at++ {
			if lessons[at], err = newLesson(f, random, hash); err == nil {
				lessons[at].Headers = true // which spares the calibration from finding them
			}
		}
		for half := 0; half < 2 && err == nil; half++ {
			calibration := calibratedOn(lessons[:len(lessons)/2])
			for _, l := range lessons[len(lessons)/2:] {
				more, trouble := l.exams(calibration, model)
				exams, err = append(exams, more...), cmp.Or(err, trouble)
			}
			slices.Reverse(lessons)
		}
		return exams, err
	})
	return slices.Concat(exams...), err
}

// calibratedOn gives the best fit, even where that leaves some of the times unexplained.
func calibratedOn(lessons []*lesson) fabric.Calibration {
	var timings []Timing
	for _, l := range lessons {
		for job, truth := range l.truth {
			timings = append(timings, Timing{Case: &l.Case, Job: job, Iteration: truth})
		}
	}
	fit, _ := Calibrate(timings, lessons[0].options)
	return fit.Calibration
}

func (l *lesson) exams(calibration fabric.Calibration, model *models.File) (exams []exam, _ error) {
	cases, forecasts := [...]Case{l.Case, l.Case, l.Case}, [3]Forecast{}
	cases[1].Calibration, cases[2].Correction = calibration, model
	for i, c := range cases {
		var err error
		if forecasts[i], err = Predict(c, l.options); err != nil {
			return nil, err
		}
	}
	for job, truth := range l.truth {
		if !math.IsInf(float64(truth), 1) {
			exams = append(exams, exam{l, job, forecasts[0].Jobs[job].Iteration.Mean, forecasts[1].Jobs[job].Iteration.Mean, forecasts[2].Jobs[job].Iteration.Mean})
		}
	}
	return exams, nil
}
