package loop

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
)

// rewirePatienceIntervals is how long a step may keep a change of circuits waiting, beyond the switches' own time.
const rewirePatienceIntervals = 20

// StepRewiring is the journal's entry with the whole of a change of circuits. Each of its steps is then a write.
const StepRewiring = "rewiring"

// A rewiring is a change of cross-connects, or the undo of one, on its way: drain, switch, verify, restore.
// Each step follows from what the devices hold, so an undo can begin wherever a failure or a crash has left off.
type rewiring struct {
	write                 // the whole, of the kind Changed or RolledBack
	restore []fabric.Turn // ends the drains that it has begun
	jobs    []fabric.Job  // at its start

	steppedAt   time.Time
	steppedTick int
}

// advancing reports whether a new change of circuits is under way, as opposed to none or an undo.
func (r *rewiring) advancing() bool { return r != nil && r.kind == Changed }

// debt is what a restart would have to write.
func (r *rewiring) debt() fabric.Change {
	switch {
	case r == nil:
		return fabric.Change{}
	case r.advancing():
		return joined(r.change.Inverse(), fabric.Change{Knobs: r.restore})
	}
	return joined(r.change, fabric.Change{Knobs: r.restore})
}

func (l *Loop) beginRewiring(w *write) error {
	if l.rewiring != nil {
		return errors.New("another change of circuits is being undone")
	}
	if err := l.rehearseRewiring(w); err != nil {
		return err
	}
	reach := *w
	reach.change = joined(w.change, l.portDrain(l.portsOf(w.change.Knobs)))
	if err := l.withinLimits(&reach); err != nil {
		return err
	}
	l.lastID++
	w.id, w.before = l.lastID, l.devices.present
	l.rewiring = &rewiring{write: *w, jobs: l.view.jobs, steppedAt: l.now, steppedTick: l.ticks}
	l.record(journal.Entry{ID: w.id, Step: StepRewiring, Policy: w.policy, Reason: w.reason, Change: w.change})
	return nil
}

// adoptOwedCircuits takes cross-connects out of the debt, with the ends of their ports' drains, which must wait for them.
func (l *Loop) adoptOwedCircuits() {
	circuits, rest := sifted(l.owed.change.Knobs, isCrossConnect)
	if len(circuits) == 0 {
		return
	}
	if l.rewiring == nil {
		l.rewiring = &rewiring{write: write{kind: RolledBack, id: l.owed.id, policy: l.owed.policy, reason: l.owed.reason}, steppedAt: l.now, steppedTick: l.ticks}
	}
	ports := l.portsOf(circuits)
	restore, rest := sifted(rest, func(turn fabric.Turn) bool {
		return turn.Before >= fabric.DrainMetric && slices.ContainsFunc(ports, func(port *fabric.CircuitPort) bool { return port.Metric() == turn.Knob })
	})
	r := l.rewiring
	r.change.Knobs, r.restore, l.owed.change.Knobs = slices.Concat(r.change.Knobs, circuits), slices.Concat(r.restore, restore), rest
}

// rewire takes the next step, if it is time for one.
func (l *Loop) rewire() {
	l.adoptOwedCircuits()
	r := l.rewiring
	if r == nil || !l.config.Apply || l.stopping && !r.advancing() {
		return
	}
	if l.steering = r.advancing(); len(l.writes) > 0 {
		return
	}
	if obstacle := l.stepRewiring(r); obstacle != "" && r.advancing() && l.overdue(r) {
		l.abandonRewiring(obstacle)
	}
}

func (l *Loop) overdue(r *rewiring) bool {
	return l.ticks-r.steppedTick > rewirePatienceIntervals && !slices.ContainsFunc(l.config.Topology.CircuitSwitches, func(s *fabric.CircuitSwitch) bool {
		return l.now.Sub(r.steppedAt).Abs() < 2*s.Reconfiguration.Duration()
	})
}

// stepRewiring says what it waits for, if it has taken no step. An undo that is overdue goes on without what it can do without.
func (l *Loop) stepRewiring(r *rewiring) (obstacle string) {
	insists := r.advancing() || !l.overdue(r)
	for _, node := range r.change.Devices() {
		if !l.devices.free(node) {
			return l.config.Topology.Nodes[node].Name + " does not answer"
		}
	}
	removal, connection := l.remaining(r.change.Knobs)
	ports := l.portsOf(slices.Concat(removal.Knobs, connection.Knobs))
	if at := slices.IndexFunc(ports, func(port *fabric.CircuitPort) bool { return !l.devices.known(port.Switch) }); at >= 0 && insists {
		return l.config.Topology.Nodes[ports[at].Switch].Name + " does not answer"
	}
	if drain := l.portDrain(ports).On(l.devices.known); drain.Len() > 0 {
		_, fresh := sifted(drain.Inverse().Knobs, func(turn fabric.Turn) bool { return turns(fabric.Change{Knobs: r.restore}, turn.Knob) })
		r.restore = slices.Concat(r.restore, fresh)
		return l.turnPorts(r, drain, "to drain the ports of circuits that are to change")
	}
	switch {
	case len(ports) > 0 && l.now.Sub(r.steppedAt).Abs() < l.config.Settle && removal.Len() > 0:
		return "traffic is leaving the circuits"
	case removal.Len() > 0:
		return l.turnCrossConnects(r, removal, "to take drained circuits apart")
	}
	if astray := l.astray(r); astray != "" && insists {
		return astray
	}
	if connection.Len() > 0 {
		return l.turnCrossConnects(r, connection, "to make circuits between drained ports")
	}
	return l.concludeRewiring(r)
}

