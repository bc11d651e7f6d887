package learned

import (
	"errors"

	"github.com/autopilot/autopilot/internal/neural"
	"github.com/autopilot/autopilot/models"
)

var shortlistFit = regression{kind: models.ShortlistKind, width: 16, outputs: 1, passes: 80, rate: 5e-3, knee: 0.05}

// maxShortlistScore bounds an answer to inputs unlike any that were learned.
const maxShortlistScore = 3

// A Shortlist scores the states of a search, so that only the most promising need go to the twin. The search
// names the inputs. It is not safe for concurrent use.
type Shortlist struct{ network *neural.Network }

// NewShortlist returns the scorer in a model, if that was trained on these inputs.
func NewShortlist(model *models.File, inputs []string) (*Shortlist, error) {
	network, err := networkOf(model, models.ShortlistKind, inputs, 1)
	if err != nil {
		return nil, err
	}
	return &Shortlist{network}, nil
}

// Score answers for one value of each input. After an error, the model should be set aside.
func (s *Shortlist) Score(inputs []float64) (float64, error) {
	score := s.network.Answer(inputs)[0]
	if !neural.Finite(score) {
		return 0, errors.New("the shortlist's model gave an answer that is not finite; train it again")
	}
	return min(max(score, -maxShortlistScore), maxShortlistScore), nil
}

// FitShortlist trains a model on samples, each of which has a value for every input and then its score.
func FitShortlist(inputs []string, samples [][]float64, data string, seed uint64) (*models.File, error) {
	return shortlistFit.fit(inputs, samples, data, seed)
}
