package objective

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/policyspec"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/policy/trees"
	"github.com/autopilot/autopilot/twin"
)

// gapPrefix begins the keys that are dials, and not the scenario's.
const gapPrefix = "gap."

// A gapSpec is how far a policy is from the optimum, or one engine from another, on a scenario that the trials make harder.
type gapSpec struct {
	Place   input.Place           `yaml:"-"`
	File    yamlfile.At[string]   `yaml:"file"`
	Policy  yamlfile.At[string]   `yaml:"policy"`
	Engines []yamlfile.At[string] `yaml:"engines"`
	Runs    yamlfile.At[int]      `yaml:"runs"`
	dials   `yaml:",inline"`
}

// A contest is the two sides of a gap.
type contest interface {
	// metrics also checks that there is such a contest on the find.
	metrics(*find, space.Values) ([]string, error)
	measure(context.Context, *find, Request) (map[string]float64, error)
}

func (s *gapSpec) contest(parameters space.Space) (contest, error) {
	switch {
	case s.Policy.Given() == (s.Engines != nil):
		return nil, s.Place.Errorf("the gap needs either a `policy` or two `engines`; write it like {file: s.yaml, policy: pinning} or {file: s.yaml, engines: [flow, packet]}")
	case s.Runs.Value > maxRuns:
		return nil, s.Runs.Place.Errorf("runs is %d; give at most %d", s.Runs.Value, maxRuns)
	case s.Policy.Value == pinning.Name:
		return pinningContest{s}, nil
	case s.Policy.Value == trees.Name || s.Policy.Value == rewiring.Name:
		return nil, s.Policy.Place.Errorf("%s has no bound to be compared with; use `autopilot simulate --steered` on the scenario, or another policy", s.Policy.Value)
	case s.Policy.Value == dcqcn.Name:
		return nil, s.Policy.Place.Errorf("%s has no bound to be compared with; use `autopilot tune` on the scenario, or another policy", dcqcn.Name)
	case s.Policy.Given():
		return steeringContest{s}, policyspec.CheckName(s.Policy.Value, s.Policy.Place)
	case len(s.Engines) != 2 || s.Engines[0].Value == s.Engines[1].Value:
		return nil, s.Place.Errorf("`engines` does not name two different ones; give two of flow, fluid and packet")
	}
	for _, p := range parameters {
		for _, key := range p.Keys {
			if strings.HasPrefix(key, policyPrefix) {
				return nil, p.Place.Errorf("%.60q is a policy's setting, and the gap is between engines; remove it", key)
			}
		}
	}
	first, firstErr := engineNamed(s.Engines[0])
	second, secondErr := engineNamed(s.Engines[1])
	return engineContest{s, [2]twin.Engine{first, second}}, cmp.Or(firstErr, secondErr)
}

func (s *gapSpec) build(parameters space.Space) (Objective, error) {
	v, err := loadVariable(s.File, s.Place)
	c, contestErr := s.contest(parameters)
	if err = cmp.Or(err, contestErr); err != nil {
		return Objective{}, err
	}
	subject := s.Policy.Value
	if s.Engines != nil {
		subject = s.Engines[0].Value + " to " + s.Engines[1].Value
	}
	o := Objective{Description: fmt.Sprintf("the gap of %s on the scenario with fingerprint %s, with runs: %d%v", subject, v.fingerprint, s.Runs.Value, &s.dials), Files: v.Files}
	err = tryProbes(parameters, func(values space.Values) error {
		f, err := s.find(v, values)
		if err == nil {
			o.Metrics, err = c.metrics(f, values)
		}
		return err
	})
	o.Measure = func(ctx context.Context, request Request) (Result, error) {
		f, err := s.find(v, request.Values)
		if err != nil {
			return Result{}, err
		}
		metrics, err := c.measure(ctx, f, request)
		return Result{Metrics: metrics, Files: f.files}, err
	}
	return o, err
}

// An engineContest has two engines play the same traffic over the same paths.
type engineContest struct {
	*gapSpec
	engines [2]twin.Engine
}

// comparedTimes are the metrics of a scenario by which engines are compared.
func comparedTimes(f *find) (names []string) {
	for _, name := range metricNames(offline.Case(f.Scenario)) {
		if stem, isTime := strings.CutSuffix(name, "_s"); isTime {
			names = append(names, stem)
		}
	}
	return names
}

func (c engineContest) metrics(f *find, _ space.Values) ([]string, error) {
	names := []string{"gap"}
	for _, stem := range comparedTimes(f) {
		names = append(names, stem+"_gap", fmt.Sprintf("%v_%s_s", c.engines[0], stem), fmt.Sprintf("%v_%s_s", c.engines[1], stem))
	}
	if len(names) == 1 {
		return nil, c.File.Place.Errorf("the engines have nothing to play; give the scenario `jobs` or `flows`")
	}
	return names, nil
}

func (c engineContest) measure(_ context.Context, f *find, request Request) (map[string]float64, error) {
	var results [2]map[string]float64
	for i, engine := range c.engines {
		var err error
		if results[i], err = predict(offline.Case(f.Scenario), twin.Options{Engine: engine, Seed: request.Seed, Runs: max(c.Runs.Value, 1)}); err != nil {
			return nil, fmt.Errorf("in the %v engine, %w", engine, err)
		}
	}
	metrics := map[string]float64{"gap": 0}
	for _, stem := range comparedTimes(f) {
		first, second, gap := results[0][stem+"_s"], results[1][stem+"_s"], 0.0
		if min(first, second) > 0 { // there may be no small flows
			gap = max(first, second)/min(first, second) - 1
		}
		metrics[fmt.Sprintf("%v_%s_s", c.engines[0], stem)], metrics[fmt.Sprintf("%v_%s_s", c.engines[1], stem)] = first, second
		metrics[stem+"_gap"], metrics["gap"] = gap, max(metrics["gap"], gap)
	}
	return metrics, nil
}
