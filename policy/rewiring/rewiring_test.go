package rewiring

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/outage"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

func situationOf(t testing.TB, text string) policy.Situation {
	s := testenv.Scenario(t, text)
	return policy.Situation{
		Case: twin.Case{Topology: s.Topology, Capacity: s.Capacity, Settings: s.Settings, Jobs: s.Jobs}, Writable: slices.Repeat([]bool{true}, len(s.Topology.Nodes)),
	}
}

func propose(t testing.TB, s policy.Situation, options Options) policy.Proposal {
	proposal, err := New(options).Propose(s)
	if err != nil {
		t.Fatal(err)
	}
	return proposal
}

func slowdownAfter(t testing.TB, c twin.Case, change fabric.Change, seed uint64) float64 {
	_, c = outage.Rewired(c, change)
	forecast, err := twin.Predict(c, twin.Options{Engine: twin.Flow, Seed: seed, Runs: judgedRuns, UnknownPhases: true})
	if err != nil {
		t.Fatal(err)
	}
	return outage.MeanSlowdown(c.Jobs, forecast)
}

// rivals both want the port of leaf1, and the one that has it needs it a little less.
const rivals = `topology:
  leaf_spine: {leaves: 3, spines: 1, hosts_per_leaf: 2, host_rate: 100G, uplink_rate: 25G}
  circuit_switches: [{name: ocs, ports: [leaf1, leaf2, leaf3], rate: 100G}]
circuits: [{at: ocs, between: [leaf1, leaf2]}]
jobs:
- {name: old, hosts: [h1, h3], steps: [{compute: 100ms}, {allreduce: 500MB}]}
- {name: new, hosts: [h2, h5], steps: [{compute: 100ms}, {allreduce: 1GB}]}
`

func TestCircuitsChangeOnlyIfTheGainRepaysTheOutage(t *testing.T) {
	s := situationOf(t, rivals)
	for horizon, repays := range map[fabric.Seconds]bool{600: true, 20: false} {
		decision, err := policy.NewArbiter(0.01, 1, New(Options{Horizon: horizon})).Decide(s)
		if err != nil || decision.Accepted() != repays {
			t.Errorf("within %v the decision is %+v, %v", horizon, decision, err)
		}
		if free := slowdownAfter(t, s.Case, decision.Change, 1); repays && decision.After <= free {
			t.Errorf("the arbiter forecasts %.4f, and %.4f would be without an outage", decision.After, free)
		}
	}
}

func TestWhatCannotBeDrainedOrHasFailedIsLeftAlone(t *testing.T) {
	for name, spoil := range map[string]func(*policy.Situation, *fabric.CircuitSwitch){
		"an unwritable leaf":           func(s *policy.Situation, at *fabric.CircuitSwitch) { s.Writable[at.Ports[1].Switch] = false },
		"an unwritable circuit switch": func(s *policy.Situation, at *fabric.CircuitSwitch) { s.Writable[at.Node] = false },
		"a drained port": func(s *policy.Situation, at *fabric.CircuitSwitch) {
			s.Case.Settings.Knobs[at.Ports[2].Metric()] = fabric.DrainMetric
		},
		"somebody's cross-connect": func(s *policy.Situation, at *fabric.CircuitSwitch) { s.Case.Settings.Knobs[at.Knob(&at.Ports[2])] = 40 },
	} {
		s := situationOf(t, rivals)
		spoil(&s, s.Case.Topology.CircuitSwitches[0])
		if proposal := propose(t, s, Options{}); proposal.Change.Len() > 0 {
			t.Errorf("with %s, it proposes %s", name, proposal.Reason)
		}
	}
	if proposal := propose(t, situationOf(t, strings.Replace(rivals, "circuits: [{at: ocs, between: [leaf1, leaf2]}]", "down: [ocs]", 1)), Options{}); proposal.Change.Len() > 0 {
		t.Errorf("on a failed circuit switch, it proposes %s", proposal.Reason)
	}
}

// randomCase has four jobs on two or three of five leaves each, and two circuit switches without circuits.
func randomCase(seed uint64) string {
	random, used := rand.New(rand.NewPCG(seed, 0)), make([]int, 5)
	text := `topology:
  leaf_spine: {leaves: 5, spines: 1, hosts_per_leaf: 4, host_rate: 100G, uplink_rate: 50G}
  circuit_switches: [{name: a, ports: [leaf1, leaf2, leaf3, leaf4, leaf5], rate: 100G}, {name: b, ports: [leaf1, leaf2, leaf3, leaf4, leaf5], rate: 100G}]
jobs:
`
	for job := range 4 {
		var hosts []string
		for _, leaf := range random.Perm(5)[:2+random.IntN(2)] {
			used[leaf]++
			hosts = append(hosts, fmt.Sprint("h", 4*leaf+used[leaf]))
		}
		text += fmt.Sprintf("- {name: j%d, hosts: [%s], steps: [{compute: %dms}, {allreduce: %dMB}]}\n", job, strings.Join(hosts, ", "), 50+random.IntN(150), 200+random.IntN(1800))
	}
	return text
}

