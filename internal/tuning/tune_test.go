package tuning

import (
	"errors"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/twin"
)

func incast(t *testing.T, more string) twin.Case {
	s := testenv.Scenario(t, `
topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 4, host_rate: 100G, uplink_rate: 400G}}
flows: [{src: h2, dst: h1, size: 2MB}, {src: h3, dst: h1, size: 2MB}, {src: h5, dst: h1, size: 2MB}, {src: h6, dst: h1, size: 2MB}]
background: {load: 3%, size: 4kB, duration: 600us, hosts: [h1, h4]}
`+more)
	return twin.Case{Topology: s.Topology, RoCE: s.RoCE, Flows: s.Flows}
}

func TestTuningHoldsUpOnOtherSeedsAndKeepsItsBudget(t *testing.T) {
	c := incast(t, "")
	tuning, err := Tune(t.Context(), c, Options{Evaluations: 20, Screenings: 40, MaxTime: 800e-6, MaxPauses: new(0.0)})
	if err != nil || !tuning.Met || tuning.Evaluations > 20 || tuning.Goal != LeastProduct {
		t.Fatalf("%d evaluations gave %+v, %v", tuning.Evaluations, tuning.After, err)
	}
	c.RoCE = tuning.After.RoCE
	f, err := twin.Predict(c, twin.Options{Engine: twin.Packet, Seed: 99, Runs: 4})
	if p := PerformanceOf(c, f); err != nil || p.Time > 820e-6 || p.Pauses > 0 || p.Cost(LeastProduct) > 0.75*tuning.Before.Cost(LeastProduct) {
		t.Errorf("on other seeds it is %+v, after %+v; %v", p, tuning.Before.Performance, err)
	}
	if ecn := c.RoCE.ECN; len(ecn) != 2 || ecn[1].PortRate != 400e9 || ecn[1].Kmax != 4*ecn[0].Kmax {
		t.Errorf("the thresholds are %v", ecn)
	}
}

func TestOnlyWhatTheDevicesHoldIsTried(t *testing.T) {
	coarse := fabric.Bounds{Min: 50_000, Max: 400_000, Step: 50_000}
	tuning, err := Tune(t.Context(), incast(t, ""), Options{Evaluations: 8, Screenings: 20, Knobs: congestion.Limits{fabric.ECNMinBytes: coarse, fabric.ECNMaxBytes: coarse}})
	if err != nil || len(tuning.Trials) != 24 {
		t.Fatal(len(tuning.Trials), err)
	}
	usual := fabric.DefaultRoCE()
	for _, trial := range tuning.Trials {
		for _, e := range trial.RoCE.ECN {
			if !coarse.Holds(uint64(e.Kmin)) || !coarse.Holds(uint64(e.Kmax)) || e.Kmin > e.Kmax || e.Pmax != usual.ECN[0].Pmax || *trial.RoCE.DCQCN != *usual.DCQCN {
				t.Fatalf("it tried %v with %v", e, trial.RoCE.DCQCN)
			}
		}
	}
}

func TestBoundsThatCannotBeKeptAndFabricsThatCannotBeTuned(t *testing.T) {
	if tuning, err := Tune(t.Context(), incast(t, ""), Options{Evaluations: 4, Screenings: -1, MaxTime: 100e-6}); err != nil || tuning.Met {
		t.Errorf("8 MB crossed 100 Gbps in 100 us: %+v, %v", tuning.After, err)
	}
	if _, err := Tune(t.Context(), incast(t, "roce: {congestion_control: {none: {}}}"), Options{}); !errors.Is(err, ErrNothingToTune) {
		t.Errorf("without DCQCN: %v", err)
	}
}

func TestAShortenedCaseIsAsFullAndTakesLess(t *testing.T) {
	c := incast(t, "")
	whole, _ := twin.Predict(c, twin.Options{})
	short, _ := twin.Predict(shortened(c, 4), twin.Options{})
	testenv.Near(t, "the makespan", 4*short.Makespan.Mean, whole.Makespan.Mean, 0.05)
	testenv.Near(t, "the mice", 4*float64(countMice(shortened(c, 4).Flows)), float64(countMice(c.Flows)), 0.05)
}
