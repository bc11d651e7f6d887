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
	return fabric.Change{Routes: slices.Concat(a.Routes, b.Routes), Tunnels: slices.Concat(a.Tunnels, b.Tunnels)}
}

// owe decides to undo a write.
func (l *Loop) owe(w *write, reason string) {
	l.owed = debt{change: joined(l.owed.change, w.change.Inverse()), id: w.id, policy: w.policy, reason: reason}
	l.rest()
}

// withdraw takes our entries off failed paths. It waits for no gain, trial or pause, nor for other switches.
func (l *Loop) withdraw() {
	if l.sound {
		return
	}
	broken := policy.Withdraw(l.config.Topology, l.view.capacity, l.devices.present).On(l.devices.known)
	l.sound = broken.Len() == 0 || !l.config.Apply
	const reason = "they no longer lead to their destinations by a live shortest path"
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
	if payable.Len() == 0 || !l.config.Apply {
		return
	}
	present := l.devices.present
	target := present.With(payable.Pending(present))
	// What was right before the change may lead to a failed link by now.
	target = target.With(policy.Withdraw(l.config.Topology, l.view.capacity, target).On(l.devices.free))
	change := fabric.Diff(present, target)

	// A device that needs no edit is settled: the change never reached it, or somebody has overwritten it.
	devices := change.Devices()
	l.owed.change = l.owed.change.On(func(node fabric.NodeID) bool { return !l.devices.free(node) || slices.Contains(devices, node) })
	if change.Len() > 0 {
		l.attempt(&write{kind: RolledBack, id: l.owed.id, policy: l.owed.policy, reason: "undone because " + l.owed.reason, change: change})
		return
	}
	l.epoch++
	l.record(journal.Entry{ID: l.owed.id, Step: string(RolledBack), Policy: l.owed.policy, Reason: "nothing was left to undo"})
}
