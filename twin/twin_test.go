package twin_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/workload"
	"github.com/autopilot/autopilot/twin"
)

var engines = []twin.Engine{twin.Flow, twin.Fluid, twin.Packet}

func parse(t *testing.T, text string) twin.Case {
	t.Helper()
	return caseOf(testenv.Scenario(t, text))
}

func TestIterationTimesFollowFromBytesAndRates(t *testing.T) {
	// One gigabyte takes one second on these links.
	const oneSwitch = "topology: {leaf_spine: {leaves: 1, hosts_per_leaf: 40, host_rate: 8Gbps, delay: 0us}}\n"
	const rails = "topology: {rail_optimized: {hosts: 2, gpus: 4, host_rate: 8Gbps, gpu_rate: 100GB/s, delay: 0us}}\n"
	for _, c := range []struct {
		topology, job string
		want          fabric.Seconds
	}{
		{oneSwitch, "workers: 8, steps: [{compute: 1s}, {allreduce: 1GB}]", 1 + 14./8},
		{oneSwitch, "workers: 8, steps: [{compute: 1s}, {allreduce: 1GB, overlap: true}, {compute: 1s}]", 14./8 + 1},
		{oneSwitch, "workers: 8, steps: [{allreduce: {size: 1GB, pattern: star}}]", 7},
		{oneSwitch, "workers: 8, steps: [{allreduce: {size: 1GB, pattern: binary-tree-star}}]", 3},
		{oneSwitch, "workers: 8, steps: [{allreduce: {size: 1GB, pattern: clique}}]", 14. / 8},
		{oneSwitch, "workers: 8, steps: [{allreduce: {size: 1GB, pattern: halving_doubling}}]", 14. / 8},
		{oneSwitch, "workers: 2, steps: [{compute: 1s}, {allreduce: {size: 1GB, pattern: pair_averaging}}]", 2},
		{oneSwitch, "workers: 8, steps: [{reduce_scatter: 1GB}, {all_gather: 1GB}, {all_to_all: 1GB}]", 21. / 8},
		{oneSwitch, "workers: 8, steps: [{parameter_server: {size: 1GB, server: h9}}]", 16},
		{oneSwitch, "workers: 8, steps: [{parameter_server: {size: 1GB, servers: [h9, h10, h11, h12]}}]", 4},
		{oneSwitch, "workers: 8, steps: [{parameter_server: {size: 1GB, server: h9, aggregate: true}}]", 9},
		{oneSwitch, "workers: 8, steps: [{parameter_server: {size: 1GB, server: h9, aggregate: true, multicast: true}}]", 2},
		{oneSwitch, "workers: 32, model: VGG-16, compute: 285.2ms, framework: tensorflow, servers: [h40]", 0.2852 + 2*32*0.528},
		{oneSwitch, "workers: 8, model: {size: 1GB}, compute: 30s, framework: horovod, overlap: false", 30 + 14./8},
		// Of eight buckets, only the last is left when the backward pass ends.
		{oneSwitch, "workers: 8, model: {size: 1GB}, compute: 30s, framework: horovod", 30 + 14./8/8},
		// The pipeline's bubble is (stages - 1) / microbatches.
		{oneSwitch, "model: {parameters: 1, layers: 8, hidden: 1, sequence: 1}, parallelism: {data: 1, pipeline: 4}, microbatches: 6, compute: 6s", 6 + 3},
		// Four rings share the data, one on each rail.
		{rails, "workers: 8, steps: [{allreduce: 1GB}]", 14. / 8 / 4},
		{rails, "workers: 4, steps: [{allreduce: 1GB}]", 1.5 / 100},
		{"topology: {ring: {size: 4, rate: 8Gbps, delay: 0us}}\n", "workers: 4, steps: [{allreduce: 1GB}]", 1.5},
		{"topology: {torus: {dimensions: [2, 3], rate: 8Gbps, delay: 0us}, balancing: {spray: true}}\n", "hosts: [h1, h4], steps: [{allreduce: 1GB}]", 0.5},
		{"topology: {dual_plane: {leaves: 2, spines: 1, hosts_per_leaf: 1, host_rate: 8Gbps, delay: 0us}, balancing: {spray: true}}\n", "workers: 2, steps: [{allreduce: 1GB}]", 0.5},
		{"topology: {fat_tree: {k: 4, host_rate: 8Gbps, oversubscription: 4, delay: 0us}}\n", "hosts: [h1, h16], steps: [{allreduce: 1GB}]", 4},
		{"topology: {leaf_spine: {leaves: 2, spines: 1, cables: 2, hosts_per_leaf: 1, host_rate: 8Gbps, uplink_rate: 2Gbps, delay: 0us}, balancing: {spray: true}}\n", "workers: 2, steps: [{allreduce: 1GB}]", 2},
		// Six rounds over two links of 100 ms.
		{strings.Replace(oneSwitch, "0us", "100ms", 1), "workers: 4, steps: [{allreduce: 1GB}]", 1.5 + 6*0.2},
		{oneSwitch + "roce: {packet: {payload: 1000B, header: 100B}}\n", "workers: 2, steps: [{allreduce: 1GB}]", 1.1},
		{oneSwitch + "roce: {switch_buffer: 64MB}\n", "workers: 2, steps: [{allreduce: 1GB}]", 1},
	} {
		forecast := predict(t, parse(t, c.topology+"jobs: [{name: a, "+c.job+"}]"), twin.Options{})
		testenv.Near(t, c.job, forecast.Jobs[0].Iteration.Mean, c.want, 1e-6)
	}
}

