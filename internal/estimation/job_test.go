package estimation_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/testenv"
)

// A sampling is how counters are read.
type sampling struct {
	name     string
	interval float64 // seconds; iterations take 0.1 to 1
	jitter   float64 // of the timer, in seconds
	noise    float64 // each interval's bytes are off by this part
}

var samplings = []sampling{
	{"10ms", 0.01, 0.001, 0}, {"100ms", 0.1, 0.001, 0}, {"1s", 1, 0.001, 0}, {"5s", 5, 0.001, 0}, {"1s-exact-timer", 1, 0, 0},
	{"10ms-noisy", 0.01, 0.001, 0.01}, {"1s-noisy", 1, 0.001, 0.01},
}

// misstatedJobs gives four jobs as they are, and as a list has them whose sizes and compute times are each off by up to three times.
func misstatedJobs(random *rand.Rand) (truth, listed string) {
	between := func(least, most float64) float64 { return least * math.Pow(most/least, random.Float64()) }
	truth, listed = testenv.LeafSpine(4)+"jobs:\n", testenv.LeafSpine(4)+"jobs:\n"
	for job, hosts := range slices.Collect(slices.Chunk(random.Perm(16), 4)) {
		steps := []string{
			"{compute: %[1]fms}, {allreduce: %.0[2]fkB}", "{compute: %[1]fms}, {all_to_all: %.0[2]fkB}",
			"{compute: %[1]fms}, {allreduce: {size: %.0[3]fkB, pattern: star}}", "{compute: %[4]fms}, {all_gather: %.0[3]fkB}, {compute: %[4]fms}, {allreduce: %.0[2]fkB}",
		}[random.IntN(4)]
		if steps = "steps: [" + steps + "]"; random.IntN(5) == 0 { // with buckets that overlap the backward pass
			steps = "compute: %[1]fms, model: {size: %.0[3]fkB}"
		}
		line := func(compute, size float64) string {
			return fmt.Sprintf("- {name: j%d, hosts: [h%d, h%d, h%d, h%d], ", job, hosts[0]+1, hosts[1]+1, hosts[2]+1, hosts[3]+1) + fmt.Sprintf(steps, compute, size, size/4, compute/2) + "}\n"
		}
		compute, size := between(50, 400), between(3e5, 2e6)
		truth, listed = truth+line(compute, size), listed+line(compute*between(1./3, 3), size*between(1./3, 3))
	}
	return truth, listed
}

// A scorecard has relative errors, by job.
type scorecard struct {
	period, volume, compute, gauge, listedCompute []float64
	jobs, covered                                 int
	methods                                       map[estimation.Method]int
}

func (c *scorecard) add(t testing.TB, seed uint64, how sampling, samples int) {
	random := rand.New(rand.NewPCG(seed, 0))
	truthText, listedText := misstatedJobs(random)
	truth, listed := testenv.Scenario(t, truthText), testenv.Scenario(t, listedText)
	w, links := world.New(truth, seed), len(truth.Topology.Links)
	var ofList, ofTruth estimation.Watcher // the second gives the true volumes, and by them the true mean periods
	counted, exact := make([]float64, links), make([]float64, links)
	for sample := range samples {
		for at := fabric.Seconds(float64(sample+1)*how.interval + how.jitter*random.Float64()); !w.Step(at); {
			continue
		}
		s := &fabric.Snapshot{Topology: truth.Topology, Links: make([]fabric.LinkState, links)}
		for link := range s.Links {
			now := float64(w.Octets(fabric.LinkID(link)))
			counted[link], exact[link] = counted[link]+(now-exact[link])*(1+how.noise*random.NormFloat64()), now
			s.Links[link].Sent = fabric.Meter{Bytes: counted[link], Span: w.Now()}
		}
		s.Jobs.Value = listed.Jobs
		ofList.Add(s, fabric.Settings{})
		if s.Jobs.Value = truth.Jobs; sample == 0 || sample == samples-1 {
			ofTruth.Add(s, fabric.Settings{})
		}
	}
	truths := ofTruth.Jobs()
	for i, e := range ofList.Jobs() {
		period, volume, compute := float64(truths[i].Counted), truths[i].ListedVolume/e.ListedVolume, float64(truths[i].ListedCompute)
		c.gauge, c.listedCompute = append(c.gauge, math.Abs(float64(e.Counted)/period-1)), append(c.listedCompute, math.Abs(float64(e.ListedCompute)/compute-1))
		if c.jobs, c.methods[e.Method] = c.jobs+1, c.methods[e.Method]+1; e.Method == "" {
			continue
		}
		c.period, c.volume, c.compute = append(c.period, math.Abs(e.Period.Value/period-1)), append(c.volume, math.Abs(e.Scale.Value/volume-1)), append(c.compute, math.Abs(e.Compute.Value/compute-1))
		holds := func(r estimation.Range, truth float64) bool { return r.Low <= truth && truth <= r.High }
		if holds(e.Period, period) && holds(e.Scale, volume) && holds(e.Compute, compute) {
			c.covered++
		}
	}
}

