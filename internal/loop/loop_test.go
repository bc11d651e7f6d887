package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/te"
)

// A rig runs the loop against the lab's world in virtual time, with one interval to the second.
type rig struct {
	t        *testing.T
	scenario *scenario.Scenario
	world    *world.World
	loop     *Loop
	decide   func(policy.Situation) (policy.Decision, error)

	silent, refusing map[string]bool // by switch
	diskFull         bool
	slowPlans        bool // plans are never answered
	crashInWrite     bool

	writes  int
	reports []Kind
	journal []actuator.Entry
}

func newRig(t *testing.T, text string, apply bool) *rig {
	s := testenv.Scenario(t, text)
	return &rig{
		t: t, scenario: s, world: world.New(s, 1), silent: map[string]bool{}, refusing: map[string]bool{},
		loop:   New(Config{Topology: s.Topology, Apply: apply, Settle: time.Second / 2, Tolerance: 0.03}),
		decide: policy.NewArbiter(0.01, 1, pinning.New(1), te.New(1)).Decide,
	}
}

func (r *rig) now() time.Time { return time.Unix(1e9, 0).Add(r.world.Now().Duration()) }

func (r *rig) name(node fabric.NodeID) string { return r.scenario.Topology.Nodes[node].Name }

func (r *rig) snapshot() *fabric.Snapshot {
	topology := r.scenario.Topology
	s := &fabric.Snapshot{Time: r.now(), Topology: topology, Jobs: fabric.Observed[[]fabric.Job]{Value: r.scenario.Jobs, Quality: fabric.Fresh}}
	meter := func(octets uint64) fabric.Meter {
		return fabric.Meter{Rate: fabric.Observed[fabric.BitRate]{Quality: fabric.Fresh}, Bytes: float64(octets), Span: r.world.Now()}
	}
	for _, node := range topology.Nodes {
		s.Reporting = append(s.Reporting, node.IsSwitch() && !r.silent[node.Name])
	}
	for id, link := range topology.Links {
		state := fabric.LinkState{Up: fabric.Observed[bool]{Value: r.world.Table().Capacity()[id] > 0, Quality: fabric.Fresh}}
		if !r.silent[r.name(link.From)] {
			state.Sent = meter(r.world.Octets(fabric.LinkID(id)))
		}
		s.Links = append(s.Links, state)
	}
	for i, pair := range r.world.Pairs() {
		s.Tunnels = append(s.Tunnels, fabric.TunnelState{Pair: pair, Sent: meter(r.world.TunnelOctets(i))})
	}
	return s
}

func (r *rig) run(intervals int) {
	for range intervals {
		for end, arrived := r.world.Now()+1, false; !arrived; {
			arrived = r.world.Step(end)
		}
		r.step(Observed{Snapshot: r.snapshot(), Tick: true})
	}
}

func (r *rig) step(event Event) {
	for _, effect := range r.loop.Step(r.now(), event) {
		switch e := effect.(type) {
		case Report:
			r.t.Logf("%4.0fs %s: %s", float64(r.world.Now()), e.Kind, e.Text)
			r.reports = append(r.reports, e.Kind)
		case Persist:
			if r.diskFull {
				r.step(Persisted{Entry: e.Entry, Err: errors.New("the disk is full")})
				continue
			}
			r.journal = append(r.journal, e.Entry)
			r.step(Persisted{Entry: e.Entry})
		case Read:
			r.step(WasRead{r.write(fabric.Change{}, e.Nodes)})
		case Apply:
			if last := r.journal[len(r.journal)-1]; !r.diskFull && !sameChange(last.Change, e.Change) {
				r.t.Error("a write began before its journal entry")
			}
			if states := r.write(e.Change, e.Change.Devices()); !r.crashInWrite {
				r.step(Applied{states})
			}
		case Plan:
			if !r.slowPlans {
				decision, err := r.decide(e.Situation)
				r.step(Planned{Epoch: e.Situation.Epoch, Decision: decision, Err: err})
			}
		}
	}
}

