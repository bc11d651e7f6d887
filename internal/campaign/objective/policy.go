package objective

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/backtest"
	"github.com/autopilot/autopilot/internal/campaign/space"
	"github.com/autopilot/autopilot/internal/offline"
	"github.com/autopilot/autopilot/internal/policyspec"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/policy/trees"
	"github.com/autopilot/autopilot/twin"
)

// SettingsFile is the name of a result's file that a daemon can load.
const SettingsFile = "policy.yaml"

// A tuned policy is one with a trial's settings.
type tuned struct {
	policyspec.Settings
	model *models.File
	text  []byte // of the SettingsFile
}

// policyMetrics also checks that the policy can steer the scenario with these values.
func policyMetrics(name yamlfile.At[string], s *scenario.Scenario, values space.Values) (metrics []string, t tuned, err error) {
	t.text = fmt.Appendf(nil, "version: 1\npolicy: %s\n", name.Value)
	edits := values.Edits(policyPrefix)
	if t.Settings, err = policyspec.Parse(name.Place.File, t.text, name.Value, edits...); err != nil {
		return nil, t, err
	}
	for _, edit := range edits {
		t.text = fmt.Appendf(t.text, "%s: %s\n", strings.Join(edit.Path, "."), edit.Value)
	}
	if !t.Unlearned {
		t.model = models.Default(policyspec.ModelKinds[name.Value])
	}
	switch {
	case name.Value == te.Name && (len(s.Demands.Rows) < 2 || s.StatePlace.File != ""):
		return nil, t, name.Place.Errorf("%s is scored on a series of demands over the intact fabric; give the scenario a `demands_file` of two rows or more, and nothing `down`", te.Name)
	case name.Value == te.Name:
		return []string{"mlu", "mean_ratio", "p99_ratio", "edits", "plan_s"}, t, nil
	case len(s.Jobs) == 0:
		return nil, t, name.Place.Errorf("%s has nothing to do; give the scenario `jobs`", name.Value)
	case name.Value == rewiring.Name:
		return nil, t, name.Place.Errorf("%s has no settings that a scenario could score; use `autopilot simulate --steered`, or another policy", name.Value)
	case name.Value == trees.Name && !s.Topology.HasAggregators():
		return nil, t, name.Place.Errorf("%s has nothing to do; give the scenario's topology `aggregators`", name.Value)
	case name.Value == dcqcn.Name && (t.model == nil || t.Experiments != 0 || t.MaxStep+t.MaxLoss+float64(t.HarmBudget+fabric.Seconds(t.Buffer)) != 0):
		return nil, t, name.Place.Errorf("%s is scored by the critic's advice alone; vary only `policy.latency_weight`, and the scenario", name.Value)
	case name.Value == dcqcn.Name:
		return metricNames(offline.Case(s)), t, nil
	}
	return append(metricNames(offline.Case(s)), "edits", "plan_s"), t, nil
}

func measurePolicy(ctx context.Context, name yamlfile.At[string], s *scenario.Scenario, request Request, options twin.Options) (Result, error) {
	_, t, err := policyMetrics(name, s, request.Values)
	result := Result{Files: map[string][]byte{SettingsFile: t.text}}
	switch {
	case err != nil:
	case name.Value == te.Name:
		result.Metrics, err = t.backtest(ctx, s, request.Seed)
	case name.Value == dcqcn.Name:
		result.Metrics, err = t.advise(offline.Case(s), options)
	default:
		result.Metrics, err = t.steer(name.Value, offline.Case(s), options)
	}
	return result, err
}

// steer makes the policy's first proposal.
func (t tuned) steer(name string, c twin.Case, options twin.Options) (map[string]float64, error) {
	began := time.Now()
	proposal, err := t.Build(name, options.Seed, t.model, nil).Propose(offline.Situation(c))
	if err != nil {
		return nil, err
	}
	took := time.Since(began)
	c.Settings, options.UnknownPhases, options.Seed = c.Settings.With(proposal.Change), true, options.Seed+1 // not on the runs that it chose by
	metrics, err := predict(c, options)
	if err == nil {
		metrics["edits"], metrics["plan_s"] = float64(proposal.Change.Len()), took.Seconds()
	}
	return metrics, err
}

// advise shows the critic the counters of the scenario's own settings.
func (t tuned) advise(c twin.Case, options twin.Options) (map[string]float64, error) {
	seen, err := twin.Predict(c, options)
	if err != nil {
		return nil, err
	}
	weight := &t.LatencyWeight
	if !t.HasLatencyWeight {
		weight = nil
	}
	if c.RoCE, err = dcqcn.Advise(t.model, c, seen, weight); err != nil {
		return nil, err
	}
	options.Seed++
	return predict(c, options)
}

// setup is for a backtest that scores the second half of the series.
func (t tuned) setup(s *scenario.Scenario, seed uint64) backtest.Setup {
	setup := backtest.Setup{Topology: s.Topology, Demands: s.Demands, TrainRows: len(s.Demands.Rows) / 2, Policy: t.TE(seed, t.model, nil), OwnPaths: true}
	finder := routing.NewPathFinder(s.Topology, s.Topology.Capacities(), fabric.Settings{})
	for _, pair := range s.Demands.Pairs {
		setup.Paths = append(setup.Paths, finder.Shortest(pair, cmp.Or(t.Paths, te.DefaultPathsPerPair)))
	}
	return setup
}

func (t tuned) backtest(ctx context.Context, s *scenario.Scenario, seed uint64) (map[string]float64, error) {
	setup, began := t.setup(s, seed), time.Now()
	results, err := backtest.Run(ctx, setup, []string{backtest.Learned})
	took := time.Since(began)
	optimum, optimumErr := backtest.Run(ctx, setup, []string{backtest.Optimum})
	if err = cmp.Or(err, optimumErr); err != nil {
		return nil, err
	}
	r := results[0]
	mean, high := r.Ratios(optimum[0].Peaks)
	return map[string]float64{
		"mlu": stat.Mean(r.Peaks, nil), "mean_ratio": mean, "p99_ratio": high, "edits": r.Edits, "plan_s": took.Seconds() / float64(len(r.Peaks)),
	}, nil
}
