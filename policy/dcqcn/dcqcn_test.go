package dcqcn

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/congestioncost"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

const twoIncasts = `
topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 8, host_rate: 100G}}
jobs:
- {name: large, hosts: [h2, h3, h4, h5, h6, h7], steps: [{parameter_server: {size: 1MB, server: h1}}]}
- {name: small, hosts: [h10, h11, h12, h13, h14], steps: [{parameter_server: {size: 1MB, server: h9}}]}
`

// A bench is a fabric in the packet engine, and a loop that makes every change and judges it after ten seconds.
type bench struct {
	*testing.T
	policy.Situation
	// verdict, unless it is nil, may alter each one. run ends after a proposal for which it reports false.
	verdict func(policy.Proposal, *policy.Verdict) bool
}

func newBench(t *testing.T) *bench {
	s := testenv.Scenario(t, twoIncasts)
	b := &bench{T: t, Situation: policy.Situation{Case: twin.Case{Topology: s.Topology, Jobs: s.Jobs, Settings: fabric.Settings{Knobs: map[fabric.Knob]uint64{}}}, LatencyWeight: 1}}
	for id, node := range s.Topology.Nodes {
		limits := map[bool]congestion.Limits{true: congestion.AnySwitch, false: congestion.MLX5}[node.IsSwitch()]
		b.Writable, b.Abilities = append(b.Writable, true), append(b.Abilities, fabric.Abilities{Knobs: limits})
		for _, part := range limits.Free() {
			b.Case.Settings.Knobs[fabric.Knob{Node: fabric.NodeID(id), Kind: congestion.Kinds[part]}] = stock[part]
		}
	}
	b.Measured = b.measure(b.Case)
	return b
}

func (b *bench) measure(c twin.Case) (m twin.Measurement) {
	f, err := twin.Predict(c, twin.Options{Engine: twin.Packet, Seed: 1, Runs: 1})
	if err != nil {
		b.Fatal(err)
	}
	for _, job := range f.Jobs {
		m.Jobs = append(m.Jobs, twin.JobMeasurement{Known: true, Iterations: float64(5 / job.Iteration.Mean), Span: 5})
	}
	m.Readings = readingsOf(c.Topology, f.Ports)
	return m
}

func (b *bench) cost(c twin.Case, m twin.Measurement) float64 {
	cost, _ := congestioncost.Of(c, m, nil, b.LatencyWeight)
	return cost.Total()
}

// run gives the proposals until there is none, and the time that each experiment among them lost against the start.
func (b *bench) run(p policy.Policy) (all []policy.Proposal, lostS []float64) {
	start := b.cost(b.Case, b.Measured)
	for range 100 {
		proposal, err := p.Propose(b.Situation)
		if err != nil {
			b.Fatal(err)
		}
		if proposal.Change.Len() == 0 {
			return append(all, proposal), lostS
		}
		c := b.Case
		c.Settings = c.Settings.With(proposal.Change)
		for knob, value := range c.Settings.Knobs {
			if kmax := c.Settings.Knobs[fabric.Knob{Node: knob.Node, Kind: fabric.ECNMaxBytes}]; !b.Abilities[knob.Node].Knobs[knob.Kind].Holds(value) || knob.Kind == fabric.ECNMinBytes && value > kmax {
				b.Fatalf("%v would be %d after: %s", knob, value, proposal.Reason)
			}
		}
		m := b.measure(c)
		loss := b.cost(c, m) - b.cost(b.Case, b.Measured)
		b.Last, b.Time = policy.Verdict{Change: b.Last.Change + 1, Policy: Name, Kept: loss < 0.03, Case: c, Measured: m, LatencyWeight: b.LatencyWeight}, b.Time.Add(10*time.Second)
		if all = append(all, proposal); strings.HasPrefix(proposal.Reason, "experiment") {
			lostS = append(lostS, 10*max(-math.Expm1(start-b.cost(c, m)), 0))
		}
		more := b.verdict == nil || b.verdict(proposal, &b.Last)
		if b.Last.Kept {
			b.Case, b.Measured = c, m
		}
		if !more {
			return all, lostS
		}
	}
	b.Fatal("the policy never rests")
	return nil, nil
}

