package learned

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

const regressionBatch = 128

// A regression is how a kind of model is fitted to samples, each of which is its inputs and then its outputs.
type regression struct {
	kind           string
	width, outputs int
	// Training passes so often over the samples, at a rate that falls to zero.
	passes int
	rate   float64
	// knee is the error from which the loss grows in proportion, so that a few wild samples do not outweigh the rest.
	knee float64
}

func (r regression) fit(inputs []string, samples [][]float64, data string, seed uint64) (*models.File, error) {
	if length := len(inputs) + r.outputs; len(samples) < regressionBatch || slices.ContainsFunc(samples, func(sample []float64) bool { return len(sample) != length }) {
		return nil, fmt.Errorf("a %s needs at least %d samples of %d values each; give more, or mend their length", r.kind, regressionBatch, length)
	}
	f, err := r.begin(samples, seed)
	steps := r.passes * len(samples) / regressionBatch
	for step := 0; step < steps && err == nil; step++ {
		f.drawBatch()
		_, err = f.trainer.Step(f.loss, r.rate*float64(steps-step)/float64(steps))
	}
	if err != nil {
		return nil, fmt.Errorf("training the %s: %w", r.kind, err)
	}
	return newFile(models.Card{Kind: r.kind, Inputs: slices.Clone(inputs), Training: models.Training{Data: data, Samples: len(samples), Seed: seed}}, f.network), nil
}

type fitting struct {
	regression
	network *neural.Network
	trainer *neural.Trainer
	random  *rand.Rand
	samples [][]float64
	targets []float64
}

func (r regression) begin(samples [][]float64, seed uint64) (f *fitting, err error) {
	f = &fitting{regression: r, network: neural.New(seed, len(samples[0])-r.outputs, r.width, r.width, r.outputs), random: rand.New(rand.NewPCG(seed, 1)), samples: samples}
	f.trainer, err = neural.NewTrainer(f.network, regressionBatch)
	return f, err
}

func (f *fitting) drawBatch() {
	f.targets = f.targets[:0]
	for i := range regressionBatch {
		sample := f.samples[f.random.IntN(len(f.samples))]
		inputs := len(sample) - f.outputs
		copy(f.trainer.Inputs[i*inputs:], sample[:inputs])
		f.targets = append(f.targets, sample[inputs:]...)
	}
}

// loss is the pseudo-Huber loss.
func (f *fitting) loss(outputs, slopes []float64) (total float64) {
	for i, target := range f.targets {
		miss := outputs[i] - target
		distance := math.Hypot(miss, f.knee)
		total, slopes[i] = total+(distance-f.knee)/regressionBatch, miss/distance/regressionBatch
	}
	return total
}
