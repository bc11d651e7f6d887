package testenv

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/scenario"
)

// Scenario parses a scenario's text, which need not state its version.
func Scenario(t testing.TB, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte("version: 1\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// LeafSpine is the `topology` of a non-blocking leaf-spine with size leaves, spines and hosts per leaf.
func LeafSpine(size int) string {
	return fmt.Sprintf("topology: {leaf_spine: {leaves: %d, spines: %[1]d, hosts_per_leaf: %[1]d, host_rate: 100Gbps}}\n", size)
}

// ScatteredRings is the `jobs` of ring all-reduces that fill hosts h<first> and up, in an order drawn from the seed.
func ScatteredRings(first, hosts, jobs int, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	text.WriteString("jobs:\n")
	for job, ranks := range slices.Collect(slices.Chunk(random.Perm(hosts), hosts/jobs)) {
		names := make([]string, len(ranks))
		for i, host := range ranks {
			names[i] = fmt.Sprint("h", first+host)
		}
		fmt.Fprintf(&text, "- {name: job%d, hosts: [%s], steps: [{compute: %dms}, {allreduce: %dMB}]}\n",
			job, strings.Join(names, ", "), 50+random.IntN(150), 500+random.IntN(1000))
	}
	return text.String()
}

// Link finds the link from one node to another.
func Link(t testing.TB, topology *fabric.Topology, from, to string) fabric.LinkID {
	t.Helper()
	element, err := topology.Element(from + "--" + to)
	if err != nil {
		t.Fatal(err)
	}
	return element.Links[0]
}

// Pin is the route by which one switch sends the traffic for dst to a neighbour.
func Pin(t testing.TB, topology *fabric.Topology, at, dst, next string) fabric.Settings {
	t.Helper()
	link := Link(t, topology, at, next)
	node, _ := topology.NodeNamed(dst)
	return fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{{Src: topology.Links[link].From, Dst: node}: {{Link: link, Weight: 1}}}}
}

// Without returns the capacities of a topology in which some elements have failed.
func Without(t testing.TB, topology *fabric.Topology, elements ...string) []fabric.BitRate {
	t.Helper()
	capacity := topology.Capacities()
	for _, name := range elements {
		element, err := topology.Element(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range element.Links {
			capacity[link] = 0
		}
	}
	return capacity
}

// Near fails the test unless got is within a relative tolerance of want.
func Near[T ~float64](t testing.TB, what string, got, want T, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= tolerance*math.Abs(float64(want))) {
		t.Errorf("%s is %.9g, want %.9g", what, float64(got), float64(want))
	}
}
