// Package objective is what a campaign measures. Each kind has a key in [Spec] and a file of its own.
package objective

import (
	"context"
	"math"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// A Request is one trial.
type Request struct {
	Values space.Values
	Seed   uint64 // the campaign's, so that trials differ only by their values
	Number int    // of the trial, for noise of its own
}

// A Result is what a trial measured. With an error, only Output counts.
type Result struct {
	Metrics map[string]float64 `json:"metrics,omitempty"`
	Output  string             `json:"output,omitempty"`
	// Files, by plain name, are kept in the campaign's folder.
	Files map[string][]byte `json:"files,omitempty"`
}

// An Objective is ready to be measured.
type Objective struct {
	// Description changes whenever the measurements could, but not with where files are.
	// Campaigns' folders hold it and are resumed only if it is the same to the letter, so its wording is a stored format.
	Description string
	// Metrics are those that every result has, with the default one first. It is nil if only a result can tell.
	Metrics []string
	// Files are all that it reads.
	Files []string
	// Alone means that two trials at once would disturb each other.
	Alone bool
	// Measure is safe for concurrent use. An error is a failed trial.
	Measure func(context.Context, Request) (Result, error)
}

// A Spec is an objective as it is written.
type Spec struct {
	Place  input.Place         `yaml:"-"`
	Metric yamlfile.At[string] `yaml:"metric"`

	Command   []string       `yaml:"command"`
	Scenario  *scenarioSpec  `yaml:"scenario"`
	Traffic   *trafficSpec   `yaml:"traffic"`
	FlowCache *flowCacheSpec `yaml:"flow_cache"`
	Gap       *gapSpec       `yaml:"gap"`
	Store     *storeSpec     `yaml:"store"`
	Placement *placementSpec `yaml:"placement"`
	Training  *trainingSpec  `yaml:"training"`
}

// Build checks the spec against the parameters, and measures nothing.
func (s *Spec) Build(parameters space.Space) (Objective, error) {
	var given []func(space.Space) (Objective, error)
	offer := func(isGiven bool, build func(space.Space) (Objective, error)) {
		if isGiven {
			given = append(given, build)
		}
	}
	offer(s.Command != nil, s.command)
	offer(s.Scenario != nil, s.Scenario.build)
	offer(s.Traffic != nil, s.Traffic.build)
	offer(s.FlowCache != nil, s.FlowCache.build)
	offer(s.Gap != nil, s.Gap.build)
	offer(s.Store != nil, s.Store.build)
	offer(s.Placement != nil, s.Placement.build)
	offer(s.Training != nil, s.Training.build)
	if len(given) != 1 {
		return Objective{}, s.Place.Errorf("the objective has %d kinds; give exactly one of command, scenario, traffic, flow_cache, placement, training, gap and store", len(given))
	}
	return given[0](parameters)
}

// probes are a few points of a space. An objective that can take none of them is written wrongly.
func probes(parameters space.Space) (all []space.Values) {
	const nudge = math.Pi * 1e-4 // off round numbers, which would hide a count that lacks `integer`
	for _, part := range []float64{0.5, 0, 1, 0.2, 0.8} {
		for _, slope := range []float64{0, 0.37} {
			point := make([]float64, len(parameters))
			for i := range point {
				own := part + slope*float64(i)
				for own > 1 {
					own--
				}
				if p := &parameters[i]; p.Choices == 0 && !p.Integer {
					own = nudge + (1-3*nudge)*own
				}
				point[i] = parameters[i].At(own)
			}
			all = append(all, parameters.Values(point))
		}
	}
	return all
}

// tryProbes gives the error of the first probe if they all have one.
func tryProbes(parameters space.Space, try func(space.Values) error) (first error) {
	for i, values := range probes(parameters) {
		if err := try(values); err == nil {
			return nil
		} else if i == 0 {
			first = err
		}
	}
	return first
}