func score(t testing.TB, how sampling, firstSeed, seeds uint64) scorecard {
	c := scorecard{methods: map[estimation.Method]int{}}
	for seed := firstSeed; seed < firstSeed+seeds; seed++ {
		c.add(t, seed, how, max(int(10/how.interval), 240))
	}
	return c
}

func quantile(values []float64, part float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[int(part*float64(len(values)-1))]
}

func (c *scorecard) String() string {
	var text strings.Builder
	for i, errors := range [][]float64{c.period, c.gauge, c.volume, c.compute, c.listedCompute} {
		fmt.Fprintf(&text, "%s %.1f%%/%.1f%%, ", []string{"period", "by the gauge", "volume", "compute", "as listed"}[i], 100*quantile(errors, 0.5), 100*quantile(errors, 0.9))
	}
	return text.String() + fmt.Sprintf("%d of %d estimated, %d with all three in range; %v", len(c.period), c.jobs, c.covered, c.methods)
}

func TestJobsAreEstimatedDespiteAWrongList(t *testing.T) {
	t.Parallel()
	for _, how := range []sampling{samplings[0], samplings[2]} {
		c := score(t, how, 1, 3)
		if len(c.period) < 11 || c.covered < 10 || quantile(c.period, 0.8) > 0.03 || quantile(c.compute, 0.5) > 0.1 || quantile(c.gauge, 0.5) < 0.2 {
			t.Errorf("%s: %v", how.name, &c)
		}
	}
}

// watchOne samples a job that computes for 130 ms and sends for 80 ms.
func watchOne(t *testing.T, events string, interval fabric.Seconds, samples int, settingsAt func(sample int) fabric.Settings) estimation.Job {
	s := testenv.Scenario(t, testenv.LeafSpine(2)+"jobs: [{name: a, hosts: [h1, h3], steps: [{compute: 130ms}, {allreduce: 1GB}]}]\n"+events)
	w, random := world.New(s, 1), rand.New(rand.NewPCG(1, 1))
	var watcher estimation.Watcher
	for sample := range samples {
		for at := fabric.Seconds(sample+1)*interval + fabric.Seconds(0.001*random.Float64()); !w.Step(at); {
			continue
		}
		seen := &fabric.Snapshot{Topology: s.Topology, Links: make([]fabric.LinkState, len(s.Topology.Links))}
		for link := range seen.Links {
			seen.Links[link].Sent = fabric.Meter{Bytes: float64(w.Octets(fabric.LinkID(link))), Span: w.Now()}
		}
		seen.Jobs.Value = s.Jobs
		watcher.Add(seen, settingsAt(sample))
	}
	return watcher.Jobs()[0]
}

func TestAJobThatChangesPaceIsEstimatedSinceThen(t *testing.T) {
	plain := func(int) fabric.Settings { return fabric.Settings{} }
	for _, interval := range []fabric.Seconds{0.02, 1} {
		slowed := func(sample fabric.Seconds) string {
			return fmt.Sprintf("events: [{at: %v, slow: a, to: 50%%}]", sample*interval)
		}
		e := watchOne(t, slowed(200), interval, 400, plain)
		if !e.IsSure() {
			t.Fatalf("every %v: %+v", interval, e)
		}
		testenv.Near(t, "the period", e.Period.Value, 0.34, 0.05)
		testenv.Near(t, "the time since", e.SinceChange, 200*interval, 0.1)
		if e := watchOne(t, "", interval, 400, plain); e.SinceChange != 0 || e.Samples != 400 {
			t.Errorf("a steady job, every %v: %+v", interval, e)
		}
	}
	if e := watchOne(t, "events: [{at: 385s, slow: a, to: 50%}]", 1, 400, plain); e.SinceChange == 0 || !strings.Contains(e.Lack, "too few samples") {
		t.Errorf("a change just before the end: %+v", e)
	}
}

func TestSamplesOnATreeAreNotTakenForTheCollectives(t *testing.T) {
	treeUntil := func(end int) func(int) fabric.Settings {
		return func(sample int) (s fabric.Settings) {
			if sample < end {
				s.Trees = map[fabric.BranchKey]fabric.Branch{{Job: "a"}: {}}
			}
			return s
		}
	}
	if e := watchOne(t, "", 0.02, 300, treeUntil(300)); e.Method != "" || e.Counted != 0 || !strings.Contains(e.Lack, "aggregation tree") {
		t.Errorf("on a tree: %+v", e)
	}
	if e := watchOne(t, "", 0.02, 300, treeUntil(100)); !e.IsSure() || e.Samples != 200 {
		t.Errorf("after a tree: %+v", e)
	}
}

// BenchmarkJobEstimates logs the median and the 90th percentile of each error, on seeds that nothing was tuned on.
func BenchmarkJobEstimates(b *testing.B) {
	for _, how := range samplings {
		b.Run(how.name, func(b *testing.B) { b.Log(new(score(b, how, 1000, 25))) })
	}
}
