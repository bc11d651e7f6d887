// Package carriertest holds what the tests of every [engine.Carrier] share: a way to
// run a scenario's flows, and the comparison with the ns-3 reference results.
package carriertest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
)

// New makes the carrier under test.
type New func(engine.Setup) engine.Carrier

// A Reference is a scenario with the means of eight ns-3 runs.
type Reference struct {
	Name       string             `json:"-"`
	Scenario   *scenario.Scenario `json:"-"`
	CPUS       float64            `json:"cpu_s"`
	MakespanUS float64            `json:"makespan_us"`
	MeanFCTUS  float64            `json:"mean_fct_us"`
	FCTUS      []float64          `json:"fct_us"`
	Pauses     float64            `json:"pfc_pauses"`
}

// References loads all the cases, in order of name.
func References(t testing.TB) []Reference {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "reference/dcqcn"), "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no reference cases: %v", err)
	}
	references := make([]Reference, len(paths))
	for i, path := range paths {
		r, stem := &references[i], strings.TrimSuffix(path, ".yaml")
		text, err := os.ReadFile(stem + ".expected.json")
		if err == nil {
			err = json.Unmarshal(text, r)
		}
		if r.Name = filepath.Base(stem); err == nil {
			r.Scenario, err = scenario.Load(path)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return references
}

// A Run is a scenario's flows, ready to be sent.
type Run struct {
	Setup    engine.Setup
	Messages []engine.Message
	Starts   []fabric.Seconds
	order    []int32 // by start
}

// Prepare routes a scenario's flows.
func Prepare(s *scenario.Scenario) *Run {
	r := &Run{Setup: engine.Setup{Topology: s.Topology, Capacity: s.Topology.Capacities(), RoCE: *cmp.Or(s.RoCE, new(fabric.DefaultRoCE()))}}
	table := routing.New(s.Topology, r.Setup.Capacity, fabric.Settings{})
	for i, flow := range s.Flows {
		path := flow.Path
		if path == nil {
			path, _ = table.Hashed(nil, flow.Src, flow.Dst, uint64(i)) // a scenario's flows all have a path
		}
		r.Messages = append(r.Messages, engine.Message{Bytes: flow.Size, Paths: []fabric.Path{{Links: path, Weight: 1}}})
		r.Starts, r.order = append(r.Starts, flow.Start), append(r.order, int32(i))
	}
	slices.SortStableFunc(r.order, func(a, b int32) int { return cmp.Compare(r.Starts[a], r.Starts[b]) })
	return r
}

// A Result is what one run gave. A flow that never finished has an infinite time.
type Result struct {
	FCTUS                         []float64
	MakespanUS, MeanFCTUS, Pauses float64
	Carrier                       engine.Carrier
}

// Play sends every flow at its time and runs until all have finished or none can.
func (r *Run) Play(newCarrier New, seed uint64) Result {
	setup := r.Setup
	setup.Seed = seed
	result := Result{Carrier: newCarrier(setup), FCTUS: slices.Repeat([]float64{float64(engine.Never)}, len(r.Messages))}
	runTo := func(until fabric.Seconds) {
		for now := fabric.Seconds(-1); now < until; {
			var finished []int32
			now, finished = result.Carrier.Advance(until)
			for _, id := range finished {
				result.FCTUS[id] = 1e6 * float64(now-r.Starts[id])
			}
		}
	}
	for _, id := range r.order {
		runTo(r.Starts[id])
		result.Carrier.Send(id, r.Messages[id])
	}
	runTo(engine.Never)
	for id, fct := range result.FCTUS {
		result.MakespanUS = max(result.MakespanUS, fct+1e6*float64(r.Starts[id]))
		result.MeanFCTUS += fct / float64(len(result.FCTUS))
	}
	for _, port := range result.Carrier.Ports() {
		result.Pauses += port.Pauses
	}
	return result
}