func (r *rewiring) step(change fabric.Change, reason string) *write {
	return &write{kind: Rewired, id: r.id, policy: r.policy, reason: reason, change: change}
}

func (l *Loop) turnPorts(r *rewiring, change fabric.Change, reason string) string {
	if change = change.On(l.devices.free); change.Len() > 0 {
		l.steer(r.step(change, reason))
	}
	return l.unlessWriting("the metric of a circuit's port could not be written")
}

func (l *Loop) turnCrossConnects(r *rewiring, change fabric.Change, reason string) string {
	if inTheWay := l.offCircuits(l.devices.present, change).On(l.devices.known); inTheWay.Len() > 0 {
		l.clear(inTheWay)
		return l.unlessWriting("our entries could not be taken off the circuits")
	}
	checker := l.checker(l.devices.present)
	if checker.Jobs = l.view.jobs; r.advancing() { // a job may have started since the rehearsal
		if err := checker.Check(change); err != nil {
			l.abandonRewiring(err.Error())
			return ""
		}
	}
	l.attempt(r.step(change, reason))
	return l.unlessWriting("the cross-connects could not be written")
}

func (l *Loop) unlessWriting(obstacle string) string {
	if len(l.writes) > 0 {
		return ""
	}
	return obstacle
}

// astray names a port that has light without a circuit, or a circuit without light. A circuit switch shows only what it was told.
func (l *Loop) astray(r *rewiring) string {
	topology := l.config.Topology
	for _, port := range l.portsOf(r.change.Knobs) {
		made := slices.IndexFunc(port.Links, func(link fabric.LinkID) bool { return !topology.Dark(link, l.devices.present) })
		isUp := func(link fabric.LinkID) bool {
			up, fresh := l.view.ports.Links[link].Up.Get()
			return up && fresh
		}
		switch name := topology.Nodes[port.Switch].Name + ":" + port.Name; {
		case made >= 0 && !isUp(port.Links[made]):
			return name + " has not come up on its circuit"
		case made < 0 && slices.ContainsFunc(port.Links, isUp):
			return name + " is still up without a circuit"
		}
	}
	return ""
}

// concludeRewiring lets the traffic back. An undo leaves that to the debt, which can wait for a switch that is away.
func (l *Loop) concludeRewiring(r *rewiring) string {
	if !r.advancing() {
		for _, node := range r.change.Devices() {
			if dev := &l.devices.byNode[node]; dev.readAt-dev.unansweredAt < watchIntervals {
				return "a write may still land"
			}
		}
		l.carryOn(r.change.Knobs)
		l.owed = debt{change: joined(l.owed.change, fabric.Change{Knobs: r.restore}), id: r.id, policy: r.policy, reason: r.reason}
		l.rewiring, l.epoch = nil, l.epoch+1
		l.conclude(string(RolledBack), Report{Kind: RolledBack, ID: r.id, Policy: r.policy, Change: r.change, Text: "the circuits are as they were: undone because " + r.reason})
		return ""
	}
	if r.change.Inverse().Pending(l.devices.present).Len() < r.change.Len() {
		return "somebody else has changed its cross-connects"
	}
	if restore := (fabric.Change{Knobs: r.restore}).Pending(l.devices.present); restore.Len() > 0 {
		return l.turnPorts(r, restore, "to let traffic onto the new circuits")
	}
	l.rewiring, r.disturbed = nil, r.disturbed || !reflect.DeepEqual(r.jobs, l.view.jobs)
	l.succeed(&r.write)
	return ""
}

// abandonRewiring turns a new change into its undo.
func (l *Loop) abandonRewiring(cause string) {
	r := l.rewiring
	l.rewiring = nil
	l.owe(&r.write, cause)
	l.owed.change.Knobs = slices.Concat(l.owed.change.Knobs, r.restore)
	l.adoptOwedCircuits()
	l.conclude(stepFailed, Report{Kind: Problem, ID: r.id, Policy: r.policy, Text: fmt.Sprintf("a change of circuits is given up, as %s", cause)})
}

// rewired notes how one step has ended.
func (l *Loop) rewired(step *write) {
	if len(step.failures) == 0 {
		l.rewiring.steppedAt, l.rewiring.steppedTick = l.now, l.ticks
	} else if l.rewiring.advancing() {
		l.abandonRewiring("one of its writes failed")
	}
}
