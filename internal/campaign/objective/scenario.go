package objective

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/policyspec"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/twin"
)

const (
	// policyPrefix begins the keys that are the policy's, and not the scenario's.
	policyPrefix = "policy."
	// smallFlowBytes is the size below which a flow is a mouse.
	smallFlowBytes = 100_000
	maxRuns        = 1000
)

// A scenarioSpec is a scenario in the twin, with the parameters set in it.
type scenarioSpec struct {
	Place  input.Place         `yaml:"-"`
	File   yamlfile.At[string] `yaml:"file"`
	Engine yamlfile.At[string] `yaml:"engine"`
	Runs   yamlfile.At[int]    `yaml:"runs"`
	Policy yamlfile.At[string] `yaml:"policy"`
}

func (scenarioSpec) ShorthandKey() string { return "file" }

// A variable is a scenario that a trial's values edit.
type variable struct {
	*scenario.Scenario
	text        []byte
	fingerprint string // of its files' content
}

func loadVariable(file yamlfile.At[string], place input.Place) (v variable, err error) {
	if !file.Given() {
		return v, place.Errorf("the scenario has no `file`; name one")
	}
	path := file.Place.Resolve(file.Value)
	if v.text, err = input.Read(path, file.Place, input.MaxDocumentBytes); err != nil {
		return v, err
	}
	if v.Scenario, err = scenario.Parse(path, v.text); err != nil {
		return v, err
	}
	v.fingerprint = fingerprintOf(v.Files)
	return v, nil
}

