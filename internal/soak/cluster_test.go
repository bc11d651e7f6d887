package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
)

// A cluster is a leaf-spine, oversubscribed two to one, with a GPU and a NIC in each host and an aggregator in each switch.
type cluster struct {
	leaves, hostsPerLeaf int
	jobSizes             []int
	lastingS             int
	idealSharing         bool // congestion costs nothing beyond sharing a link
	// A job starts or ends every jobEveryS in the mean. Every failureEveryS a cable fails, and the one before returns.
	jobEveryS, failureEveryS int
}

// Each cycle ends with a quiet time, in which policies that disagree have the leisure to show it.
const cycleS, quietS = 300, 60

var (
	large = cluster{leaves: 64, hostsPerLeaf: 16, jobSizes: []int{8, 16, 24, 32, 40, 48, 64, 96}, jobEveryS: 30, failureEveryS: 13}
	small = cluster{leaves: 8, hostsPerLeaf: 8, jobSizes: []int{8, 12, 16}, lastingS: 90, jobEveryS: 30, failureEveryS: 30}
)

func (c cluster) gpus() int { return c.leaves * c.hostsPerLeaf }

func (c cluster) spines() int { return c.hostsPerLeaf / 2 }

// steps are those of data parallelism; of that beside tensor parallelism; of a mixture of experts; or of sharded parameter servers.
func steps(random *rand.Rand, gpus int) string {
	computeMS := 200 + random.IntN(200)
	// At 100 Gbit/s, sending so much takes from half the time of the compute to all of it.
	sentMB := float64(computeMS) * 12.5 * (0.5 + 0.5*random.Float64())
	const group = 4
	switch random.IntN(4) {
	case 0:
		return fmt.Sprintf("[{compute: %dms}, {allreduce: %.0fMB}]", computeMS, sentMB/2)
	case 1:
		return fmt.Sprintf("[{compute: %dms}, {allreduce: %.0fMB, groups: {size: %d, stride: 1}}, {allreduce: %.0fMB, groups: {size: %d, stride: %d}}]",
			computeMS, sentMB/6, group, sentMB/3, gpus/group, group)
	case 2:
		return fmt.Sprintf("[{compute: %dms}, {all_to_all: %.0fMB, groups: {size: %d, stride: %d}}, {allreduce: %.0fMB}]",
			computeMS, sentMB/2, group, gpus/group, sentMB/4)
	}
	return fmt.Sprintf("[{compute: %dms}, {allreduce: {size: %.0fMB, pattern: binary_tree_star}}]", computeMS, sentMB/3)
}

// scenario has jobs that would just fill the cluster, of which about a fifth are absent at any time. None has hosts yet.
func (c cluster) scenario(t testing.TB, seed uint64) *scenario.Scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	fmt.Fprintf(&text, `topology:
  leaf_spine: {leaves: %d, spines: %d, hosts_per_leaf: %d, host_rate: 100Gbps}
  aggregators: [switchml]
`, c.leaves, c.spines(), c.hostsPerLeaf)
	if !c.idealSharing {
		text.WriteString("roce: {congestion_control: {dcqcn: {}}}\n")
	}
	text.WriteString("jobs:\n")
	var running, absent []int
	for free := c.gpus(); free >= c.jobSizes[0]; {
		if gpus := c.jobSizes[random.IntN(len(c.jobSizes))]; gpus <= free {
			job := len(running) + len(absent)
			fmt.Fprintf(&text, "- {name: job%d, workers: %d, steps: %s}\n", job, gpus, steps(random, gpus))
			if free -= gpus; job%5 == 4 {
				absent = append(absent, job)
			} else {
				running = append(running, job)
			}
		}
	}

	text.WriteString("events:\n")
	move := func(from, to *[]int) int {
		at := random.IntN(len(*from))
		job := (*from)[at]
		*from, *to = slices.Delete(*from, at, at+1), append(*to, job)
		return job
	}
	neverStarted, failed := slices.Clone(absent), ""
	for second, ends := 1, true; second < c.lastingS; second++ {
		if second%cycleS >= cycleS-quietS {
			continue
		}
		if random.IntN(c.jobEveryS) == 0 {
			if ends = !ends || len(absent) == 0; ends {
				fmt.Fprintf(&text, "- {at: %ds, stop: job%d}\n", second, move(&running, &absent))
			} else {
				fmt.Fprintf(&text, "- {at: %ds, start: job%d}\n", second, move(&absent, &running))
			}
		}
		if second%c.failureEveryS == 0 {
			if failed != "" {
				fmt.Fprintf(&text, "- {at: %ds, restore: %s}\n", second, failed)
			}
			for previous := failed; failed == previous; {
				failed = fmt.Sprintf("leaf%d--spine%d", 1+random.IntN(c.leaves), 1+random.IntN(c.spines()))
			}
			fmt.Fprintf(&text, "- {at: %ds, fail: %s}\n", second, failed)
		}
	}
	for _, job := range neverStarted { // a job runs from the beginning unless its first event starts it
		fmt.Fprintf(&text, "- {at: %dh, start: job%d}\n", c.lastingS, job)
	}
	return testenv.Scenario(t, text.String())
}

// takeEvents leaves the scenario with those of its events that are not wanted.
func takeEvents(s *scenario.Scenario, wanted func(scenario.Event) bool) []scenario.Event {
	taken := slices.DeleteFunc(slices.Clone(s.Events), func(e scenario.Event) bool { return !wanted(e) })
	s.Events = slices.DeleteFunc(s.Events, wanted)
	return taken
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
