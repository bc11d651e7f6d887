// Package policyspec is the settings of the policies, as configurations and campaigns write them.
package policyspec

import (
	"cmp"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/policy/trees"
)

// Names are all the policies', in the order in which they are asked.
var Names = []string{pinning.Name, te.Name, dcqcn.Name, trees.Name, rewiring.Name}

// Defaults are those that run if a configuration names none. Tuning congestion control, aggregation and circuits have to be asked for.
var Defaults = Names[:2]

// ModelKinds gives the kind of model that each policy uses, if it uses one.
var ModelKinds = map[string]string{pinning.Name: models.ShortlistKind, te.Name: models.ForecasterKind, dcqcn.Name: models.CriticKind}

// A Spec is one policy's keys as they are written.
type Spec struct {
	Learn yamlfile.At[bool] `yaml:"learn,omitempty"`

	Balancing yamlfile.At[float64] `yaml:"balancing_effort,omitempty"`
	Favouring yamlfile.At[float64] `yaml:"favouring_effort,omitempty"`
	Judging   yamlfile.At[float64] `yaml:"judging_effort,omitempty"`

	Lever    yamlfile.At[te.Lever] `yaml:"lever,omitempty"`
	MaxEdits yamlfile.At[int]      `yaml:"max_edits,omitempty"`
	Paths    yamlfile.At[int]      `yaml:"paths,omitempty"`
	Caution  yamlfile.At[float64]  `yaml:"caution,omitempty"`
	Failures yamlfile.At[bool]     `yaml:"failures,omitempty"`

	LatencyWeight yamlfile.At[float64]        `yaml:"latency_weight,omitempty"`
	Buffer        yamlfile.At[fabric.Bytes]   `yaml:"buffer,omitempty"`
	Experiments   yamlfile.At[int]            `yaml:"experiments,omitempty"`
	MaxStep       yamlfile.At[float64]        `yaml:"max_step,omitempty"`
	MaxLoss       yamlfile.At[float64]        `yaml:"max_loss,omitempty"`
	HarmBudget    yamlfile.At[fabric.Seconds] `yaml:"harm_budget,omitempty"`

	SearchEffort yamlfile.At[float64] `yaml:"search_effort,omitempty"`
	Roots        yamlfile.At[int]     `yaml:"roots,omitempty"`

	Horizon yamlfile.At[fabric.Seconds] `yaml:"horizon,omitempty"`
	Rollout yamlfile.At[fabric.Seconds] `yaml:"rollout,omitempty"`
}

// Settings are one policy's. The zero value is the defaults.
type Settings struct {
	Unlearned bool
	Effort    pinning.Effort

	Lever           te.Lever
	MaxEdits, Paths int
	Caution         float64
	Failures        bool

	LatencyWeight    float64
	HasLatencyWeight bool
	Buffer           fabric.Bytes
	Experiments      int
	MaxStep, MaxLoss float64
	HarmBudget       fabric.Seconds

	SearchEffort float64
	Roots        int

	Horizon, Rollout fabric.Seconds
}

// CheckName refuses what is no policy's name.
func CheckName(name string, place input.Place) error {
	if !slices.Contains(Names, name) {
		return place.Errorf("there is no policy %.40q; did you mean %q?", name, input.Nearest(name, Names))
	}
	return nil
}

func set[T ~int | ~int64 | ~float64](into *T, given yamlfile.At[T], key string, least, most T) error {
	if *into = given.Or(*into); given.Given() && (given.Value < least || given.Value > most) {
		return given.Place.Errorf("%s is %v; give %v to %v", key, given.Value, least, most)
	}
	return nil
}

