package twin_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/twin"
)

func caseOf(s *scenario.Scenario) twin.Case {
	return twin.Case{Topology: s.Topology, Capacity: s.Capacity, Settings: s.Settings, RoCE: s.RoCE, Headers: s.Headers, Jobs: s.Jobs, Flows: s.Flows, Demands: s.Demands}
}

func load(t testing.TB, path string) twin.Case {
	t.Helper()
	s, err := scenario.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return caseOf(s)
}

func predict(t testing.TB, c twin.Case, options twin.Options) twin.Forecast {
	t.Helper()
	forecast, err := twin.Predict(c, options)
	if err != nil {
		t.Fatal(err)
	}
	return forecast
}

func compareWithSimGrid(t *testing.T, folder string) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		var expected struct {
			FCTUS      []float64 `json:"fct_us"`
			MakespanUS float64   `json:"makespan_us"`
		}
		text, err := input.Read(strings.TrimSuffix(path, "yaml")+"expected.json.gz", input.Place{}, input.MaxTableBytes)
		if err != nil || json.Unmarshal(text, &expected) != nil {
			t.Fatalf("cannot read the results of %s: %v", path, err)
		}
		forecast, worst := predict(t, load(t, path), twin.Options{}), 0.0
		if len(forecast.Completion) != len(expected.FCTUS) {
			t.Fatalf("%s has %d flows, want %d", path, len(forecast.Completion), len(expected.FCTUS))
		}
		const roundingUS = 0.5e-6
		for i, want := range expected.FCTUS {
			worst = max(worst, (math.Abs(1e6*float64(forecast.Completion[i])-want)-roundingUS)/want)
		}
		if t.Logf("%s: the largest error beyond rounding is %.1e", filepath.Base(path), worst); !(worst <= 1e-6) {
			t.Errorf("%s is not within 1e-6", path)
		}
		testenv.Near(t, path+": the makespan", 1e6*float64(forecast.Makespan.Mean), expected.MakespanUS, 1e-6)
	}
}

func TestFlowEngineAgreesWithSimGridOnTheSmallCases(t *testing.T) { compareWithSimGrid(t, "testdata") }

func TestFlowEngineAgreesWithSimGridOnAllCases(t *testing.T) {
	compareWithSimGrid(t, testenv.Shared(t, "reference/maxmin"))
}

func timed(b *testing.B, c twin.Case) time.Duration {
	runtime.GC()
	began := time.Now()
	predict(b, c, twin.Options{Runs: 1})
	return time.Since(began)
}

// BenchmarkAgainstSimGrid times both on one core, without reading the case. SimGrid gets the faster of its two modes.
// It needs python3, g++ and libsimgrid-dev.
func BenchmarkAgainstSimGrid(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, name := range []string{"k16_poisson_20000", "k16_poisson_100000"} {
		b.Run(name, func(b *testing.B) {
			path := testenv.Shared(b, "reference/maxmin/"+name+".yaml")
			c, theirs := load(b, path), math.Inf(1)
			for _, mode := range []string{"Full", "Lazy"} {
				var result struct {
					CPUS float64 `json:"cpu_s"`
				}
				output, err := exec.Command(testenv.Program(b, "python3"), testenv.Shared(b, "peers/simgrid"), path, mode).Output()
				if err != nil || json.Unmarshal(output, &result) != nil {
					b.Fatalf("SimGrid did not run: %v", err)
				}
				theirs = min(theirs, result.CPUS)
			}
			var ours time.Duration
			for b.Loop() {
				ours += timed(b, c)
			}
			b.ReportMetric(theirs, "simgrid-s")
			b.ReportMetric(theirs/ours.Seconds()*float64(b.N), "times-faster")
		})
	}
}

// BenchmarkScale times one iteration on 16,384 GPUs, and compares two cases with others that have a tenth of their flows.
func BenchmarkScale(b *testing.B) {
	llama := func(replicas int) twin.Case {
		return caseOf(testenv.Scenario(b, fmt.Sprintf(`topology: {rail_optimized: {hosts: %d, hosts_per_leaf: 32, host_rate: 400Gbps}}
jobs: [{name: llama, model: llama3-405b, parallelism: {data: %d, tensor: 8, pipeline: 16}, microbatches: 16}]`, 16*replicas, replicas)))
	}
	poisson := func(durationMS int) twin.Case {
		return caseOf(testenv.Scenario(b, fmt.Sprintf("topology: {fat_tree: {k: 16, host_rate: 100Gbps}}\nbackground: {load: 30%%, size: 1MB, duration: %dms}", durationMS)))
	}
	b.Run("16384 GPUs", func(b *testing.B) {
		c := llama(128)
		b.ReportAllocs()
		for b.Loop() {
			predict(b, c, twin.Options{})
		}
	})
	for name, pair := range map[string]func() (small, large twin.Case){
		"1664 to 16640 GPUs":  func() (twin.Case, twin.Case) { return llama(13), llama(130) },
		"ten times the flows": func() (twin.Case, twin.Case) { return poisson(5), poisson(50) },
	} {
		b.Run(name, func(b *testing.B) {
			small, large := pair()
			var smallTime, largeTime time.Duration
			for b.Loop() {
				smallTime, largeTime = smallTime+timed(b, small), largeTime+timed(b, large)
			}
			b.ReportMetric(float64(largeTime)/float64(smallTime), "times-the-time")
		})
	}
}