// matchings lists every way to join some of the ports, from none being joined.
func matchings(at *fabric.CircuitSwitch, ports []fabric.CircuitPort) [][]fabric.Turn {
	if len(ports) < 2 {
		return [][]fabric.Turn{nil}
	}
	all := matchings(at, ports[1:])
	for i := 1; i < len(ports); i++ {
		circuit := []fabric.Turn{{Knob: at.Knob(&ports[0]), After: uint64(ports[i].Number)}, {Knob: at.Knob(&ports[i]), After: uint64(ports[0].Number)}}
		for _, rest := range matchings(at, slices.Concat(ports[1:i], ports[i+1:])) {
			all = append(all, slices.Concat(circuit, rest))
		}
	}
	return all
}

// BenchmarkBesideExhaustiveSearch scores both on hash functions that neither chose by.
func BenchmarkBesideExhaustiveSearch(b *testing.B) {
	const cases, firstSeed, chosenBy, scoredBy = 20, 201, 1, 2
	var none, chosen, best, worstRatio float64
	for seed := range uint64(cases) {
		s := situationOf(b, randomCase(firstSeed+seed))
		first, second := s.Case.Topology.CircuitSwitches[0], s.Case.Topology.CircuitSwitches[1]
		least, optimum := 1e9, fabric.Change{}
		for i, one := range matchings(first, first.Ports) {
			for _, other := range matchings(second, second.Ports)[i:] { // the two switches are alike
				change := fabric.Change{Knobs: slices.Concat(one, other)}
				if slowdown := slowdownAfter(b, s.Case, change, chosenBy); slowdown < least {
					least, optimum = slowdown, change
				}
			}
		}
		own, exhaustive := slowdownAfter(b, s.Case, propose(b, s, Options{Seed: chosenBy}).Change, scoredBy), slowdownAfter(b, s.Case, optimum, scoredBy)
		none, chosen, best, worstRatio = none+slowdownAfter(b, s.Case, fabric.Change{}, scoredBy), chosen+own, best+exhaustive, max(worstRatio, own/exhaustive)
	}
	b.ReportMetric(none/cases, "no-circuits")
	b.ReportMetric(chosen/cases, "policy")
	b.ReportMetric(best/cases, "exhaustive")
	b.ReportMetric(worstRatio, "worst-ratio")
}

// Three hidden matchings of twelve leaves each give a pair of hosts a job, so circuits for all exist.
func TestPlantedMatchingsAreFound(t *testing.T) {
	const leaves = "[leaf1, leaf2, leaf3, leaf4, leaf5, leaf6, leaf7, leaf8, leaf9, leaf10, leaf11, leaf12]"
	for seed := range uint64(4) {
		random, jobs := rand.New(rand.NewPCG(seed, 1)), "jobs:\n"
		text := "topology:\n  leaf_spine: {leaves: 12, spines: 1, hosts_per_leaf: 3, host_rate: 100G, uplink_rate: 25G}\n  circuit_switches:\n"
		for round := 1; round <= 3; round++ {
			text += fmt.Sprintf("  - {name: ocs%d, ports: %s, rate: 100G}\n", round, leaves)
			for pair := range slices.Chunk(random.Perm(12), 2) {
				jobs += fmt.Sprintf("- {name: j%d, hosts: [h%[1]d, h%d], steps: [{compute: 100ms}, {allreduce: 1GB}]}\n", 3*pair[0]+round, 3*pair[1]+round)
			}
		}
		if change := propose(t, situationOf(t, text+jobs), Options{}).Change; change.Len() != 36 {
			t.Errorf("seed %d gets %d of 36 cross-connects", seed, change.Len())
		}
	}
}

func TestARingGetsACircuitForEachHop(t *testing.T) {
	s := situationOf(t, `topology:
  leaf_spine: {leaves: 8, spines: 1, hosts_per_leaf: 1, host_rate: 100G, uplink_rate: 25G}
  circuit_switches:
  - {name: a, ports: [leaf1, leaf2, leaf3, leaf4, leaf5, leaf6, leaf7, leaf8], rate: 100G}
  - {name: b, ports: [leaf1, leaf2, leaf3, leaf4, leaf5, leaf6, leaf7, leaf8], rate: 100G}
jobs: [{name: ring, hosts: [h1, h5, h2, h8, h3, h6, h4, h7], steps: [{compute: 100ms}, {allreduce: 1GB}]}]
`)
	change := propose(t, s, Options{}).Change
	if slowdown := slowdownAfter(t, s.Case, change, 1); change.Len() != 16 || slowdown > 1.001 {
		t.Errorf("%d cross-connects leave a slowdown of %.3f", change.Len(), slowdown)
	}
	if _, s.Case = outage.Rewired(s.Case, change); propose(t, s, Options{}).Change.Len() > 0 {
		t.Error("the same jobs get other circuits")
	}
}