// Over lays the spec of the named policy over some settings.
func (s *Spec) Over(settings Settings, name string) (Settings, error) {
	keysOf := map[string]input.Place{
		pinning.Name:  cmp.Or(s.Balancing.Place, s.Favouring.Place, s.Judging.Place),
		te.Name:       cmp.Or(s.Lever.Place, s.MaxEdits.Place, s.Paths.Place, s.Caution.Place, s.Failures.Place),
		dcqcn.Name:    cmp.Or(s.LatencyWeight.Place, s.Buffer.Place, s.Experiments.Place, s.MaxStep.Place, s.MaxLoss.Place, s.HarmBudget.Place),
		trees.Name:    cmp.Or(s.SearchEffort.Place, s.Roots.Place),
		rewiring.Name: cmp.Or(s.Horizon.Place, s.Rollout.Place),
	}
	for _, other := range Names {
		if other != name && keysOf[other] != (input.Place{}) {
			return settings, keysOf[other].Errorf("this key applies to %s; remove it from %s", other, name)
		}
	}
	if !slices.Contains([]te.Lever{te.Tunnels, te.Weights, te.Metrics}, s.Lever.Or(te.Tunnels)) {
		return settings, s.Lever.Place.Errorf("there is no lever %.40q; use tunnels, weights or metrics, or leave it out for the first of those that the switches have", s.Lever.Value)
	}
	settings.Unlearned, settings.Lever, settings.Failures = !s.Learn.Or(!settings.Unlearned), s.Lever.Or(settings.Lever), s.Failures.Or(settings.Failures)
	err := cmp.Or(
		set(&settings.Effort.Balancing, s.Balancing, "balancing_effort", 0.001, 100),
		set(&settings.Effort.Favouring, s.Favouring, "favouring_effort", 0.001, 100),
		set(&settings.Effort.Judging, s.Judging, "judging_effort", 0.001, 100),
		set(&settings.MaxEdits, s.MaxEdits, "max_edits", 1, 1_000_000),
		set(&settings.Paths, s.Paths, "paths", 1, 16),
		set(&settings.Caution, s.Caution, "caution", 1, 16),
		set(&settings.LatencyWeight, s.LatencyWeight, "latency_weight", 0, 2),
		set(&settings.Buffer, s.Buffer, "buffer", 100e3, 100e9),
		set(&settings.Experiments, s.Experiments, "experiments", 0, 200),
		set(&settings.MaxStep, s.MaxStep, "max_step", 0.01, 1),
		set(&settings.MaxLoss, s.MaxLoss, "max_loss", 0.005, 1),
		set(&settings.HarmBudget, s.HarmBudget, "harm_budget", 0.001, 86400),
		set(&settings.SearchEffort, s.SearchEffort, "search_effort", 0.001, 100),
		set(&settings.Roots, s.Roots, "roots", 1, 256),
		set(&settings.Horizon, s.Horizon, "horizon", 0.001, 30*86400),
		set(&settings.Rollout, s.Rollout, "rollout", 0.001, 86400))
	if settings.HasLatencyWeight = settings.HasLatencyWeight || s.LatencyWeight.Given(); s.Experiments.Given() && settings.Experiments == 0 {
		settings.Experiments = -1
	}
	return settings, err
}

// A File holds one policy's settings, such as a campaign has found.
type File struct {
	Place   input.Place         `yaml:"-"`
	Version yamlfile.At[int]    `yaml:"version"`
	Policy  yamlfile.At[string] `yaml:"policy"`
	Spec    `yaml:",inline"`
}

// Parse reads the text of a File for the named policy, after some edits.
func Parse(path string, text []byte, name string, edits ...yamlfile.Edit) (Settings, error) {
	file := File{Place: input.Place{File: path, Line: 1}}
	if err := yamlfile.Decode(path, text, &file, edits...); err != nil {
		return Settings{}, err
	}
	if err := yamlfile.CheckVersion(file.Version, file.Place, "policy's settings file"); err != nil {
		return Settings{}, err
	}
	if file.Policy.Value != name {
		return Settings{}, cmp.Or(file.Policy.Place, file.Place).Errorf("these are settings of %.40q, not of %s; name this file under that policy", file.Policy.Value, name)
	}
	return file.Over(Settings{}, name)
}

// Problems is [yamlfile.Problems] for a File of any policy.
func Problems(path string, text []byte) (problems []error, complete bool) {
	return yamlfile.Problems[File](path, text, []string{"version", "policy"}, func(edits ...yamlfile.Edit) error {
		file := File{Place: input.Place{File: path, Line: 1}}
		err := yamlfile.Decode(path, text, &file, edits...)
		if err = cmp.Or(err, CheckName(file.Policy.Value, cmp.Or(file.Policy.Place, file.Place))); err == nil {
			_, err = Parse(path, text, file.Policy.Value, edits...)
		}
		return err
	})
}

// Schema is the JSON Schema of a File of any policy.
func Schema() []byte { return yamlfile.Schema[File]("Settings of one of autopilot's policies") }

// TE gives the options of traffic engineering.
func (s Settings) TE(seed uint64, model *models.File, onTrouble func(error)) te.Options {
	return te.Options{
		Seed: seed, Model: model, OnTrouble: onTrouble, Lever: s.Lever, MaxEdits: s.MaxEdits, PathsPerPair: s.Paths, Caution: s.Caution, Failures: s.Failures,
	}
}

// Build returns the named policy. The model and onTrouble may be nil.
func (s Settings) Build(name string, seed uint64, model *models.File, onTrouble func(error)) policy.Policy {
	if name == pinning.Name {
		return pinning.New(pinning.Options{Seed: seed, Model: model, OnTrouble: onTrouble, Effort: s.Effort})
	}
	if name == trees.Name {
		return trees.New(trees.Options{Seed: seed, Effort: s.SearchEffort, Roots: s.Roots})
	}
	if name == rewiring.Name {
		return rewiring.New(rewiring.Options{Seed: seed, Horizon: s.Horizon, Rollout: s.Rollout})
	}
	if name == dcqcn.Name {
		return dcqcn.New(dcqcn.Options{
			Seed: seed, Model: model, OnTrouble: onTrouble, Buffer: s.Buffer, Experiments: s.Experiments, MaxStep: s.MaxStep, MaxLoss: s.MaxLoss, HarmBudget: s.HarmBudget,
		})
	}
	return te.New(s.TE(seed, model, onTrouble))
}