func (r *rig) write(change fabric.Change, nodes []fabric.NodeID) (states []actuator.State) {
	for _, node := range nodes {
		only := func(n fabric.NodeID) bool { return n == node }
		state := actuator.State{Node: node, Known: true, Settings: r.world.Settings().On(only)}
		if own := change.On(only); own.Len() > 0 && r.refusing[r.name(node)] {
			state.Err = errors.New("refused")
		} else if own.Len() > 0 {
			r.writes++
			state.Settings = state.Settings.With(own)
			r.world.Configure(node, state.Settings, nil)
		}
		states = append(states, state)
	}
	return states
}

func (r *rig) play(name string, restore bool) {
	element, err := r.scenario.Topology.Element(name)
	if err != nil {
		r.t.Fatal(err)
	}
	r.world.Play(scenario.Event{Element: element, Restore: restore})
}

// expect checks the reports since the last call.
func (r *rig) expect(kinds ...Kind) {
	r.t.Helper()
	if got := slices.DeleteFunc(r.reports, func(k Kind) bool { return k == Declined }); !slices.Equal(got, kinds) {
		r.t.Fatalf("reports are %v, want %v", got, kinds)
	}
	r.reports = nil
}

func (r *rig) expectEntries(want int) {
	r.t.Helper()
	if got := r.world.Settings().Len(); got != want {
		r.t.Fatalf("the switches hold %d entries, want %d", got, want)
	}
}

func (r *rig) blackHoled() int {
	flows, _ := r.world.BlackHoled()
	return flows
}

// funnel is bad advice that claims a great gain: it sends everything through spine1.
func (r *rig) funnel(s policy.Situation) (policy.Decision, error) {
	var settings fabric.Settings
	for host := range 16 {
		for leaf := range 4 {
			if leaf != host/4 {
				pin := testenv.Pin(r.t, s.Case.Topology, fmt.Sprint("leaf", leaf+1), fmt.Sprint("h", host+1), "spine1")
				settings = settings.With(fabric.Diff(fabric.Settings{}, pin))
			}
		}
	}
	return policy.Decision{Policy: "funnel", Proposal: policy.Proposal{Change: fabric.Diff(s.Case.Settings, settings)}, Before: 2, After: 1}, nil
}

var rings = testenv.LeafSpine(4) + `
jobs:
- {name: a, hosts: [h1, h5, h9, h13], steps: [{compute: 20ms}, {allreduce: 1GB}]}
- {name: b, hosts: [h2, h6, h10, h14], steps: [{compute: 25ms}, {allreduce: 1GB}]}
- {name: c, hosts: [h3, h7, h11, h15], steps: [{compute: 30ms}, {allreduce: 1GB}]}
- {name: d, hosts: [h4, h8, h12, h16], steps: [{compute: 35ms}, {allreduce: 1GB}]}
`

func settled(t *testing.T) *rig {
	r := newRig(t, rings, true)
	r.run(15)
	r.expect(Changed, Kept)
	return r
}

func TestAFailedLinkIsClearedWithinOneIntervalWhateverElseIsStuck(t *testing.T) {
	for name, hinder := range map[string]func(*rig){
		"nothing":     func(*rig) {},
		"a slow plan": func(r *rig) { r.slowPlans = true },
		"a full disk": func(r *rig) { r.diskFull = true },
		"a pause":     func(r *rig) { r.step(Paused{On: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := settled(t)
			hinder(r)
			r.run(1)
			if r.play("leaf1--spine2", false); r.blackHoled() == 0 {
				t.Fatal("the failure black-holed nothing")
			}
			if r.run(1); r.blackHoled() != 0 {
				t.Errorf("%d flows are still black-holed", r.blackHoled())
			}
		})
	}
}

func TestARefusedWithdrawalIsTriedAgain(t *testing.T) {
	r := settled(t)
	r.refusing["leaf1"] = true
	r.play("leaf1--spine2", false)
	r.run(2)
	r.refusing["leaf1"] = false
	stuck := r.blackHoled()
	if r.run(1); stuck == 0 || r.blackHoled() != 0 {
		t.Errorf("black-holed flows went from %d to %d", stuck, r.blackHoled())
	}
}

func TestSteadyInputMeansNoWrites(t *testing.T) {
	demands := testenv.File(t, "demands.csv", "t,a>c,b>c\n0,600,300\n")
	for name, text := range map[string]string{
		"rings":          rings,
		"oversubscribed": strings.Replace(rings, "spines: 4", "spines: 3", 1),
		"demands": fmt.Sprintf(`demands_file: %q
topology: {switches: [a, b, c], links: [{a: a, b: b, rate: 1G}, {a: b, b: c, rate: 1G}, {a: a, b: c, rate: 1G}]}`, demands),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, text, true)
			r.run(40)
			writes := r.writes
			if r.run(200); writes == 0 || r.writes != writes {
				t.Errorf("writes went from %d to %d", writes, r.writes)
			}
			if u, ok := r.world.Utilization(); ok {
				testenv.Near(t, "the peak utilisation", u.Now, 0.45, 0.02)
			}
		})
	}
}

