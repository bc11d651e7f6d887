package diagnosis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/testenv"
)

// Alone, the job computes for 1.3 s and sends for 1 s.
const pairOfHosts = `topology: {leaf_spine: {leaves: 2, spines: %d, hosts_per_leaf: 3, host_rate: 100Gbps}}
jobs:
- {name: a, hosts: [h1, h4], steps: [{compute: 1300ms}, {allreduce: 12500MB}]}
`

func watchText(t testing.TB, text string) *watcher {
	s := testenv.Scenario(t, text)
	return watch(s, world.New(s, 1), flaws{}, 1)
}

func TestACircuitThatIsNotMadeCarriesNothing(t *testing.T) {
	r := must(Explain(t.Context(), watchText(t, `topology:
  leaf_spine: {leaves: 4, spines: 1, hosts_per_leaf: 1, host_rate: 100G, uplink_rate: 25G}
  circuit_switches: [{name: ocs, ports: [leaf1, leaf2, leaf3, leaf4], rate: 100G}]
circuits: [{at: ocs, between: [leaf1, leaf2]}, {at: ocs, between: [leaf3, leaf4]}]
jobs: [{name: a, hosts: [h1, h3], steps: [{compute: 100ms}, {allreduce: 1GB}]}]
`).run(20), "a", Options{Paths: true}))(t)
	if len(r.Causes) == 0 || r.Causes[0].Kind == NotTheNetwork || !slices.Contains(r.Paths[0].Links, "leaf1>spine1") {
		t.Errorf("%+v", r)
	}
}

func TestEachKindOfTroubleIsNamedWithItsPlaceAndCost(t *testing.T) {
	for _, c := range []struct {
		more    string
		verdict Verdict
		kind    Kind
		cost    float64
		says    string
	}{
		{"", NotSlow, "", 0, `"causes":[]`},
		{"events: [{at: 20s, degrade: leaf1--spine1, to: 50%}]", Slow, DegradedLink, 1, "autopilot drain leaf1--spine1"},
		{"events: [{at: 20s, degrade: h4--leaf2, to: 50Gbps, shows: speed}]", Slow, DegradedLink, 1, "runs at 50Gbps, not 100Gbps"},
		{"events: [{at: 20s, degrade: h4--leaf2, to: 50%, shows: nothing}]", Slow, DegradedLink, 1, `"could_also_be":[{"cause":"slow_host"`},
		{"events: [{at: 20s, degrade: h4--leaf2, to: 50%}, {at: 50s, restore: h4}]", NotSlow, "", 0, ""},
		{"events: [{at: 20s, storm: h4, to: 50%}]", Slow, PauseStorm, 1, `"where":["h4"]`},
		{"events: [{at: 20s, throttle: h1, to: 50%}]", Slow, SlowHost, 1, `"where":["h1"]`},
		{"events: [{at: 20s, slow: a, to: 50%}]", Slow, NotTheNetwork, 1.3, "longer compute would give"},
		{"events: [{at: 20s, flap: h4--leaf2, every: 100s, down: 1s}]", NotSlow, "", 0, ""},
		{"events: [{at: 20s, fail: h4--leaf2}]", Stalled, DegradedLink, 0, "there is no path from h1 to h4"},
		{"events: [{at: 20s, storm: h4, to: 0.1%}]", Stalled, PauseStorm, 0, ""},
		{"events: [{at: 88s, fail: h4--leaf2}]", NotSlow, "", 0, "about the time before that"},
		{"- {name: unlisted, hosts: [h2, h5], steps: [{allreduce: 1GB}]}", Slow, CompetingJob, 1, "no job in the list runs on h2 and h5"},
		{"- {name: b, hosts: [h1, h4], steps: [{allreduce: 1GB}]}", Unmeasured, CompetingJob, 1, "only the causes that the twin expects"},
	} {
		r := must(Explain(t.Context(), watchText(t, fmt.Sprintf(pairOfHosts, 1)+c.more).run(90), "a", Options{}))(t)
		text := string(must(json.Marshal(r))(t))
		if r.Verdict != c.verdict || (len(r.Causes) == 0) != (c.kind == "") || c.kind != "" && r.Causes[0].Kind != c.kind || !strings.Contains(text, c.says) {
			t.Errorf("%s gives %s", c.more, text)
		} else if c.cost > 0 {
			testenv.Near(t, c.more, r.Causes[0].CostS, c.cost, 0.1)
		}
	}
}

