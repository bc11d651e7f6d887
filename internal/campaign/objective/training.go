package objective

import (
	"context"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/parallelize"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A trainingSpec is the best way to train a model, with the parameters set in a file of `parallelize`.
type trainingSpec struct {
	Place input.Place         `yaml:"-"`
	File  yamlfile.At[string] `yaml:"file"`
}

func (trainingSpec) ShorthandKey() string { return "file" }

func (s *trainingSpec) build(parameters space.Space) (Objective, error) {
	if !s.File.Given() {
		return Objective{}, s.Place.Errorf("the training problem has no `file`; name one")
	}
	path := s.File.Place.Resolve(s.File.Value)
	text, err := input.Read(path, s.File.Place, input.MaxDocumentBytes)
	if err != nil {
		return Objective{}, err
	}
	written, err := parallelize.Parse(path, text)
	if err != nil {
		return Objective{}, err
	}
	at := func(values space.Values) (*parallelize.Problem, error) {
		return parallelize.Parse(path, text, values.Edits("")...)
	}
	return Objective{
			Description: "the training problem with fingerprint " + fingerprintOf(written.Files),
			Metrics:     []string{"time_to_accuracy_s", "iteration_s", "cost", "cost_per_gpu"},
			Files:       written.Files,
			Measure: func(_ context.Context, request Request) (Result, error) {
				p, err := at(request.Values)
				if err != nil {
					return Result{}, err
				}
				best, err := p.Search()
				if err != nil {
					return Result{}, err
				}
				cost := p.Prices.Cost(p.Fabric)
				return Result{Metrics: map[string]float64{
					"time_to_accuracy_s": float64(best.Time()), "iteration_s": float64(best.Iteration), "cost": cost, "cost_per_gpu": cost / float64(p.Fabric.GPUs),
				}}, nil
			},
		}, tryProbes(parameters, func(values space.Values) error {
			_, err := at(values)
			return err
		})
}
