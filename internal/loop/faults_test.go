package loop

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/lab/world"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/te"
)

var seeds = flag.Int("seeds", 150, "how many histories of faults to simulate")

const (
	stormSeconds = 70
	calmSeconds  = 25
	// A call that gets no answer takes this long, and a write may still land some time after that.
	timeoutSeconds = 5
	lateSeconds    = 4
	// graceSeconds is how long a black hole may last while the daemon runs and can reach every switch.
	graceSeconds = 3
)

// A storm runs the real loop, arbiter and policies in virtual time. Every effect is answered after a
// random delay, and anything may go wrong on the way. Only the actuator's calls are stood in for.
type storm struct {
	*rig
	random *rand.Rand
	agenda []appointment

	life        int // counts the daemon's starts; an answer for an earlier one is lost
	running     bool
	clockOffset time.Duration
	badAdvice   bool
	failed      []string
	troubledTo  fabric.Seconds // until when the daemon may be unable to repair
	linksAt     fabric.Seconds // when a link last changed
	holeSince   fabric.Seconds
	faults      []string
}

type appointment struct {
	at fabric.Seconds
	do func()
}

func (s *storm) after(delay fabric.Seconds, do func()) {
	at := s.world.Now() + delay
	place, _ := slices.BinarySearchFunc(s.agenda, at, func(a appointment, at fabric.Seconds) int {
		if a.at <= at {
			return -1
		}
		return 1
	})
	s.agenda = slices.Insert(s.agenda, place, appointment{at, do})
}

func (s *storm) upTo(most fabric.Seconds) fabric.Seconds {
	return most * fabric.Seconds(s.random.Float64())
}

func (s *storm) stormy(chance float64) bool {
	return s.world.Now() < stormSeconds && s.random.Float64() < chance
}

func (s *storm) troubled(seconds fabric.Seconds) {
	s.troubledTo = max(s.troubledTo, s.world.Now()+seconds)
}

func (s *storm) fault(format string, args ...any) {
	s.faults = append(s.faults, fmt.Sprintf("at %.2f s ", float64(s.world.Now()))+fmt.Sprintf(format, args...))
}

// answer delivers an event later, to the daemon that asked for it.
func (s *storm) answer(delay fabric.Seconds, event func() Event) {
	life := s.life
	s.after(delay, func() {
		if s.running && life == s.life {
			s.deliver(event())
		}
	})
}

func (s *storm) start() {
	config := Config{Topology: s.scenario.Topology, Apply: true, Settle: time.Second / 2, Tolerance: 0.03}
	for _, entry := range s.journal {
		entry.ID = max(config.Last.ID, entry.ID)
		config.Last = entry
	}
	s.life, s.running, s.loop = s.life+1, true, New(config)
	s.decide = policy.NewArbiter(0.01, 1, pinning.New(1), te.New(1)).Decide
}

func (s *storm) crash() {
	down := s.upTo(4)
	s.running = false
	s.troubled(down + 1)
	s.after(down, s.start)
}

func (s *storm) observe(tick bool) {
	if s.running {
		snapshot := s.snapshot()
		snapshot.Time = snapshot.Time.Add(s.clockOffset)
		s.deliver(Observed{Snapshot: snapshot, Tick: tick})
	}
}

func (s *storm) deliver(event Event) {
	for queue := []Event{event}; len(queue) > 0 && s.running; queue = queue[1:] {
		for _, effect := range s.loop.Step(s.now().Add(s.clockOffset), queue[0]) {
			switch e := effect.(type) {
			case Persist:
				if s.diskFull {
					queue = append(queue, Persisted{e.Entry, errors.New("the disk is full")})
				} else {
					s.journal, queue = append(s.journal, e.Entry), append(queue, Persisted{Entry: e.Entry})
				}
			case Read:
				s.read(e.Node)
			case Apply:
				s.apply(e.Change)
			case Plan:
				s.plan(e.Situation)
			case Report:
				s.reports = append(s.reports, e.Kind)
			}
			if _, isReport := effect.(Report); !isReport && s.stormy(0.004) {
				s.crash()
				return
			}
		}
	}
}

func (s *storm) held(node fabric.NodeID) actuator.State {
	return actuator.State{Node: node, Known: true, Settings: s.world.Settings().On(func(n fabric.NodeID) bool { return n == node })}
}