func (b *bench) isUniform() bool {
	values := map[fabric.KnobKind]uint64{}
	for knob, value := range b.Case.Settings.Knobs {
		if seen, known := values[knob.Kind]; known && seen != value {
			return false
		}
		values[knob.Kind] = value
	}
	return true
}

func TestAdviceGoesToAllAndExperimentsToOneJob(t *testing.T) {
	b := newBench(t)
	before := b.cost(b.Case, b.Measured)
	proposals, _ := b.run(New(Options{Model: models.Shipped(models.CriticKind), Experiments: 5}))
	if first := proposals[0]; first.Experiment || len(first.Change.Devices()) != len(b.Case.Topology.Nodes) || first.OwnGain < 0.2 {
		t.Errorf("the first proposal is %+v", first)
	}
	experiments := slices.DeleteFunc(proposals, func(p policy.Proposal) bool { return !strings.HasPrefix(p.Reason, "experiment") })
	for _, p := range experiments {
		canary := congestioncost.DevicesOfJob(b.Case.Topology, &b.Case.Jobs[map[bool]int{true: 1}[strings.Contains(p.Reason, "job small")]])
		if slices.ContainsFunc(p.Change.Devices(), func(node fabric.NodeID) bool { return !slices.Contains(canary, node) }) {
			t.Errorf("%s: it touches %v, beyond %v", p.Reason, p.Change.Devices(), canary)
		}
	}
	if after := b.cost(b.Case, b.Measured); len(experiments) != 5 || after > before-0.2 || !b.isUniform() {
		t.Errorf("after %d experiments the cost is %.2f of what it was, under %v", len(experiments), math.Exp(after-before), b.Case.Settings.Knobs)
	}
}

func TestExperimentsAloneGainAndTheBestIsGivenToAll(t *testing.T) {
	b := newBench(t)
	before := b.cost(b.Case, b.Measured)
	b.run(New(Options{Experiments: 30, MaxStep: 0.3}))
	if after := b.cost(b.Case, b.Measured); after > before-0.1 || !b.isUniform() {
		t.Errorf("the cost is %.2f of what it was, under %v", math.Exp(after-before), b.Case.Settings.Knobs)
	}
}

func TestExperimentsStopWithinTheirBudgetOfHarmAndLeaveAllDevicesAlike(t *testing.T) {
	const budgetS = 3
	b := newBench(t)
	b.run(New(Options{Model: models.Shipped(models.CriticKind), Experiments: -1}))
	_, lostS := b.run(New(Options{Experiments: 80, MaxStep: 1, MaxLoss: 0.3, HarmBudget: budgetS}))
	if len(lostS) == 80 || floats.Sum(lostS) == 0 || floats.Sum(lostS[:len(lostS)-1]) > budgetS || !b.isUniform() {
		t.Errorf("the experiments lost %.2f s, and all devices are alike: %v", lostS, b.isUniform())
	}
	if proposals, _ := b.run(New(Options{HarmBudget: 0.01})); len(proposals) != 1 || !strings.Contains(proposals[0].Holding, "harm_budget") {
		t.Errorf("with no room for one experiment it proposes %+v", proposals)
	}
}

