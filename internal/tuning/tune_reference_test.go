package tuning

import (
	"slices"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/twin"
)

// BenchmarkSweep tunes an incast with mice from the reference sweep's first row, with a seed for each iteration. It measures
// each result on eight fresh seeds. The product is relative to that of the sweep's best row.
func BenchmarkSweep(b *testing.B) {
	s, err := scenario.Load(testenv.Shared(b, "reference/dcqcn/sweep_00.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	const bestRow, incastBound = 7947 * 14.0, 7400e-6
	for _, c := range []struct {
		name    string
		options Options
	}{
		{"product", Options{Evaluations: 60}},
		{"bounded", Options{Evaluations: 60, Goal: LeastLatency, MaxTime: incastBound}},
		{"bounded in 20", Options{Evaluations: 20, Goal: LeastLatency, MaxTime: incastBound}},
		{"bounded in 20, unscreened", Options{Evaluations: 20, Screenings: -1, Goal: LeastLatency, MaxTime: incastBound}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var incasts, mice, products []float64
			for c.options.Seed = 1; b.Loop(); c.options.Seed++ {
				sweep := twin.Case{Topology: s.Topology, RoCE: s.RoCE, Flows: s.Flows}
				tuning, err := Tune(b.Context(), sweep, c.options)
				if err != nil || tuning.Evaluations > c.options.Evaluations {
					b.Fatalf("%d evaluations, %v", tuning.Evaluations, err)
				}
				sweep.RoCE = tuning.After.RoCE
				f, err := twin.Predict(sweep, twin.Options{Engine: twin.Packet, Seed: 1e6 + c.options.Seed, Runs: 8})
				if err != nil {
					b.Fatal(err)
				}
				p := PerformanceOf(sweep, f)
				incast, mouse := microseconds(p.Time), microseconds(p.Latency)
				incasts, mice, products = append(incasts, incast), append(mice, mouse), append(products, incast*mouse/bestRow)
			}
			b.Logf("incast %.0f us, mice %.2f us, product %.3f", incasts, mice, products)
			b.ReportMetric(slices.Max(incasts), "worst-incast-us")
			b.ReportMetric(slices.Max(mice), "worst-mice-us")
			b.ReportMetric(slices.Max(products), "worst-product")
		})
	}
}

func microseconds(s fabric.Seconds) float64 { return 1e6 * float64(s) }
