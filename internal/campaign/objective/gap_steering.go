package objective

import (
	"context"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/internal/backtest"
	"github.com/autopilot/autopilot/internal/campaign/space"
)

// A steeringContest sets traffic engineering beside each row's optimum, and beside rivals that know no more than it does.
type steeringContest struct{ *gapSpec }

func (c steeringContest) metrics(f *find, values space.Values) ([]string, error) {
	if c.Runs.Given() {
		return nil, c.Runs.Place.Errorf("demands are played once; remove `runs`")
	}
	_, _, err := policyMetrics(c.Policy, f.Scenario, values)
	return []string{"gap", "sure_gap", "ecmp_gap", "p99_gap", "mlu", "lower_bound"}, err
}

func (c steeringContest) measure(ctx context.Context, f *find, request Request) (map[string]float64, error) {
	_, t, err := policyMetrics(c.Policy, f.Scenario, request.Values)
	if err != nil {
		return nil, err
	}
	results, err := backtest.Run(ctx, t.setup(f.Scenario, request.Seed), []string{backtest.Learned, backtest.Optimum, backtest.ECMP, backtest.Previous})
	if err != nil {
		return nil, err
	}
	ours, optimum := results[0], results[1].Peaks
	mean, high := ours.Ratios(optimum)
	ecmp, _ := results[2].Ratios(optimum)
	previous, _ := results[3].Ratios(optimum)
	return map[string]float64{
		"gap": mean - 1, "sure_gap": mean/min(ecmp, previous) - 1, "ecmp_gap": mean/ecmp - 1, "p99_gap": high - 1,
		"mlu": stat.Mean(ours.Peaks, nil), "lower_bound": stat.Mean(optimum, nil),
	}, nil
}
