package loop

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
)

// relight follows an answer from a circuit switch.
func (l *Loop) relight(node fabric.NodeID) {
	if l.config.Topology.CircuitSwitch(node) != nil && l.view.ports != nil {
		l.devices.byNode[node].answered = true
		l.see(l.view.ports, true)
	}
}

// circuitsUnasked holds the other devices' reads back for a moment, since their routes would seem to be on dark links.
func (l *Loop) circuitsUnasked() bool {
	const patienceIntervals = 3
	return slices.ContainsFunc(l.config.Topology.CircuitSwitches, func(s *fabric.CircuitSwitch) bool {
		dev := &l.devices.byNode[s.Node]
		return !dev.answered && l.ticks-dev.unansweredAt < patienceIntervals
	})
}

// unreadCircuitSwitch names one whose circuits have never been known, or gives "".
func (l *Loop) unreadCircuitSwitch() string {
	for _, s := range l.config.Topology.CircuitSwitches {
		if !l.devices.byNode[s.Node].everRead {
			return l.config.Topology.Nodes[s.Node].Name
		}
	}
	return ""
}

func isCrossConnect(turn fabric.Turn) bool { return turn.Kind == fabric.CrossConnect }

// sifted gives the turns for which a test holds, and the others.
func sifted(turns []fabric.Turn, test func(fabric.Turn) bool) (in, out []fabric.Turn) {
	for _, turn := range turns {
		if test(turn) {
			in = append(in, turn)
		} else {
			out = append(out, turn)
		}
	}
	return in, out
}

// remaining gives the cross-connects that are still to go, and then to be made, since a port must be free before it is
// used again. A turn goes on from halfway, and yields to somebody else's. No half of a circuit is made.
func (l *Loop) remaining(turns []fabric.Turn) (removal, connection fabric.Change) {
	present := l.devices.present
	target := present
	for _, turn := range turns {
		if value := target.Knobs[turn.Knob]; value == turn.Before || value == 0 {
			target = target.With(fabric.Change{Knobs: []fabric.Turn{turn}})
		}
	}
	for _, turn := range fabric.Diff(present.Bare(), target.Bare()).Knobs {
		if turn.Before != 0 {
			removal.Knobs = append(removal.Knobs, fabric.Turn{Knob: turn.Knob, Before: turn.Before})
		}
		if c, _ := l.config.Topology.Circuit(turn.Link); c.Switch.Peer(c.From, target) != nil {
			connection.Knobs = append(connection.Knobs, fabric.Turn{Knob: turn.Knob, After: turn.After})
		}
	}
	return removal, connection
}

// portsOf lists the packet switches' ports whose cross-connects are turned.
func (l *Loop) portsOf(turns []fabric.Turn) (ports []*fabric.CircuitPort) {
	for _, turn := range turns {
		if c, optical := l.config.Topology.Circuit(turn.Link); optical && isCrossConnect(turn) {
			ports = append(ports, c.From)
		}
	}
	return ports
}

// portDrain drains those that are not drained yet.
func (l *Loop) portDrain(ports []*fabric.CircuitPort) fabric.Change {
	wanted := fabric.Settings{Knobs: map[fabric.Knob]uint64{}}
	for _, port := range ports {
		wanted.Knobs[port.Metric()] = max(l.devices.present.Knobs[port.Metric()], fabric.DrainMetric)
	}
	return fabric.Diff(fabric.Settings{Knobs: l.devices.present.Knobs}, wanted)
}

// offCircuits gives the withdrawal of our entries from the circuits that a change touches.
func (l *Loop) offCircuits(state fabric.Settings, change fabric.Change) fabric.Change {
	during, _ := l.config.Topology.Rewired(l.view.capacity, state, change)
	return policy.Withdraw(l.config.Topology, during, state)
}

// rehearseRewiring checks the drain of each switch's ports and the change itself, before the first step is taken.
func (l *Loop) rehearseRewiring(w *write) error {
	ports := l.portsOf(w.change.Knobs)
	for _, port := range ports {
		if err := l.turnable(port.Metric()); err != nil {
			return fmt.Errorf("a circuit's port cannot be drained, as %w", err)
		}
	}
	state, drain := l.devices.present, l.portDrain(ports)
	if err := l.outOfReach(drain); err != nil {
		return err
	}
	for _, node := range drain.Devices() {
		turn := drain.On(only(node))
		state = state.With(policy.Withdraw(l.config.Topology, l.view.capacity, state.With(turn)))
		if err := l.strictChecker(state, w.baseline).Check(turn); err != nil {
			return fmt.Errorf("it is unsafe: %w", err)
		}
		state = state.With(turn)
	}
	if err := l.strictChecker(state.With(l.offCircuits(state, w.change)), w.baseline).Check(w.change); err != nil {
		return fmt.Errorf("it is unsafe: %w", err)
	}
	return nil
}

// mayReturnCircuits says why a person cannot have some cross-connects turned back, or nil.
func (l *Loop) mayReturnCircuits(undo []fabric.Turn) error {
	if len(undo) == 0 {
		return nil
	}
	change := fabric.Change{Knobs: undo}
	state := l.devices.present.With(l.portDrain(l.portsOf(undo)))
	checker := l.checker(state.With(l.offCircuits(state, change)))
	checker.Jobs = l.view.jobs
	return checker.Check(change)
}
