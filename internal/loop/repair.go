package loop

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/policy"
)

// A debt is an undo that has not reached all its devices yet.
type debt struct {
	change fabric.Change
	id     uint64
	policy string
	reason string
}

func joined(a, b fabric.Change) fabric.Change {
	return fabric.Change{
		Routes: slices.Concat(a.Routes, b.Routes), Tunnels: slices.Concat(a.Tunnels, b.Tunnels), Knobs: slices.Concat(a.Knobs, b.Knobs), Trees: slices.Concat(a.Trees, b.Trees),
	}
}

// owe decides to undo a write.
func (l *Loop) owe(w *write, reason string) {
	l.owed = debt{change: joined(l.owed.change, w.change.Inverse()), id: w.id, policy: w.policy, reason: reason}
	l.rest()
}

// withdraw takes our entries off failed paths. It waits for no gain, trial or pause, nor for other switches.
func (l *Loop) withdraw() {
	if l.forgetLostBranches(); l.sound {
		return
	}
	broken := policy.Withdraw(l.config.Topology, l.view.capacity, l.devices.present).On(l.devices.known)
	l.sound = broken.Len() == 0 || !l.config.Apply
	reason := "they no longer lead nearer to their destinations over live links, or they cross what is drained"
	if broken.Len() == len(broken.Trees) {
		reason = "a part of their trees has failed or is drained"
	}
	if change := broken.On(l.devices.free); change.Len() > 0 && l.config.Apply {
		l.attempt(&write{kind: Withdrawn, reason: reason, change: change})
	} else if change.Len() > 0 {
		text := "would withdraw " + l.describe(change) + ": " + reason
		l.reportOnce("withdrawal", text, Report{Kind: Proposed, Change: change, Text: text})
	}
}

// undo pays as much of the debt as the devices that are free allow.
func (l *Loop) undo() {
	payable := l.owed.change.On(l.devices.free)
	if payable.Len() == 0 || !l.config.Apply || slices.ContainsFunc(l.writes, func(w *write) bool { return w.change.Steers() }) {
		return // an old route cannot be checked while the shortest paths move
	}
	if l.writeOf(Withdrawn) != nil && onlyCongestion(payable) {
		return // it may go to every device, and must not slow the withdrawal down
	}
	if l.writeOf(RolledBack) != nil && !slices.ContainsFunc(payable.Devices(), func(node fabric.NodeID) bool { return !l.devices.byNode[node].isNIC }) {
		return // a thousand NICs answer one by one, and are looked at together
	}
	present := l.devices.present
	target := present.With(fabric.Change{Routes: payable.Routes, Tunnels: payable.Tunnels, Trees: payable.Trees}.Pending(present))
	// What was right before the change may lead to a failed link by now.
	target = target.With(policy.Withdraw(l.config.Topology, l.view.capacity, target).On(l.devices.free))
	change := fabric.Diff(present, turnedInOrder(target, payable.Knobs))
	settled := l.settle(change)

	var steps fabric.Change
	change.Knobs = slices.DeleteFunc(change.Knobs, func(turn fabric.Turn) bool {
		if turn.Kind.Steers() {
			steps.Knobs = append(steps.Knobs, turn)
		}
		return turn.Kind.Steers()
	})
	w := &write{kind: RolledBack, id: l.owed.id, policy: l.owed.policy, reason: "undone because " + l.owed.reason, change: change}
	switch {
	case change.Len() > 0:
		l.attempt(w)
	case steps.Len() > 0:
		w.change = steps
		l.steer(w)
	case settled && l.writeOf(RolledBack) == nil:
		l.epoch++
		l.record(journal.Entry{ID: l.owed.id, Step: StepSettled, Policy: l.owed.policy, Reason: "nothing is left to undo"})
	}
}

// settle drops from the debt what needs no write, because the change never arrived or somebody has overwritten it, and
// reports whether there was any. A knob's debt stays while a write may still land, since nothing else would turn that back.
func (l *Loop) settle(needed fabric.Change) bool {
	before, devices := l.owed.change, fabric.Change{Routes: needed.Routes, Tunnels: needed.Tunnels, Trees: needed.Trees}.Devices()
	l.owed.change = before.On(func(node fabric.NodeID) bool { return !l.devices.free(node) || slices.Contains(devices, node) })
	l.owed.change.Knobs = slices.DeleteFunc(slices.Clone(before.Knobs), func(turn fabric.Turn) bool {
		dev := &l.devices.byNode[turn.Node]
		return l.devices.free(turn.Node) && !turns(needed, turn.Knob) && dev.readAt-dev.unansweredAt >= watchIntervals
	})
	return l.owed.change.Len() < before.Len()
}

// paid notes that an undo has been read back from a device. One that moves the shortest paths leaves its entries alone.
func (l *Loop) paid(node fabric.NodeID, undone fabric.Change) {
	if knobs := l.owed.change.Knobs; !undone.Steers() {
		l.owed.change = l.owed.change.On(func(other fabric.NodeID) bool { return other != node })
		l.owed.change.Knobs = knobs
	}
	l.carryOn(undone.Knobs)
}

// forgive drops the debts that would undo a new change.
func (l *Loop) forgive(change fabric.Change) {
	l.owed.change.Knobs = slices.DeleteFunc(slices.Clone(l.owed.change.Knobs), func(debt fabric.Turn) bool {
		return slices.ContainsFunc(change.Knobs, func(turn fabric.Turn) bool { return turn.Knob == debt.Knob && turn.After == debt.Before })
	})
}

// owing lists the devices that an undo has yet to reach.
func (l *Loop) owing() []fabric.NodeID {
	owed := l.owed.change
	owed.Knobs = slices.DeleteFunc(slices.Clone(owed.Knobs), func(turn fabric.Turn) bool {
		return l.devices.known(turn.Node) && l.devices.present.Knobs[turn.Knob] != turn.Before
	})
	if l.rewiring != nil && !l.rewiring.advancing() {
		owed = joined(owed, l.rewiring.change)
	}
	return owed.Devices()
}

// asItLanded corrects a change by what a device has made of it, such as a rounded value, so that its undo starts from there.
func asItLanded(change fabric.Change, node fabric.NodeID, held fabric.Settings) fabric.Change {
	strayed := fabric.Diff(held.With(change.On(only(node)).Inverse()), held)
	change.Routes, change.Tunnels = amended(change.Routes, strayed.Routes), amended(change.Tunnels, strayed.Tunnels)
	change.Knobs, change.Trees = slices.Clone(change.Knobs), regrafted(change.Trees, strayed.Trees)
	for _, turn := range strayed.Knobs {
		change.Knobs[slices.IndexFunc(change.Knobs, func(own fabric.Turn) bool { return own.Knob == turn.Knob })] = turn
	}
	return change
}

func amended[V any](edits, corrections []fabric.Edit[V]) []fabric.Edit[V] {
	edits = slices.Clone(edits)
	for _, correction := range corrections {
		if at, found := slices.BinarySearchFunc(edits, correction.Key, func(e fabric.Edit[V], key fabric.Pair) int { return e.Key.Compare(key) }); found {
			edits[at] = correction
		}
	}
	return edits
}