func TestShadowModeSaysOnceWhatItWouldDo(t *testing.T) {
	r := newRig(t, rings, false)
	r.run(100)
	r.expect(Proposed)
	r.expectEntries(0)
}

func TestAHarmfulChangeIsUndoneAndNotRepeated(t *testing.T) {
	r := settled(t)
	good := r.world.Settings()
	r.decide = r.funnel
	r.run(3)
	r.expect(Changed, Regressed, RolledBack)
	if left := fabric.Diff(good, r.world.Settings()); left.Len() > 0 {
		t.Errorf("%d entries were not restored", left.Len())
	}
	r.run(100)
	r.expect(Problem)
}

func TestAnUndoDoesNotRestoreARouteOverAFailedLink(t *testing.T) {
	r := settled(t)
	r.decide = r.funnel
	r.run(1)
	r.refusing["leaf1"] = true
	r.run(2)
	r.play("leaf1--spine2", false)
	r.refusing["leaf1"] = false
	r.decide = func(policy.Situation) (policy.Decision, error) { return policy.Decision{}, nil }
	r.run(3)
	r.expectEntries(14)
	if r.blackHoled() != 0 {
		t.Errorf("%d flows are black-holed", r.blackHoled())
	}
}

func TestAChangeThatOneSwitchRefusesIsUndoneOnTheOthers(t *testing.T) {
	r := newRig(t, rings, true)
	r.refusing["leaf3"] = true
	r.run(5)
	r.expect(Problem, RolledBack)
	r.expectEntries(0)
	r.refusing["leaf3"] = false
	r.run(20)
	r.expect(Changed, Kept)
}

func TestNoChangeIsMadeWithoutItsUndoOnDisk(t *testing.T) {
	r := newRig(t, rings, true)
	r.diskFull = true
	r.run(20)
	r.expect(Problem)
	r.expectEntries(0)
}

func TestARestartUndoesAnUnfinishedWrite(t *testing.T) {
	r := newRig(t, rings, true)
	r.crashInWrite = true
	r.run(6)
	r.expectEntries(16)
	last := r.journal[len(r.journal)-1]
	r.crashInWrite, r.loop = false, New(Config{Topology: r.scenario.Topology, Apply: true, LastID: last.ID, Owed: last.Owed})
	r.run(1)
	r.expect(RolledBack)
	r.expectEntries(0)
	if owed := r.journal[len(r.journal)-1].Owed; owed.Len() > 0 {
		t.Errorf("%d edits are still owed", owed.Len())
	}
}

func TestSilenceHoldsTheSettings(t *testing.T) {
	r := settled(t)
	r.decide = r.funnel
	for _, node := range r.scenario.Topology.Nodes {
		r.silent[node.Name] = true
	}
	r.run(60)
	r.expect()
	r.expectEntries(16)
}

func TestARebootedSwitchIsPinnedAgain(t *testing.T) {
	r := settled(t)
	leaf, _ := r.scenario.Topology.NodeNamed("leaf2")
	r.world.Configure(leaf, fabric.Settings{}, nil)
	r.run(60)
	r.expect(Changed, Kept)
	r.expectEntries(16)
}