func TestBalancing(t *testing.T) {
	const jobs = `jobs:
- {name: a, hosts: [h1, h5], steps: [{allreduce: 1GB}]}
- {name: b, hosts: [h2, h6], steps: [{allreduce: 1GB}]}
`
	slowdown := func(balancing, state string) twin.Range[fabric.Seconds] {
		text := "topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, host_rate: 8Gbps, delay: 0us}, balancing: {" + balancing + "}}\n"
		return predict(t, parse(t, text+jobs+state), twin.Options{Runs: 400}).Jobs[0].Iteration
	}
	// The flows collide in at least one of the two directions three times out of four.
	ecmp := slowdown("", "")
	if testenv.Near(t, "ECMP's mean", ecmp.Mean, 1.75, 0.04); ecmp.Low != 1 || ecmp.High != 2 {
		t.Errorf("ECMP's spread is %v", ecmp)
	}
	if several := slowdown("queue_pairs: 16", "").Mean; several < 1.05 || several > 1.3 {
		t.Errorf("16 queue pairs give %v", several)
	}
	const halved = "degraded: [{element: spine2, to: 50%}]\n"
	for name, c := range map[string]struct {
		got  twin.Range[fabric.Seconds]
		want fabric.Seconds
	}{
		"spraying":                   {slowdown("spray: true", ""), 1},
		"spraying over a slow spine": {slowdown("spray: true", halved), 2},
		"weights for a slow spine":   {slowdown("spray: true, weighted: true", halved), 4. / 3},
		"pins": {slowdown("", `routes: [{at: leaf1, to: h5, next_hops: [spine1]}, {at: leaf1, to: h6, next_hops: [Ethernet6]},
  {at: leaf2, to: h1, next_hops: [spine1]}, {at: leaf2, to: h2, next_hops: [{via: spine2, weight: 5}]}]`), 1},
	} {
		testenv.Near(t, name, c.got.High, c.want, 1e-4)
	}
}

func TestTheBottleneckIsNamed(t *testing.T) {
	rings := testenv.LeafSpine(4) + "jobs:\n"
	for i := 1; i <= 4; i++ {
		rings += fmt.Sprintf("- {name: j%d, hosts: [h%[1]d, h%d, h%d, h%d], steps: [{allreduce: 1GB}]}\n", i, i+4, i+8, i+12)
	}
	if job := predict(t, parse(t, rings), twin.Options{}).Jobs[0]; !job.Collides {
		t.Errorf("on a non-blocking fabric the job is %+v", job)
	}
	c := parse(t, rings+"degraded: [{element: leaf3--spine1, to: 50%}]")
	if job := predict(t, c, twin.Options{}).Jobs[0]; job.Collides || !strings.Contains(c.Topology.LinkName(job.Bottleneck), "leaf3") {
		t.Errorf("with a slow uplink at leaf3 the job is %+v", job)
	}
}

// randomCase draws a small fabric with jobs, flows or both.
func randomCase(t *testing.T, seed uint64) twin.Case {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := fmt.Sprintf("topology: {%s, balancing: {%s}}\n", pick(
		"leaf_spine: {leaves: 4, spines: 2, hosts_per_leaf: 4, host_rate: 100G, uplink_rate: 40G, cables: 2}",
		"fat_tree: {k: 4, host_rate: 25G}", "torus: {dimensions: [4, 4], rate: 50G}", "ring: {size: 16, rate: 100G}",
		"dual_plane: {leaves: 2, spines: 2, hosts_per_leaf: 8, host_rate: 50G}", "rail_optimized: {hosts: 4, gpus: 4, hosts_per_leaf: 2, host_rate: 100G}",
	), pick("", "queue_pairs: 3", "spray: true", "weighted: true"))
	if seed%3 > 0 {
		text += "jobs:\n"
		for job := range 2 {
			text += fmt.Sprintf("- {name: j%d, workers: %d, steps: [{compute: %dus}, {%s}]}\n", job, 5+random.IntN(3), 20+random.IntN(50), pick(
				"allreduce: 300kB", "allreduce: {size: 100kB, pattern: tree}", "allreduce: {size: 200kB, pattern: halving_doubling}",
				"all_to_all: 200kB", "parameter_server: {size: 50kB, servers: [h1, h2]}", "allreduce: {size: 20kB, pattern: pair_averaging}"))
		}
	}
	if seed%3 < 2 {
		text += fmt.Sprintf("background: {load: 30%%, size: 60kB, duration: 100us, seed: %d}\n", seed)
	}
	return parse(t, text+"roce: {packet: {payload: 1000B}}")
}

