package embedding

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/testenv"
)

func method(name string) Method {
	return Methods()[slices.IndexFunc(Methods(), func(m Method) bool { return m.Name == name })]
}

func run(t testing.TB, name string, s *Substrate, requests []Request, seed uint64) Result {
	t.Helper()
	result, err := method(name).Run(s, requests, seed, nil)
	if err == nil {
		err = Audit(s, requests, result.Outcomes)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

func substrateOf(t testing.TB, topology string, seed uint64) *Substrate {
	built := testenv.Scenario(t, "topology: "+topology).Topology
	return FromTopology(built, built.Capacities(), seed)
}

func TestThePublishedNetworkSelectsTheKnownCountsOnlyAtASmallStep(t *testing.T) {
	for seed := range uint64(5) {
		a := newAttempt(newLedger(Random(100, seed)), &Request{}, grcRank)
		var cpus []float64
		for _, site := range a.hosts {
			cpus = append(cpus, float64(a.cpus[site]))
		}
		selected := func(size int, step float64) int {
			potentials := energy{size: 10, lack: 7, distance: 3}.network(cpus, a.distances(a.hosts), size).settle(step, rand.New(rand.NewPCG(seed, 1)))
			return len(slices.DeleteFunc(potentials, func(potential float64) bool { return potential <= 0 }))
		}
		for size, want := range map[int][2]int{10: {8, 9}, 25: {21, 22}, 50: {42, 44}} {
			if got := selected(size, hopfieldStep); got < want[0] || got > want[1] {
				t.Errorf("graph %d: %d hosts for a size of %d, want %v", seed, got, size, want)
			}
		}
		if none, all := selected(25, 0.1), selected(50, 0.1); none != 0 || all != 100 {
			t.Errorf("graph %d: the published step selects %d and %d", seed, none, all)
		}
	}
}

func TestGRCSolvesItsEquation(t *testing.T) {
	// On a path with rates 1 and 3: a = .15/4 + .85b/4, c = .15/4 + .85·3b/4, and b = .15/2 + .85(a + c) = 1/2.
	for node, rank := range grcRank([]int{1, 2, 1}, []Link{{0, 1, 1}, {1, 2, 3}}) {
		testenv.Near(t, "the rank", rank, []float64{0.14375, 0.5, 0.35625}[node], 1e-3)
	}
}

func TestNoEmbedderBeatsExactSearchAndAllComeNearIt(t *testing.T) {
	names := []string{"greedy", "grc", "hopfield+greedy", "hopfield+grc", "nearest+grc"}
	excess, accepted, possible := map[string]float64{}, map[string]int{}, 0
	const cases = 150
	for seed := range uint64(cases) {
		s := Random(7, seed)
		requests := Workload{Count: 1, MaxNodes: 4, MaxDemand: 80, Load: 1}.Draw(s.Unit, seed)
		best, err := newAttempt(newLedger(s), &requests[0], grcRank).cheapest()
		if err != nil || Audit(s, requests, []Outcome{{Embedding: best}}) != nil {
			t.Fatalf("case %d: %+v, %v", seed, best, err)
		}
		least := math.Inf(1)
		if best != nil {
			_, least = requests[0].worth(best, s.Unit)
			possible++
		}
		for _, name := range names {
			if result := run(t, name, s, requests, seed); result.Accepted == 1 {
				if result.Cost < least {
					t.Errorf("case %d: %s costs %g, and exact search %g", seed, name, result.Cost, least)
				}
				accepted[name], excess[name] = accepted[name]+1, excess[name]+result.Cost/least-1
			}
		}
	}
	for _, name := range names {
		mean := excess[name] / float64(accepted[name])
		t.Logf("%s embeds %d of %d, at %.1f%% above the least cost", name, accepted[name], possible, 100*mean)
		if possible == cases || accepted[name] < possible*8/10 || mean > 0.15 {
			t.Errorf("%s is far from exact search, or every case fits", name)
		}
	}
}

const line = "{hosts: [a, b, c], switches: [s], links: [{a: a, b: s, rate: 10G}, {a: b, b: s, rate: 10G}, {a: c, b: b, rate: 10G}]}"

func parse(t *testing.T, s *Substrate, text string) []Request {
	t.Helper()
	requests, err := Parse("r.yaml", []byte("version: 1\ncpus_per_host: 8\n"+text), s)
	if err != nil {
		t.Fatal(err)
	}
	return requests
}

func TestExactSearchTakesADetourThatShortestPathsMiss(t *testing.T) {
	s := substrateOf(t, "{switches: [a, b, c], links: [{a: a, b: b, rate: 6G}, {a: a, b: c, rate: 5G}, {a: c, b: b, rate: 5G}]}", 1)
	requests := parse(t, s, `hosts: [{name: c, cpus: 0}]
requests: [{name: r, nodes: [{name: x, cpus: 1}, {name: y, cpus: 1}], links: [{a: x, b: y, rate: 4G}, {a: x, b: y, rate: 3G}, {a: x, b: y, rate: 3G}]}]`)
	if got := run(t, "grc", s, requests, 1); got.Accepted != 0 {
		t.Errorf("got %+v", got)
	}
	got := run(t, "exact", s, requests, 1)
	testenv.Near(t, "the cost", got.Cost, 2+float64((2*4e9+3e9+3e9)/s.Unit), 1e-9)
}

func TestARefusalSaysWhatIsShortAndReservesNothing(t *testing.T) {
	s := substrateOf(t, line, 1)
	requests := parse(t, s, `hosts: [{name: c, cpus: 1}]
requests:
- {name: many, nodes: [{name: w, cpus: 1}, {name: x, cpus: 1}, {name: y, cpus: 1}, {name: z, cpus: 1}]}
- {name: heavy, nodes: [{name: x, cpus: 11}]}
- {name: wide, nodes: [{name: x, cpus: 8}, {name: y, cpus: 8}], links: [{a: x, b: y, rate: 12G}]}
- {name: all, at: 0.1s, lasts: 0.2s, nodes: [{name: x, cpus: 8}, {name: y, cpus: 8}], links: [{a: x, b: y, rate: 10G}]}
- {name: again, at: 0.3s, nodes: [{name: x, cpus: 8}, {name: y, cpus: 8}], links: [{a: x, b: y, rate: 10G}]}
- {name: early, at: 0.2s, nodes: [{name: x, cpus: 2}]}`)
	for _, m := range Methods() {
		for i, outcome := range run(t, m.Name, s, requests, 1).Outcomes {
			want := []string{"short of 1 host:", `short of 3 CPUs: the node "x" needs 11`, "short of 2Gbps:", "", "short of 1 CPU:", ""}[i]
			if (outcome.Shortage == nil) != (want == "") || want != "" && !strings.HasPrefix(outcome.Shortage.String(), want) {
				t.Errorf("%s on %s: got %v, want %q", m.Name, requests[i].Name, outcome.Shortage, want)
			}
		}
	}
}

func TestAPathThatFailsHalfwayLeavesTheLedgerAsItWas(t *testing.T) {
	s := substrateOf(t, "{hosts: [a, b], switches: [s, t], links: [{a: a, b: s, rate: 20G}, {a: s, b: t, rate: 10G}, {a: t, b: b, rate: 20G}]}", 1)
	r := parse(t, s, "requests: [{name: r, nodes: [{name: x, cpus: 1}, {name: y, cpus: 1}], links: [{a: x, b: y, rate: 7G}, {a: x, b: y, rate: 5G}]}]")
	l := newLedger(s)
	outcome, _ := method("hopfield+grc").embed(l, &r[0], rand.New(rand.NewPCG(1, 1)))
	if got := outcome.Shortage; got == nil || got.Resource != Bandwidth || got.Needs != 5e9 || got.Has != 3e9 || !slices.Equal(l.cables, s.Cables) {
		t.Errorf("got %v, and left %v", got, l.cables)
	}
}

func TestTheAuditFindsEachFault(t *testing.T) {
	s := substrateOf(t, line, 1) // the sites are a, b, c and s
	request := func(cpus int, rate fabric.BitRate) Request {
		return Request{Until: 1, Nodes: []Node{{"x", cpus}, {"y", 1}}, Links: []Link{{0, 1, rate}}}
	}
	good := Embedding{[]int{0, 1}, [][]int{{0, 1}}}
	for want, c := range map[string]struct {
		Request
		Embedding
	}{
		"gives out 120":    {request(60, 1), good},
		"carries 12Gbps":   {request(1, 6e9), good},
		"of its own":       {request(1, 1), Embedding{[]int{0, 0}, [][]int{nil}}},
		`"y" has no host`:  {request(1, 1), Embedding{[]int{0, 3}, [][]int{{0}}}},
		"does not forward": {request(1, 1), Embedding{[]int{0, 2}, [][]int{{0, 1, 2}}}},
		"breaks off":       {request(1, 1), Embedding{[]int{0, 1}, [][]int{{1}}}},
		`ends at "s"`:      {request(1, 1), Embedding{[]int{0, 1}, [][]int{{0}}}},
		"left out":         {request(1, 1), Embedding{[]int{0, 1}, nil}},
	} {
		outcome := Outcome{Embedding: &c.Embedding}
		if err := Audit(s, []Request{c.Request, c.Request}, []Outcome{outcome, outcome}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheShortlistLowersCostAndRepeats(t *testing.T) {
	for name, s := range map[string]*Substrate{
		"random": Random(60, 7), "in pieces": substrateOf(t, "{switches: [a, b, c, d, e], links: [{a: a, b: b, rate: 1G}, {a: c, b: d, rate: 1G}]}", 7),
		"more hosts than neurons": substrateOf(t, "{fat_tree: {k: 8, host_rate: 100G}}", 7),
	} {
		requests := Workload{Count: 60, MaxNodes: 8, MaxDemand: 40, Load: 25}.Draw(s.Unit, 7)
		plain, listed := run(t, "grc", s, requests, 7), run(t, "hopfield+grc", s, requests, 7)
		if listed.Revenue < 0.95*plain.Revenue || name != "in pieces" && listed.Revenue/listed.Cost < 1.1*plain.Revenue/plain.Cost {
			t.Errorf("%s: revenue %g for %g with the shortlist, and %g for %g without", name, listed.Revenue, listed.Cost, plain.Revenue, plain.Cost)
		}
		if !reflect.DeepEqual(listed, run(t, "hopfield+grc", s, requests, 7)) {
			t.Errorf("%s: a second run differs", name)
		}
	}
}

func TestBadRequestsAreRefusedByLine(t *testing.T) {
	const node = "{name: x, cpus: 1}"
	for want, text := range map[string]string{
		`did you mean "a"`:   "hosts: [{name: aa, cpus: 1}]",
		"needs its `cpus`":   "requests: [{name: r, nodes: [{name: x}]}]",
		"used twice":         "requests: [{name: r, nodes: [" + node + ", " + node + "]}]",
		"cannot be a name":   `requests: [{name: "\e[2J", nodes: [` + node + "]}]",
		"has 0 nodes":        "requests: [{name: r}]",
		"lasts no time":      "requests: [{name: r, lasts: 0s, nodes: [" + node + "]}]",
		`has no node "y"`:    "requests: [{name: r, nodes: [" + node + "], links: [{a: x, b: y, rate: 1G}]}]",
		"two different ends": "requests: [{name: r, nodes: [" + node + "], links: [{a: x, b: x, rate: 1G}]}]",
	} {
		_, err := Parse("r.yaml", []byte("version: 1\n"+text), substrateOf(t, line, 1))
		if fault, ok := errors.AsType[*input.Error](err); !ok || fault.Place.Line != 2 || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q on line 2", err, want)
		}
	}
}