func lost(node fabric.NodeID) actuator.State {
	return actuator.State{Node: node, Err: errors.New("timed out")}
}

func (s *storm) read(node fabric.NodeID) {
	if s.silent[s.name(node)] || s.stormy(0.03) {
		s.troubled(timeoutSeconds + 1)
		s.answer(timeoutSeconds, func() Event { return WasRead{lost(node)} })
		return
	}
	state := s.held(node) // which a write may overtake before the answer is back
	s.answer(s.upTo(0.6), func() Event { return WasRead{state} })
}

func (s *storm) plan(situation policy.Situation) {
	decision, err := s.decide(situation)
	if s.badAdvice && s.stormy(0.5) {
		decision = s.randomAdvice(situation)
	}
	s.answer(s.upTo(1.5), func() Event { return Planned{Epoch: situation.Epoch, Decision: decision, Err: err} })
}

// randomAdvice claims a great gain for routes to any neighbours at all, which may loop or lead nowhere.
func (s *storm) randomAdvice(situation policy.Situation) policy.Decision {
	topology, advice := s.scenario.Topology, fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{}}
	for range 1 + s.random.IntN(3) {
		link, dst := fabric.LinkID(s.random.IntN(len(topology.Links))), fabric.NodeID(s.random.IntN(len(topology.Nodes)))
		if from := topology.Links[link].From; situation.Writable[from] && from != dst {
			advice.Routes[fabric.Pair{Src: from, Dst: dst}] = []fabric.NextHop{{Link: link, Weight: 1}}
		}
	}
	present := situation.Case.Settings
	change := fabric.Diff(present, present.With(fabric.Diff(fabric.Settings{}, advice)))
	return policy.Decision{Policy: "random", Proposal: policy.Proposal{Change: change}, Before: 2, After: 1}
}

// apply does what the actuator would with a switch that may lose, delay, half apply or misreport a write.
func (s *storm) apply(change fabric.Change) {
	node := change.Devices()[0]
	s.checkUndo(change, node)
	land := func(part fabric.Change) {
		holes, _ := s.world.BlackHoled()
		s.world.Configure(node, s.held(node).Settings.With(part), nil)
		if after, _ := s.world.BlackHoled(); after > holes && s.world.Now() > max(s.linksAt+graceSeconds, s.troubledTo) {
			s.fault("a write to %s made a loop or a black hole", s.name(node))
		}
	}
	pending, delay, misbehaves := change.Pending(s.held(node).Settings), s.upTo(0.4), s.stormy(0.25)
	switch mishap := s.random.IntN(4); {
	case s.silent[s.name(node)] || misbehaves && mishap == 0: // lost
		s.troubled(timeoutSeconds + 2)
		s.answer(timeoutSeconds, func() Event { return Applied{lost(node)} })
		return
	case misbehaves && mishap == 1: // late, perhaps long after we gave up
		s.troubled(timeoutSeconds + lateSeconds + 2)
		s.after(s.upTo(timeoutSeconds+lateSeconds), func() { land(pending) })
		s.answer(timeoutSeconds, func() Event { return Applied{lost(node)} })
		return
	case misbehaves && mishap == 2: // partial
		pending = fabric.Change{Routes: pending.Routes[:len(pending.Routes)/2], Tunnels: pending.Tunnels[:len(pending.Tunnels)/2]}
	case misbehaves: // accepted, and not applied
		pending = fabric.Change{}
	}
	if misbehaves {
		s.troubled(2)
	}
	s.after(delay, func() { land(pending) }) // a request that has left lands even if we crash
	s.answer(delay, func() Event {
		state := s.held(node)
		if change.Inverse().Pending(state.Settings).Len() < change.Len() {
			state.Err = errors.New("it reads back differently")
		}
		return Applied{state}
	})
}

// checkUndo requires of a new change that the journal's last entry would have a restart undo it.
func (s *storm) checkUndo(change fabric.Change, node fabric.NodeID) {
	if w := s.loop.devices.byNode[node].write; w == nil || w.kind != Changed {
		return
	}
	var owed fabric.Change
	if len(s.journal) > 0 {
		owed = s.journal[len(s.journal)-1].Owed.On(func(n fabric.NodeID) bool { return n == node })
	}
	if !sameChange(owed, change.Inverse()) {
		s.fault("a change to %s has no undo on disk", s.name(node))
	}
}

