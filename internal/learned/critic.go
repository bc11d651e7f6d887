package learned

import (
	"errors"
	"math"
	"slices"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

var criticFit = regression{kind: models.CriticKind, width: 64, outputs: 2, passes: 40, rate: 4e-3, knee: 0.3}

// fineLoss is the size of loss, in time and in latency, below which the network's scale is linear. Above, it is
// logarithmic, so that training is spent on good settings and not on how bad the others are.
var fineLoss = [2]float64{0.03, 0.15}

// A Critic says what a congestion setting would lose in time and in latency, each as the logarithm of its ratio to the
// best possible. Its user names the inputs. It is not safe for concurrent use.
type Critic struct{ network *neural.Network }

// NewCritic returns the critic in a model, if that was trained on these inputs.
func NewCritic(model *models.File, inputs []string) (*Critic, error) {
	network, err := networkOf(model, models.CriticKind, inputs, criticFit.outputs)
	if err != nil {
		return nil, err
	}
	return &Critic{network}, nil
}

// Losses answers for any number of cases, whose inputs come one after another. After an error, the model should be set aside.
func (c *Critic) Losses(inputs []float64) (time, latency []float64, err error) {
	const largest = 8 // bounds an answer to inputs unlike any that were learned
	answers := c.network.Answer(inputs)
	if !neural.Finite(answers...) {
		return nil, nil, errors.New("the critic's model gave an answer that is not finite; train it again")
	}
	for pair := range slices.Chunk(answers, 2) {
		time, latency = append(time, fineLoss[0]*math.Expm1(min(pair[0], largest))), append(latency, fineLoss[1]*math.Expm1(min(pair[1], largest)))
	}
	return time, latency, nil
}

// FitCritic trains a model on samples, each of which has a value for every input and then its two losses, which are not negative.
func FitCritic(inputs []string, samples [][]float64, data string, seed uint64) (*models.File, error) {
	scaled := make([][]float64, len(samples))
	for i, sample := range samples {
		scaled[i] = slices.Clone(sample)
		for output, at := 0, len(inputs); output < len(fineLoss) && at < len(sample); output, at = output+1, at+1 {
			scaled[i][at] = math.Log1p(sample[at] / fineLoss[output])
		}
	}
	return criticFit.fit(inputs, scaled, data, seed)
}
