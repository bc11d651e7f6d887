package learned

import (
	"errors"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

// An Overload says how much load network functions add to a core by sharing it. Its user names the inputs. It is not safe for concurrent use.
type Overload struct{ network *neural.Network }

// NewOverload returns the test in a model, if that was trained on these inputs.
func NewOverload(model *models.File, inputs []string) (*Overload, error) {
	network, err := networkOf(model, models.OverloadKind, inputs, 1)
	if err != nil {
		return nil, err
	}
	return &Overload{network}, nil
}

// Added answers, in cores, for any number of cases whose inputs come one after another. The result lasts until the next call.
func (o *Overload) Added(inputs []float64) ([]float64, error) {
	added := o.network.Answer(inputs)
	if !neural.Finite(added...) {
		return nil, errors.New("the overload model gave an answer that is not finite; train it again")
	}
	return added, nil
}

// FitOverload trains a model on samples, each of which has a value for every input and then the added load.
func FitOverload(inputs []string, samples [][]float64, data string, seed uint64) (*models.File, error) {
	// Few samples, as measured ones are, get more passes.
	passes := max(100, 100_000/max(len(samples), 1))
	return regression{kind: models.OverloadKind, width: 16, outputs: 1, passes: passes, rate: 1e-2, knee: 0.02}.fit(inputs, samples, data, seed)
}