// disturb makes one second's worth of trouble.
func (s *storm) disturb() {
	topology := s.scenario.Topology
	if link := fabric.LinkID(s.random.IntN(len(topology.Links))); s.stormy(0.15) && !slices.Contains(s.failed, topology.CableName(link&^1)) {
		name := topology.CableName(link &^ 1)
		s.failed = append(s.failed, name)
		s.changeLink(name, false)
		s.after(s.upTo(15), func() {
			s.failed = slices.DeleteFunc(s.failed, func(other string) bool { return other == name })
			s.changeLink(name, true)
		})
	}
	if node := topology.Nodes[s.random.IntN(len(topology.Nodes))]; s.stormy(0.05) && node.IsSwitch() && !s.silent[node.Name] { // a partition
		length := s.upTo(8)
		s.silent[node.Name] = true
		s.troubled(length + 1)
		s.after(length, func() { delete(s.silent, node.Name) })
	}
	if s.stormy(0.03) && !s.diskFull {
		s.diskFull = true
		s.after(s.upTo(10), func() { s.diskFull = false })
	}
	if s.stormy(0.02) {
		s.clockOffset += time.Duration(s.random.IntN(7200)-3600) * time.Second
	}
}

func (s *storm) changeLink(name string, restore bool) {
	s.play(name, restore)
	s.linksAt = s.world.Now()
	s.after(s.upTo(0.2), func() { s.observe(false) })
}

func (s *storm) watchForHoles() {
	if now := s.world.Now(); s.blackHoled() == 0 {
		s.holeSince = now
	} else if now > max(s.holeSince, s.troubledTo, s.linksAt)+graceSeconds {
		s.fault("%d flows have been black-holed since %.2f s", s.blackHoled(), float64(s.holeSince))
	}
}

func (s *storm) blow() {
	s.start()
	for second := range stormSeconds + calmSeconds {
		s.after(fabric.Seconds(second)+s.upTo(1), s.disturb)
		s.after(fabric.Seconds(second+1), func() { s.observe(true) })
	}
	for len(s.agenda) > 0 && len(s.faults) == 0 {
		next := s.agenda[0]
		s.agenda = s.agenda[1:]
		for arrived := false; !arrived; {
			arrived = s.world.Step(next.at)
		}
		s.watchForHoles()
		next.do()
	}
	switch believed := s.loop.Status().Settings; {
	case len(s.faults) > 0:
	case fabric.Diff(believed, s.world.Settings()).Len() > 0:
		s.fault("the loop believes %v, but the switches hold %v", believed, s.world.Settings())
	case s.loop.owed.change.Len() > 0 || s.loop.Writing():
		s.fault("a write or an undo never ended")
	case len(s.loop.holds.Yielded) > 0:
		s.fault("a write of our own to %v was taken for somebody else's", s.loop.holds.Yielded)
	case s.blackHoled() > 0:
		s.fault("flows are still black-holed")
	}
}

func TestNoHistoryOfFaultsLeavesALoopABlackHoleOrAChangeWithoutItsUndo(t *testing.T) {
	clos := newRig(t, testenv.LeafSpine(3)+`jobs:
- {name: a, hosts: [h1, h4, h7], steps: [{compute: 100ms}, {allreduce: 2GB}]}
- {name: b, hosts: [h2, h5, h8], steps: [{compute: 100ms}, {allreduce: 2GB}]}
- {name: c, hosts: [h3, h9, h6], steps: [{compute: 100ms}, {allreduce: 2GB}]}`, true).scenario
	wan := newRig(t, triangle("600M", "300M"), true).scenario
	seen := map[Kind]int{}
	for seed := range uint64(*seeds) {
		s := &storm{rig: &rig{t: t, scenario: clos, silent: map[string]bool{}}, random: rand.New(rand.NewPCG(seed, 0)), badAdvice: seed%3 == 0}
		if seed%4 == 0 {
			s.scenario = wan
		}
		s.world = world.New(s.scenario, seed)
		if s.blow(); len(s.faults) > 0 {
			t.Fatalf("seed %d: %s", seed, s.faults[0])
		}
		for _, kind := range s.reports {
			seen[kind]++
		}
	}
	t.Logf("%d histories: %v", *seeds, seen)
	for _, kind := range []Kind{Changed, Kept, RolledBack, Withdrawn, Problem} {
		if seen[kind] == 0 {
			t.Errorf("no history had a report of kind %s, so the storm is too mild", kind)
		}
	}
}
