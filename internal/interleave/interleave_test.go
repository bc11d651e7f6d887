package interleave

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/twin"
)

func caseOf(t testing.TB, text string) twin.Case {
	s := testenv.Scenario(t, text)
	return twin.Case{Topology: s.Topology, Capacity: s.Capacity, Settings: s.Settings, Jobs: s.Jobs}
}

// pairJob computes and then sends at line rate, for so many milliseconds each.
func pairJob(a, b int, compute, send float64) string {
	return fmt.Sprintf("- {name: job%d, hosts: [h%[1]d, h%d], steps: [{compute: %vms}, {allreduce: %.0fkB}]}\n", a, b, compute, send*12500)
}

// overOneUplink has a job for each pair of times.
func overOneUplink(times ...float64) string {
	text := "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 8, host_rate: 100Gbps}}\njobs:\n"
	for i := range len(times) / 2 {
		text += pairJob(i+1, i+9, times[2*i], times[2*i+1])
	}
	return text
}

func solve(t testing.TB, c twin.Case) Plan {
	t.Helper()
	p, err := Solve(t.Context(), c, Options{Seed: 1, Margin: DefaultMargin})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestKnownAnswers(t *testing.T) {
	// Each job is on two leaves, and meets one neighbour on each: the affinity graph is a ring.
	ring := func(jobs int, compute, send float64) string {
		text := fmt.Sprintf("topology: {leaf_spine: {leaves: %d, spines: 1, hosts_per_leaf: 2, host_rate: 100Gbps}}\njobs:\n", jobs)
		for i := range jobs {
			text += pairJob(2*i+1, (2*i+3)%(2*jobs)+1, compute, send)
		}
		return text
	}
	for name, c := range map[string]struct {
		text    string
		periods []float64 // the least possible in ms, or 0 for no schedule
	}{
		"two halves":              {overOneUplink(100, 100, 100, 100), []float64{200, 200}},
		"four quarters":           {overOneUplink(150, 50, 150, 50, 150, 50, 150, 50), []float64{200, 200, 200, 200}},
		"nearly equal periods":    {overOneUplink(100, 100, 98, 96), []float64{200, 200}},
		"nearly two to one":       {overOneUplink(50, 50, 148, 48), []float64{100, 200}},
		"more than the link has":  {overOneUplink(90, 110, 90, 110), []float64{220, 220}},
		"an even cycle":           {ring(6, 100, 100), []float64{200, 200, 200, 200, 200, 200}},
		"an odd cycle":            {ring(5, 120, 80), []float64{200, 200, 200, 200, 200}},
		"a job apart":             {overOneUplink(100, 100, 100, 100) + pairJob(3, 4, 100, 100), []float64{200, 200, 0}},
		"a job that is cut off":   {overOneUplink(100, 100, 100, 100, 100, 100) + "down: [h3]", []float64{200, 200, 0}},
		"periods of over a day":   {overOneUplink(5e7, 5e7, 5e7, 5e7), []float64{0, 0}},
		"too little to gain":      {overOneUplink(199, 1, 199, 1), []float64{0, 0}},
		"always communicating":    {overOneUplink(0.1, 100, 0.1, 100), []float64{0, 0}},
		"room on the link":        {strings.Replace(overOneUplink(100, 100, 100, 100), "host_rate", "uplink_rate: 200Gbps, host_rate", 1), []float64{0, 0}},
		"room for two of four":    {strings.Replace(overOneUplink(100, 100, 100, 100, 100, 100, 100, 100), "host_rate", "uplink_rate: 200Gbps, host_rate", 1), []float64{200, 200, 200, 200}},
		"a hash that may collide": {strings.Replace(overOneUplink(100, 100, 100, 100), "spines: 1", "spines: 2", 1), []float64{200, 200}},
	} {
		p := solve(t, caseOf(t, c.text))
		for job, ms := range c.periods {
			period, took := 1e3*float64(p.Schedules[job].Period), 1e3*float64(p.Scheduled.Jobs[job].Iteration.High)
			if period < ms || period > 1.02*ms || ms > 0 && took > 1.02*ms {
				t.Errorf("%s: job %d has a period of %.1f ms and takes %.1f, want %v", name, job, period, took, ms)
			}
		}
	}
}

// The oracle plays every shift on a grid, for equal periods and those in ratios of 2:1 and 3:2, and keeps the best by which both jobs gain.
func TestAgainstExhaustiveSearchInTheTwin(t *testing.T) {
	for _, times := range [][]float64{{120, 80, 110, 100}, {80, 120, 90, 110}, {60, 45, 150, 60}, {150, 50, 250, 45}, {150, 50, 250, 50}} {
		c := caseOf(t, overOneUplink(times...))
		p, best := solve(t, c), math.Inf(1)
		for _, turns := range [][2]fabric.Seconds{{1, 1}, {2, 1}, {3, 2}} {
			least := max(turns[0]*p.Random.Jobs[0].Ideal, turns[1]*p.Random.Jobs[1].Ideal)
			for length := least; length < 1.25*least; length *= 1.02 {
				for step := range 24 {
					period := length / turns[1]
					schedules := []fabric.Schedule{{Period: length / turns[0]}, {Period: period, Shift: period * fabric.Seconds(step) / 24}}
					f, err := twin.Predict(held(c, schedules), twin.Options{Iterations: judgedIterations})
					if err != nil {
						t.Fatal(err)
					}
					if gains := func(job int) bool {
						free := min(p.Random.Jobs[job].Iteration.Mean, p.Together.Jobs[job].Iteration.Mean)
						return f.Jobs[job].Iteration.Mean*(1+DefaultMargin) < free*(1-minGain)
					}; gains(0) && gains(1) {
						best = min(best, meanSlowdown(c.Jobs, f))
					}
				}
			}
		}
		if got := meanSlowdown(c.Jobs, p.Scheduled); math.IsInf(best, 1) != (p.Schedules[0].Period == 0) || got > best*(1+DefaultMargin+0.01) {
			t.Errorf("%v: the slowdown is %.3f with %v, and could be %.3f", times, got, p.Schedules, best)
		}
	}
}

func TestAPlanDoesNotDependOnPresentSchedules(t *testing.T) {
	first := solve(t, caseOf(t, overOneUplink(140, 60, 135, 60, 150, 55)))
	if again := solve(t, first.Case); first.Schedules[2].Period == 0 || !reflect.DeepEqual(first.Offer(), again.Offer()) {
		t.Errorf("first %v, then %v", first.Schedules, again.Schedules)
	}
}

func TestOnlyJobsThatGainAreHeld(t *testing.T) {
	count := 0
	for seed := range uint64(3) {
		p := solve(t, caseOf(t, overOneUplink(100, 100, 110, 85, 300+40*float64(seed), 3)))
		for job, schedule := range p.Schedules {
			if schedule.Period > 0 {
				if count++; p.Scheduled.Jobs[job].Iteration.Mean >= min(p.Random.Jobs[job].Iteration.Mean, p.Together.Jobs[job].Iteration.Mean) {
					t.Errorf("seed %d: job %d is held and does not gain", seed, job)
				}
			}
		}
	}
	if count == 0 {
		t.Error("no job was held")
	}
}

func TestRefusals(t *testing.T) {
	c := caseOf(t, overOneUplink(100, 100, 100, 100))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Solve(ctx, c, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
	for len(c.Jobs) <= maxJobs {
		c.Jobs = append(c.Jobs, c.Jobs[0])
	}
	if _, err := Solve(t.Context(), c, Options{}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with too many jobs: %v", err)
	}
}

func TestSchedulesLeaveRoomForRoCEsOverheads(t *testing.T) {
	c := caseOf(t, overOneUplink(4, 4, 4, 4))
	c.RoCE = new(fabric.DefaultRoCE())
	p := solve(t, c)
	f, err := twin.Predict(held(c, p.Schedules), twin.Options{Engine: twin.Packet})
	if err != nil {
		t.Fatal(err)
	}
	for i, job := range f.Jobs {
		testenv.Near(t, "an iteration in the packet engine", job.Iteration.Mean, p.Schedules[i].Period, 1e-6)
	}
}