func fingerprintOf(files []string) string {
	sum := sha256.New()
	for _, path := range files {
		content, _ := os.ReadFile(path) // it has just been read
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// at makes the edits, but for those under the given prefixes.
func (v variable) at(values space.Values, otherPrefixes ...string) (*scenario.Scenario, error) {
	return v.Edited(ownEdits(values, otherPrefixes...)...)
}

func ownEdits(values space.Values, otherPrefixes ...string) []yamlfile.Edit {
	return slices.DeleteFunc(values.Edits(""), func(edit yamlfile.Edit) bool {
		return slices.ContainsFunc(otherPrefixes, func(prefix string) bool { return strings.HasPrefix(strings.Join(edit.Path, "."), prefix) })
	})
}

// engineNamed defaults to the flow engine, since the twin's own choice could differ between trials.
func engineNamed(name yamlfile.At[string]) (twin.Engine, error) {
	for _, engine := range []twin.Engine{twin.Flow, twin.Fluid, twin.Packet} {
		if name.Or(twin.Flow.String()) == engine.String() {
			return engine, nil
		}
	}
	return 0, name.Place.Errorf("there is no engine %.40q; use flow, fluid or packet", name.Value)
}

func (s *scenarioSpec) build(parameters space.Space) (Objective, error) {
	v, err := loadVariable(s.File, s.Place)
	engine, engineErr := engineNamed(s.Engine)
	if err = cmp.Or(err, engineErr, s.check(v, parameters)); err != nil {
		return Objective{}, err
	}
	o := Objective{Description: fmt.Sprintf("the scenario with fingerprint %s, in the %v engine with runs: %d and policy: %q", v.fingerprint, engine, s.Runs.Value, s.Policy.Value), Files: v.Files}
	err = tryProbes(parameters, func(values space.Values) error {
		edited, err := v.at(values, policyPrefix)
		if err != nil {
			return err
		}
		if o.Metrics = metricNames(offline.Case(edited)); s.Policy.Given() {
			o.Metrics, _, err = policyMetrics(s.Policy, edited, values)
		}
		if err == nil && o.Metrics == nil {
			err = s.File.Place.Errorf("the scenario has no traffic; add `jobs`, `flows` or demands to it")
		}
		return err
	})
	o.Measure = func(ctx context.Context, request Request) (Result, error) {
		edited, err := v.at(request.Values, policyPrefix)
		if err != nil {
			return Result{}, err
		}
		options := twin.Options{Engine: engine, Seed: request.Seed, Runs: s.Runs.Value}
		if s.Policy.Given() {
			return measurePolicy(ctx, s.Policy, edited, request, options)
		}
		metrics, err := predict(offline.Case(edited), options)
		return Result{Metrics: metrics}, err
	}
	return o, err
}

func (s *scenarioSpec) check(v variable, parameters space.Space) error {
	if s.Runs.Value > maxRuns {
		return s.Runs.Place.Errorf("runs is %d; give at most %d", s.Runs.Value, maxRuns)
	}
	if given := cmp.Or(s.Engine.Place, s.Runs.Place); s.Policy.Value == te.Name && given != (input.Place{}) {
		return given.Errorf("a backtest plays demands once, and has no engine; remove `engine` and `runs`")
	}
	if s.Policy.Value == dcqcn.Name && s.Engine.Or(twin.Flow.String()) == twin.Flow.String() {
		return s.Policy.Place.Errorf("%s makes no difference in the flow engine; give the objective `engine: fluid` or `packet`", dcqcn.Name)
	}
	if s.Policy.Given() {
		return policyspec.CheckName(s.Policy.Value, s.Policy.Place)
	}
	for _, p := range parameters {
		for _, key := range p.Keys {
			if strings.HasPrefix(key, policyPrefix) {
				return p.Place.Errorf("%.60q is a policy's setting; name that policy in the objective, like {file: %s, policy: pinning}", key, s.File.Value)
			}
			if strings.HasPrefix(key, "roce.") && !strings.HasPrefix(key, "roce.packet") && !s.Engine.Given() && v.Scenario != nil {
				return p.Place.Errorf("%.60q makes no difference in the flow engine; give the objective `engine: fluid` or `packet`", key)
			}
		}
	}
	return nil
}

func metricNames(c twin.Case) (names []string) {
	if len(c.Jobs) > 0 {
		names = append(names, "slowdown", "worst_slowdown", "iteration_s")
	}
	if len(c.Flows) > 0 {
		names = append(names, "makespan_s", "mean_completion_s", "small_completion_s")
	}
	if names != nil {
		return append(names, "pfc_pauses", "mlu")
	}
	if len(c.Demands.Rows) > 0 {
		return []string{"mlu"}
	}
	return nil
}

// predict gives the metrics of metricNames, as far as there is such traffic.
func predict(c twin.Case, options twin.Options) (map[string]float64, error) {
	f, err := twin.Predict(c, options)
	switch {
	case err != nil:
		return nil, err
	case f.Deadlock != "":
		return nil, errors.New(f.Deadlock)
	case f.Undelivered > 0 || math.IsInf(float64(f.Makespan.Mean), 0) || slices.ContainsFunc(f.Jobs, func(job twin.JobForecast) bool { return job.CutOff }):
		return nil, errors.New("some of the traffic is cut off")
	}
	all := map[string]float64{"makespan_s": float64(f.Makespan.Mean), "mean_completion_s": float64(f.MeanCompletion), "pfc_pauses": f.Pauses, "mlu": f.PeakUtilization.Mean}
	for _, job := range f.Jobs {
		slowdown, jobs := float64(job.Iteration.Mean/job.Ideal), float64(len(f.Jobs))
		all["slowdown"], all["worst_slowdown"] = all["slowdown"]+slowdown/jobs, max(all["worst_slowdown"], slowdown)
		all["iteration_s"] += float64(job.Iteration.Mean) / jobs
	}
	small := 0.0
	for i, flow := range c.Flows {
		if flow.Size < smallFlowBytes {
			small++
			all["small_completion_s"] += (float64(f.Completion[i]) - all["small_completion_s"]) / small
		}
	}
	metrics := map[string]float64{}
	for _, name := range metricNames(c) {
		if value, has := all[name]; has { // with no small flows, a time of zero would pass for the best
			metrics[name] = value
		}
	}
	return metrics, nil
}
