package objective

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/kvcache"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/transit"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/twin"
)

// A storeSpec is the one key-value store of a scenario under one design, with the parameters set in the scenario.
type storeSpec struct {
	Place  input.Place         `yaml:"-"`
	File   yamlfile.At[string] `yaml:"file"`
	Design yamlfile.At[string] `yaml:"design"`
}

func (storeSpec) ShorthandKey() string { return "file" }

func (s *storeSpec) build(parameters space.Space) (Objective, error) {
	v, err := loadVariable(s.File, s.Place)
	if err != nil {
		return Objective{}, err
	}
	design := kvcache.Design(s.Design.Or(string(kvcache.NetCache)))
	if !slices.Contains(kvcache.Designs(), design) {
		return Objective{}, s.Design.Place.Errorf("there is no design %.40q; use one of %v", design, kvcache.Designs())
	}
	at := func(values space.Values) (*scenario.Scenario, error) {
		edited, err := v.at(values)
		if err == nil && len(edited.Stores) != 1 {
			err = s.File.Place.Errorf("the scenario has %d stores; give it exactly one", len(edited.Stores))
		}
		return edited, err
	}
	return Objective{
			Description: fmt.Sprintf("the store of the scenario with fingerprint %s, under %s", v.fingerprint, design),
			Metrics:     []string{"queries_per_s", "worst_per_s", "hits", "items", "updates_per_s"},
			Files:       v.Files,
			Measure: func(_ context.Context, request Request) (Result, error) {
				edited, err := at(request.Values)
				if err != nil {
					return Result{}, err
				}
				return measureStore(edited, design, request.Seed)
			},
		}, tryProbes(parameters, func(values space.Values) error {
			_, err := at(values)
			return err
		})
}

func measureStore(s *scenario.Scenario, design kvcache.Design, seed uint64) (Result, error) {
	forecast, err := twin.Predict(offline.Case(s), twin.Options{Engine: twin.Flow, Seed: seed})
	if err != nil {
		return Result{}, err
	}
	network, study := transit.New(s.Topology, s.Capacity, s.Settings, forecast.Load), kvcache.NewStudy(&s.Stores[0], seed)
	r := study.Evaluate(network, design, study.Deployed(network, design), kvcache.Sketched, 0)
	switch {
	case r.Fallback != "":
		return Result{}, errors.New(r.Fallback)
	case r.QueriesPerSecond == 0:
		return Result{}, errors.New(r.Bottleneck)
	}
	return Result{Metrics: map[string]float64{
		"queries_per_s": r.QueriesPerSecond, "worst_per_s": r.WorstPerSecond, "hits": r.Hits, "items": float64(r.Items), "updates_per_s": r.UpdatesPerSecond,
	}}, nil
}