func TestMissingOrDisabledCountersHoldTheSettings(t *testing.T) {
	each := func(change func(r *twin.Reading)) func(*bench) {
		return func(b *bench) {
			for id := range b.Measured.Readings {
				change(&b.Measured.Readings[id])
			}
		}
	}
	without := func(kind fabric.KnobKind) func(*bench) {
		return func(b *bench) {
			maps.DeleteFunc(b.Case.Settings.Knobs, func(knob fabric.Knob, _ uint64) bool { return knob.Kind == kind })
		}
	}
	blindLeaf := func(peak twin.Mean) func(*bench) {
		return func(b *bench) {
			for _, link := range b.Case.Topology.Nodes[0].Out {
				b.Measured.Readings[link].Marks.Value, b.Measured.Readings[link].QueuePeakBytes = 0, peak
			}
		}
	}
	for want, spoil := range map[string]func(*bench){
		"the queues of leaf1 pass Kmax":         blindLeaf(twin.Mean{Value: 1.3 * float64(stock[congestion.Kmax]), Count: 1}),
		"none are counted on leaf1":             blindLeaf(twin.Mean{}),
		"no count of ECN marks from leaf1":      each(func(r *twin.Reading) { r.Marks = twin.Mean{} }),
		"no count of congestion notifications":  each(func(r *twin.Reading) { r.Notices = twin.Mean{} }),
		"yet no switch counts marks":            each(func(r *twin.Reading) { r.Marks.Value, r.QueuePeakBytes = 0, twin.Mean{} }),
		"pass Kmax, yet no marks":               each(func(r *twin.Reading) { r.Marks.Value, r.QueuePeakBytes.Value = 0, 3*r.QueuePeakBytes.Value }),
		"yet no NIC acts on a notification":     each(func(r *twin.Reading) { r.Notices.Value = 0 }),
		"DCQCN cannot be tuned on h1":           without(fabric.HyperMbps),
		"no switch's ECN thresholds can be wri": without(fabric.ECNPercent),
	} {
		b := newBench(t)
		spoil(b)
		if p, err := New(Options{Model: models.Shipped(models.CriticKind)}).Propose(b.Situation); err != nil || p.Change.Len() > 0 || !strings.Contains(p.Holding, want) {
			t.Errorf("got %d turns and %q, %v; want none and %q", p.Change.Len(), p.Holding, err, want)
		}
	}
}

func TestACalmFabricIsLeftAlone(t *testing.T) {
	b := newBench(t)
	b.Case.Jobs = testenv.Scenario(t, strings.Split(twoIncasts, "jobs")[0]+"jobs: [{name: ring, workers: 4, steps: [{allreduce: 1MB}]}]").Jobs
	b.Measured = b.measure(b.Case)
	if proposals, _ := b.run(New(Options{Model: models.Shipped(models.CriticKind)})); len(proposals) != 1 || proposals[0].Holding != "" {
		t.Errorf("it proposes %+v", proposals)
	}
}

func TestPeaksCountAsUnknownIfThePortsThatMarkReportNone(t *testing.T) {
	b := newBench(t)
	for id, r := range b.Measured.Readings {
		if r.Marks.Value > 0 {
			b.Measured.Readings[id].QueuePeakBytes = twin.Mean{}
		}
	}
	if seen := shapeOf(b.Case.Topology, b.Case.Jobs, 1e6).symptomsOf(b.Case.Topology, b.Measured.Readings); seen.hasQueues {
		t.Errorf("the critic is told that %v", seen)
	}
}

func TestLatencyCountsOnceOthersSend(t *testing.T) {
	b := newBench(t)
	alone := LatencyWeight(b.Case, b.Measured)
	b.Case.Flows = testenv.Scenario(t, twoIncasts+"flows: [{src: h8, dst: h1, size: 20kB}]").Flows
	if beside := LatencyWeight(b.Case, b.measure(b.Case)); alone != queueAversion || beside != 1 {
		t.Errorf("the weight is %v alone and %v beside a mouse", alone, beside)
	}
}

func TestAnotherKindOfModelIsSetAside(t *testing.T) {
	var trouble error
	p, err := New(Options{Model: models.Shipped(models.ForecasterKind), OnTrouble: func(err error) { trouble = err }}).Propose(newBench(t).Situation)
	if err != nil || trouble == nil || !p.Experiment {
		t.Errorf("it proposes %+v, %v, after %v", p, err, trouble)
	}
}

func TestTrainingRepeatsAndTheShippedCriticWins(t *testing.T) {
	if !models.Shipped(models.CriticKind).HeldOut.Wins() {
		t.Error("the shipped critic does not beat fixed settings")
	}
	var texts [2][]byte
	for i := range texts {
		file, err := train(3, 1, 2, nil)
		if err != nil {
			t.Fatal(err)
		}
		texts[i], _ = file.Encode()
	}
	if !slices.Equal(texts[0], texts[1]) {
		t.Error("one seed gave two models")
	}
}