func TestACalibrationThatLearnsAFaultDoesNotHideIt(t *testing.T) {
	v := watchText(t, fmt.Sprintf(pairOfHosts, 1)+"events: [{at: 30s, degrade: leaf1--spine1, to: 50%}]")
	v.run(45)
	v.known.Calibration = fabric.Calibration{{Efficiency: 0.5}}
	if r := must(Explain(t.Context(), v.run(45), "a", Options{}))(t); len(r.Causes) != 1 || r.Causes[0].Kind != DegradedLink {
		t.Errorf("got %+v", r)
	}
}

func TestFlowsThatCouldChangePlacesAreAmbiguous(t *testing.T) {
	// Two flows of one rate go each way between the leaves, and one of another.
	past := watchText(t, `topology: {leaf_spine: {leaves: 2, spines: 15, hosts_per_leaf: 3, host_rate: 100Gbps}}
jobs:
- {name: a, hosts: [h1, h4, h2, h5], steps: [{compute: 100ms}, {allreduce: 1GB}]}
- {name: b, hosts: [h3, h6], steps: [{compute: 300ms}, {allreduce: 1GB}]}`).run(30)
	for job, ambiguous := range map[string]bool{"a": true, "b": false} {
		r := must(Explain(t.Context(), past, job, Options{Paths: true}))(t)
		if len(r.Paths) == 0 || slices.ContainsFunc(r.Paths, func(f Flow) bool { return f.Ambiguous != ambiguous || len(f.Others) > 1 }) {
			t.Errorf("%s has %+v", job, r.Paths)
		}
		if again := must(Explain(t.Context(), past, job, Options{Paths: true}))(t); !reflect.DeepEqual(r, again) {
			t.Errorf("%s has another report the second time", job)
		}
	}
}

func TestUnexplainedTimeMayBeACollisionOnlyIfThePathsAreInDoubt(t *testing.T) {
	for hosts, inDoubt := range map[string]bool{"h1, h4, h2, h5": true, "h1, h4": false} {
		r := must(Explain(t.Context(), watchText(t, fmt.Sprintf(`topology: {leaf_spine: {leaves: 2, spines: 15, hosts_per_leaf: 3, host_rate: 100Gbps}}
jobs: [{name: a, hosts: [%s], steps: [{compute: 300ms}, {allreduce: 1GB}]}]
events: [{at: 1s, slow: a, to: 50%%}]`, hosts)).run(40), "a", Options{}))(t)
		if len(r.Causes) == 0 || r.Causes[0].Kind != NotTheNetwork || slices.ContainsFunc(r.Causes[0].Rivals, func(r Rival) bool { return r.Kind == HashCollision }) != inDoubt {
			t.Errorf("on %s: %+v", hosts, r.Causes)
		}
	}
}

func TestAQuestionThatCannotBeAnsweredIsRefused(t *testing.T) {
	v := watchText(t, fmt.Sprintf(pairOfHosts, 2))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx  context.Context
		past Past
		job  string
		want error
	}{{t.Context(), Past{}, "a", ErrTooEarly}, {t.Context(), v.run(4), "a", ErrTooEarly}, {t.Context(), v.run(1), "b", ErrNoSuchJob}, {cancelled, v.run(2 * maxFrames), "a", context.Canceled}} {
		if _, err := Explain(c.ctx, c.past, c.job, Options{}); !errors.Is(err, c.want) || len(c.past.frames) > maxFrames {
			t.Errorf("%d intervals give %v, want %v", len(c.past.frames), err, c.want)
		}
	}
}

// BenchmarkLargeFabric has rings of 32 GPUs scattered over a full leaf-spine.
func BenchmarkLargeFabric(b *testing.B) {
	for _, size := range []int{16, 32, 64} {
		b.Run(fmt.Sprint(size*size, "GPUs"), func(b *testing.B) {
			v := watchText(b, testenv.LeafSpine(size)+testenv.ScatteredRings(1, size*size, size*size/32, 1))
			past := v.run(40)
			var r Report
			for b.Loop() {
				r = must(Explain(b.Context(), past, "job0", Options{}))(b)
			}
			var paths pathScore
			paths.add(b, v.world, past)
			b.Logf("%v; the first of %d causes is %s", paths, len(r.Causes), r.Causes[0].Kind)
		})
	}
}