func TestEveryEngineRepeatsAndKeepsWithinCapacity(t *testing.T) {
	for seed := range uint64(24) {
		c := randomCase(t, seed)
		for _, engine := range engines {
			options := twin.Options{Engine: engine, Seed: seed, Runs: 3, UnknownPhases: true}
			forecast := predict(t, c, options)
			if again := predict(t, c, options); !reflect.DeepEqual(forecast, again) {
				t.Errorf("seed %d, %v: two forecasts differ", seed, engine)
			}
			for _, job := range forecast.Jobs {
				// Engines with queues do not make a job's transfers share the links inside a host.
				if insideHosts := engine != twin.Flow && c.Topology.Hosts[0].GPURate > 0; !insideHosts && job.Iteration.Low < job.Ideal*0.9 || job.CutOff {
					t.Errorf("seed %d, %v: %+v", seed, engine, job)
				}
			}
			if engine != twin.Flow {
				continue // the contract of carriers covers their links
			}
			fastest := float64(slices.Max(c.Capacity))
			for _, series := range twin.Trace(c, options, forecast).Throughput {
				if peak := slices.Max(series.Values); peak > fastest*(1+1e-6) {
					t.Errorf("seed %d: %s carries %v", seed, series.Name, peak)
				}
			}
		}
	}
}

func TestNoFlowBeatsItsWire(t *testing.T) {
	for seed := uint64(0); seed < 24; seed += 3 {
		c := randomCase(t, seed)
		for _, engine := range engines {
			for i, time := range predict(t, c, twin.Options{Engine: engine, Runs: 1}).Completion {
				flow := c.Flows[i]
				rate := workload.NICRate(c.Topology, flow.Src).BytesPerSecond() * float64(len(c.Topology.Nodes[flow.Src].Out))
				if !(float64(time) >= float64(flow.Size)/rate) || math.IsInf(float64(time), 0) {
					t.Errorf("seed %d, %v: %v take %v", seed, engine, flow.Size, time)
				}
			}
		}
	}
}

func TestTheEnginesAgreeOnALongRing(t *testing.T) {
	c := parse(t, testenv.LeafSpine(2)+"roce: {packet: {payload: 4096B}}\njobs: [{name: a, workers: 4, steps: [{compute: 1ms}, {allreduce: 20MB}]}]")
	want := predict(t, c, twin.Options{}).Jobs[0].Iteration.Mean
	for _, engine := range engines[1:] { // they also carry acknowledgements, which are 2% of the traffic
		testenv.Near(t, engine.String(), predict(t, c, twin.Options{Engine: engine, Runs: 1}).Jobs[0].Iteration.Mean, want, 0.025)
	}
}

func TestWhatIsCutOffIsNeverFast(t *testing.T) {
	c := parse(t, testenv.LeafSpine(2)+`down: [h1]
jobs: [{name: cut, hosts: [h1, h3], steps: [{compute: 1us}, {allreduce: 1MB}]}, {name: whole, hosts: [h2, h4], steps: [{allreduce: 1MB}]}]
flows: [{src: h1, dst: h2, size: 1kB}, {src: h3, dst: h4, size: 1kB}, {src: h3, dst: h1, size: 1kB, via: [leaf2, spine1, leaf1]}]`)
	never := func(time fabric.Seconds) bool { return math.IsInf(float64(time), 1) }
	for _, engine := range engines {
		f := predict(t, c, twin.Options{Engine: engine})
		cut, whole := f.Jobs[0], f.Jobs[1]
		if !cut.CutOff || !never(cut.Iteration.Low) || whole.CutOff || never(whole.Iteration.High) || !never(f.Makespan.Mean) ||
			!never(f.Completion[0]) || never(f.Completion[1]) || !never(f.Completion[2]) {
			t.Errorf("%v: %+v", engine, f)
		}
	}
}

