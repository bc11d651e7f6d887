package twin

import (
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/learned"
	"github.com/autopilot/autopilot/models"
)

// CheckCorrection says why a model cannot be a [Case.Correction], or nil.
func CheckCorrection(model *models.File) error {
	correction, err := learned.NewCorrection(model, correctionInputs)
	if err == nil {
		_, _, err = correction.Shift(make([]float64, len(correctionInputs)))
	}
	return err
}

// corrects reports whether runs are to be described, for a correction or for the training of one.
func (m *model) corrects() bool {
	return m.options.Engine == Flow && (m.Correction != nil || m.forTraining)
}

// correct stretches the time for which each job waits for the network, and leaves its compute alone.
func (m *model) correct(outcomes []*outcome) error {
	correction, err := learned.NewCorrection(m.Correction, correctionInputs)
	if err != nil {
		return err
	}
	for _, o := range outcomes {
		var slowestBefore, slowest fabric.Seconds
		for i := range o.jobs {
			job := &o.jobs[i]
			if slowestBefore = max(slowestBefore, job.iteration); job.inputs != nil {
				shift, margin, err := correction.Shift(job.inputs)
				if err != nil {
					return err
				}
				exposed := job.exposed * fabric.Seconds(math.Exp(shift))
				job.iteration += exposed - job.exposed
				job.margin = margin * float64(exposed/job.iteration)
			}
			slowest = max(slowest, job.iteration)
		}
		if len(m.Flows) == 0 && slowestBefore > 0 && !math.IsInf(float64(slowest), 1) {
			o.makespan *= slowest / slowestBefore
		}
	}
	return nil
}

// leastExposure is the part of an iteration that must wait for the network, if the iteration's time is to say anything of that.
const leastExposure = 0.1

// samplesOf pairs the flow engine's account of each job, over some runs, with the time that it really took. Zero is an unknown time.
func samplesOf(c Case, options Options, measured []fabric.Seconds) (samples [][]float64, err error) {
	c.Correction, options.Engine = nil, Flow
	m := newModel(c, options)
	m.forTraining = true
	_, outcomes, err := m.play()
	for job := 0; job < len(measured) && err == nil; job++ {
		sample, runs := make([]float64, len(correctionInputs)), float64(len(outcomes))
		var iteration, exposed fabric.Seconds
		for _, o := range outcomes {
			for i, value := range o.jobs[job].inputs {
				sample[i] += value / runs
			}
			if o.jobs[job].inputs != nil {
				iteration, exposed = iteration+o.jobs[job].iteration/fabric.Seconds(runs), exposed+o.jobs[job].exposed/fabric.Seconds(runs)
			}
		}
		if waited := measured[job] - iteration + exposed; exposed > leastExposure*iteration && measured[job] > 0 && waited > 0 && !math.IsInf(float64(waited), 1) {
			samples = append(samples, append(sample, math.Log(float64(waited/exposed))))
		}
	}
	return samples, err
}
