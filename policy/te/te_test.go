package te

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

func TestQuantizeKeepsTheSum(t *testing.T) {
	for _, c := range []struct {
		shares []float64
		want   []uint32
	}{
		{[]float64{1}, []uint32{64}},
		{[]float64{1. / 3, 1. / 3, 1. / 3}, []uint32{22, 21, 21}},
		{[]float64{0.995, 0.005}, []uint32{64, 0}},
	} {
		if got := quantize(c.shares, 64); !slices.Equal(got, c.want) {
			t.Errorf("%v became %v, want %v", c.shares, got, c.want)
		}
	}
}

func TestHedgeSplitsInProportionToCapacityAndSurvivesNoDemand(t *testing.T) {
	options := [][]routing.Spread{spreadsOf([][]fabric.LinkID{{0}, {1}})}
	testenv.Near(t, "the wide link's share", hedge(options, []fabric.BitRate{3e9, 1e9}, [][]fabric.BitRate{{2e9}})[0][0], 0.75, 0.02)
	testenv.Near(t, "an idle pair's share of its shortest path", hedge(options, []fabric.BitRate{3e9, 1e9}, [][]fabric.BitRate{{0}})[0][0], 1, 0.01)
}

// backtest decides each row from the earlier ones, and returns the mean peak utilisation over the rows from scoredFrom.
func backtest(t testing.TB, p policy.Policy, c twin.Case, from, scoredFrom, to int) (mean float64) {
	series := c.Demands
	for row := from + 1; row < to; row++ {
		c.Demands = fabric.Demands{Pairs: series.Pairs, Rows: series.Rows[from:row]}
		proposal, err := p.Propose(policy.Situation{Case: c, Rows: row - from, Writable: slices.Repeat([]bool{true}, len(c.Topology.Nodes))})
		if err != nil {
			t.Fatal(err)
		}
		c.Settings, c.Demands.Rows = c.Settings.With(proposal.Change), series.Rows[row:row+1]
		forecast, err := twin.Predict(c, twin.Options{})
		if err != nil || forecast.Undelivered > 0 {
			t.Fatalf("row %d: %v, with %v undelivered", row, err, forecast.Undelivered)
		}
		if row >= scoredFrom {
			mean += forecast.PeakUtilization.Mean / float64(to-scoredFrom)
		}
	}
	return mean
}

func withoutLearning(seed uint64) policy.Policy {
	o := newOutlook(seed)
	o.methods = o.methods[:len(o.methods)-1]
	return &trafficEngineering{outlook: o}
}

func TestTheLearnedForecastIsUsedOnlyWhereItIsBetter(t *testing.T) {
	forecast := func(demand func(row int) fabric.BitRate) (string, fabric.BitRate) {
		o, history := newOutlook(1), fabric.Demands{Pairs: []fabric.Pair{{Src: 0, Dst: 1}}}
		for row := range 120 {
			history.Rows = append(history.Rows, []fabric.BitRate{demand(row)})
			if err := o.learn(history, row+1); err != nil {
				t.Fatal(err)
			}
		}
		fitted, _ := o.scenarios()
		return o.method(), fitted[0][0]
	}
	// No moving average can follow a demand that takes turns at being high and low.
	method, next := forecast(func(row int) fabric.BitRate { return []fabric.BitRate{8e8, 2e8}[row%2] })
	if testenv.Near(t, "the forecast", next, 8e8, 0.1); method != "the learned forecast" {
		t.Errorf("an alternating demand is forecast by %s", method)
	}
	method, next = forecast(func(int) fabric.BitRate { return 5e8 })
	if testenv.Near(t, "the forecast", next, 5e8, 1e-9); method == "the learned forecast" {
		t.Errorf("a constant demand is forecast by %s", method)
	}
}

// BenchmarkLearnedForecast compares the policy with and without its learned forecaster on Abilene's
// last quarter, in five stretches with a seed each. It reports the mean ratio and its 95% interval.
func BenchmarkLearnedForecast(b *testing.B) {
	folder := testenv.Shared(b, "public/te/series/abilene")
	s := testenv.Scenario(b, fmt.Sprintf("topology: {file: %q}\ndemands_file: %q", folder+"/topology.csv", folder+"/demands.csv.gz"))
	c := twin.Case{Topology: s.Topology, Demands: s.Demands}
	for b.Loop() {
		var ratios []float64
		for stretch := range 5 {
			first, seed := 3024+200*stretch, uint64(stretch)
			ratios = append(ratios, backtest(b, New(seed), c, first-200, first, first+200)/backtest(b, withoutLearning(seed), c, first-200, first, first+200))
		}
		const student95 = 2.776 // for four degrees of freedom
		mean, deviation := stat.MeanStdDev(ratios, nil)
		b.ReportMetric(mean, "learned/unlearned")
		b.ReportMetric(student95*deviation/math.Sqrt(5), "±95%")
	}
}
