package learned

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

const (
	correctionWidth, correctionBatch = 48, 64
	// Training passes so often over the samples, in no fewer steps than the least.
	correctionPasses, leastCorrectionSteps = 60, 400
	// These two keep it from learning the chance in its samples.
	inputNoise, weightDecay = 0.025, 0.1
	// MinCorrectionSamples is the fewest that a correction is fitted to.
	MinCorrectionSamples = 12
	// usualMargin is that of an untrained network. Nothing is told apart below finestMiss.
	usualMargin, finestMiss = 0.05, 0.002
	// largestShift bounds an answer to inputs unlike any that were learned.
	largestShift = 2
	// covered is the part of outcomes that a margin is to hold.
	covered = 0.9
)

// A Correction says by how much a forecast is off, and how sure it is of that. Its user names the inputs. It is not safe for concurrent use.
type Correction struct{ network *neural.Network }

// NewCorrection returns the correction in a model, if that was trained on these inputs.
func NewCorrection(model *models.File, inputs []string) (*Correction, error) {
	network, err := networkOf(model, models.CorrectionKind, inputs, 2)
	if err != nil {
		return nil, err
	}
	return &Correction{network}, nil
}

// Shift gives the logarithm of the outcome's ratio to the forecast. Nine outcomes in ten are within the margin of it.
func (c *Correction) Shift(inputs []float64) (shift, margin float64, err error) {
	answer := c.network.Answer(inputs)
	if !neural.Finite(answer...) {
		return 0, 0, errors.New("the correction's model gave an answer that is not finite; train it again")
	}
	return min(max(answer[0], -largestShift), largestShift), min(usualMargin*math.Exp(answer[1]), largestShift), nil
}

// FitCorrection trains a model on samples, each of which has a value for every input and then its shift. It goes on from
// the model start, unless that is nil. A network knows its own samples too well, so the margins are then sized on the others in check.
func FitCorrection(start *models.File, inputs []string, samples, check [][]float64, data string, seed uint64) (*models.File, error) {
	if len(samples) < MinCorrectionSamples || slices.ContainsFunc(slices.Concat(samples, check), func(sample []float64) bool { return len(sample) != len(inputs)+1 }) {
		return nil, fmt.Errorf("a correction needs at least %d samples of %d values each; give more, or mend their length", MinCorrectionSamples, len(inputs)+1)
	}
	network, rate := neural.New(seed, len(inputs), correctionWidth, correctionWidth, 2), 4e-3
	var err error
	if start != nil {
		if network, err = networkOf(start, models.CorrectionKind, inputs, 2); err != nil {
			return nil, err
		}
		rate /= 4
	}
	trainer, err := neural.NewTrainer(network, correctionBatch)
	random, shifts := rand.New(rand.NewPCG(seed, 1)), make([]float64, correctionBatch)
	steps := max(correctionPasses*len(samples)/correctionBatch, leastCorrectionSteps)
	for step := 0; step < steps && err == nil; step++ {
		for i := range shifts {
			sample := samples[random.IntN(len(samples))]
			shifts[i] = sample[copy(trainer.Inputs[i*len(inputs):], sample[:len(inputs)])]
		}
		for i := range trainer.Inputs {
			trainer.Inputs[i] += inputNoise * random.NormFloat64()
		}
		now := rate * float64(steps-step) / float64(steps)
		_, err = trainer.Step(correctionLoss(shifts, nil), now)
		for _, layer := range network.Layers() {
			floats.Scale(1-weightDecay*now, layer.Weights)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("training the correction: %w", err)
	}
	(&Correction{network}).sizeMargins(check)
	return newFile(models.Card{Kind: models.CorrectionKind, Inputs: slices.Clone(inputs), Training: models.Training{Data: data, Samples: len(samples), Seed: seed}}, network), nil
}

// correctionLoss is the pseudo-Huber loss of the shift, and a little of the quantile loss of the margin.
// The margin takes the shift's misses as given, which a check of the gradient has to fix.
func correctionLoss(shifts, fixedMisses []float64) neural.Loss {
	const knee, marginWeight = 0.01, 0.05
	return func(outputs, slopes []float64) (total float64) {
		for i, shift := range shifts {
			miss := outputs[2*i] - shift
			distance := math.Hypot(miss, knee)
			if slopes[2*i] = miss / distance / correctionBatch; fixedMisses != nil {
				miss = fixedMisses[i]
			}
			excess, slope := outputs[2*i+1]-math.Log((math.Abs(miss)+finestMiss)/usualMargin), marginWeight*(1-covered)
			if excess < 0 {
				slope = -marginWeight * covered
			}
			total, slopes[2*i+1] = total+(distance+slope*excess)/correctionBatch, slope/correctionBatch
		}
		return total
	}
}

// sizeMargins scales them all by the one factor at which they hold the right part of some samples, as split conformal prediction does.
func (c *Correction) sizeMargins(samples [][]float64) {
	var needed []float64
	for _, sample := range samples {
		if shift, margin, err := c.Shift(sample[:len(sample)-1]); err == nil {
			needed = append(needed, max(math.Abs(sample[len(sample)-1]-shift), finestMiss)/margin)
		}
	}
	if slices.Sort(needed); len(needed) > 0 {
		layers := c.network.Layers()
		layers[len(layers)-1].Bias[1] += math.Log(needed[min(int(covered*float64(len(needed)+1)), len(needed)-1)])
	}
}