func TestADeadlockIsNamed(t *testing.T) {
	text := "topology: {ring: {size: 5, rate: 100G, host_rate: 100G}}\nroce: {switch_buffer: 1MB, congestion_control: {none: {}}}\nflows:\n"
	for i := range 5 {
		text += fmt.Sprintf("- {src: h%d, dst: h%d, size: 50MB, via: [s%[1]d, s%[3]d, s%d, s%[2]d]}\n", i+1, (i+3)%5+1, (i+1)%5+1, (i+2)%5+1)
	}
	c := parse(t, text)
	for _, engine := range engines[1:] {
		options := twin.Options{Engine: engine}
		f := predict(t, c, options)
		if !strings.Contains(f.Deadlock, "s1>s2") || !strings.Contains(f.Deadlock, "s5>s1") || !math.IsInf(float64(f.Makespan.Mean), 1) {
			t.Errorf("%v: the makespan is %v and the deadlock %q", engine, f.Makespan, f.Deadlock)
		}
		if trace := twin.Trace(c, options, f); len(trace.Queues) < 5 {
			t.Errorf("%v: the trace shows %d queues", engine, len(trace.Queues))
		}
	}
}

func TestTheEngineIsChosenAndRefusedBySize(t *testing.T) {
	sized := func(roce, flows string) twin.Case { return parse(t, testenv.LeafSpine(2)+roce+flows) }
	flow := func(size string) string { return "flows: [{src: h1, dst: h2, size: " + size + "}]" }
	const roce = "roce: {switch_buffer: 32MB}\n"
	merged := "jobs: [{name: a, workers: 2, steps: [{parameter_server: {size: 1MB, server: h4, aggregate: true}}]}]"
	for want, c := range map[twin.Engine]twin.Case{twin.Flow: sized("", flow("1MB")), twin.Packet: sized(roce, flow("1MB")), twin.Fluid: sized(roce, flow("100GB"))} {
		if got := predict(t, c, twin.Options{Engine: twin.Auto}).Engine; got != want {
			t.Errorf("the %v engine was chosen, want %v", got, want)
		}
	}
	for text, want := range map[string]twin.Engine{flow("10TB"): twin.Fluid, flow("1000TB"): twin.Flow, merged: twin.Flow} {
		_, err := twin.Predict(sized(roce, text), twin.Options{Engine: twin.Packet})
		if limit, refused := errors.AsType[*twin.LimitError](err); !refused || limit.Instead != want {
			t.Errorf("%s gives %v, want a refusal that names the %v engine", text, err, want)
		}
	}
}

func TestAQuickJobGoesOnForAsLongAsTheRest(t *testing.T) {
	const quick = "topology: {leaf_spine: {leaves: 1, hosts_per_leaf: 4, host_rate: 100G, delay: 0us}}\njobs:\n- {name: quick, hosts: [h1, h2], steps: [{allreduce: 1MB}]}\n"
	f := predict(t, parse(t, quick+"flows: [{src: h1, dst: h3, size: 100GB}, {src: h2, dst: h4, size: 1GB, start: 1000s}]"), twin.Options{})
	testenv.Near(t, "a long flow at half rate", f.Completion[0], 16, 1e-6)
	testenv.Near(t, "a late flow at half rate", f.Completion[1], 0.16, 1e-6)
	f = predict(t, parse(t, quick+"- {name: slow, hosts: [h1, h3], steps: [{compute: 500ms}, {allreduce: 10GB}]}"), twin.Options{})
	testenv.Near(t, "a slow job at half rate", f.Jobs[1].Iteration.Mean, 0.5+1.6, 1e-6)
	testenv.Near(t, "the quick job, at half rate for 1.6 s in every 2.1", f.Jobs[0].Iteration.Mean, 80e-6*2.1/1.3, 0.01)
}

func TestALoneJobOnNarrowLinksIsAtItsBest(t *testing.T) {
	for _, topology := range []string{
		"ring: {size: 4, rate: 80G}, balancing: {spray: true}", "ring: {size: 4, rate: 80G}, balancing: {queue_pairs: 4}",
		"leaf_spine: {leaves: 2, spines: 4, hosts_per_leaf: 2, host_rate: 100G, uplink_rate: 40G}",
	} {
		c := parse(t, "topology: {"+topology+"}\njobs: [{name: a, workers: 4, steps: [{allreduce: 10MB}]}]")
		job := predict(t, c, twin.Options{}).Jobs[0]
		if testenv.Near(t, topology, job.Iteration.Mean, job.Ideal, 1e-6); job.Collides || strings.Contains(c.Topology.LinkName(job.Bottleneck), "h") {
			t.Errorf("%s: the bottleneck is %s", topology, c.Topology.LinkName(job.Bottleneck))
		}
	}
}

func TestTooManyPathsAreRefused(t *testing.T) {
	c := parse(t, "topology: {fat_tree: {k: 16, host_rate: 100G}, balancing: {spray: true}}\njobs: [{name: a, workers: 1024, steps: [{compute: 1s}, {all_to_all: 1GB}]}]")
	if _, err := twin.Predict(c, twin.Options{}); err == nil || !strings.Contains(err.Error(), "no engine can do this") {
		t.Errorf("got %v", err)
	}
}
