package loop

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/policy"
)

// Steps in the journal, besides the kinds of report.
const (
	stepWriting = "writing"
	stepFailed  = "failed"
)

// A write is a change on its way to the devices.
type write struct {
	kind     Kind // what it is reported as when it succeeds: Changed, Withdrawn or RolledBack
	id       uint64
	policy   string
	reason   string
	change   fabric.Change
	decision *policy.Decision
	epoch    uint64 // in which it was checked
	applying bool
}

// A debt is an undo that has not reached all its devices yet.
type debt struct {
	change   fabric.Change
	id       uint64
	policy   string
	reason   string
	failedAt int // a tick
}

func joined(a, b fabric.Change) fabric.Change {
	return fabric.Change{Routes: slices.Concat(a.Routes, b.Routes), Tunnels: slices.Concat(a.Tunnels, b.Tunnels)}
}

func (l *Loop) owe(undo fabric.Change, id uint64, policyName, reason string) {
	l.owed = debt{change: joined(l.owed.change, undo), id: id, policy: policyName, reason: reason}
	l.rest()
}

// conclude journals and reports one step of a change.
func (l *Loop) conclude(step string, r Report) {
	l.emit(Persist{actuator.Entry{ID: r.ID, Time: l.now, Step: step, Policy: r.Policy, Reason: r.Text, Owed: l.owed.change}})
	l.report(r)
}

// begin checks a write and journals it. The devices hear of it only when that is on disk.
func (l *Loop) begin(w *write) {
	if err := actuator.Check(l.config.Topology, l.view.capacity, l.devices.present, w.change); err != nil {
		l.problem("check", "a write (%s) was refused as unsafe: %v", w.reason, err)
		return
	}
	l.solved("check")
	if w.id == 0 {
		l.lastID++
		w.id = l.lastID
	}
	owed := l.owed.change
	if w.kind == Changed {
		owed = joined(owed, w.change.Inverse())
	}
	l.write, w.epoch = w, l.epoch
	l.emit(Persist{actuator.Entry{ID: w.id, Time: l.now, Step: stepWriting, Policy: w.policy, Reason: w.reason, Change: w.change, Owed: owed}})
}

func (l *Loop) persisted(e Persisted) {
	if e.Err != nil {
		l.problem("journal", "%v; no new change is made until it works again", e.Err)
	} else {
		l.solved("journal")
	}
	w := l.write
	if w == nil || w.applying || e.Entry.ID != w.id || e.Entry.Step != stepWriting {
		return
	}
	// A full disk must not keep traffic on a failed path, so only a new change depends on the journal.
	if w.kind == Changed && (e.Err != nil || w.epoch != l.epoch) {
		l.write = nil
		l.emit(Persist{actuator.Entry{ID: w.id, Time: l.now, Step: stepFailed, Policy: w.policy, Reason: "abandoned before any write", Owed: l.owed.change}})
		return
	}
	w.applying = true
	for _, node := range w.change.Devices() {
		l.devices.byNode[node].overtaken = true
	}
	l.emit(Apply{w.change})
}

func (l *Loop) applied(e Applied) {
	w, before, undisturbed := l.write, l.devices.present, l.write.epoch == l.epoch
	l.write = nil
	l.devices.learn(e.States, l.ticks)
	l.disturbed("our entries had to be withdrawn or restored")
	var errs []error
	for _, state := range e.States {
		errs = append(errs, state.Err)
	}
	report := Report{Kind: w.kind, ID: w.id, Policy: w.policy, Change: w.change, Decision: w.decision}
	if err := errors.Join(errs...); err != nil {
		l.failed(w, strings.ReplaceAll(err.Error(), "\n", "; "))
		return
	}
	if w.kind == RolledBack {
		l.owed.change = l.owed.change.On(func(node fabric.NodeID) bool { return !slices.Contains(w.change.Devices(), node) })
	}
	report.Text = "wrote " + l.describe(w.change) + ": " + w.reason
	l.conclude(string(w.kind), report)
	if w.kind == Changed {
		l.trial = &trial{write: w, before: before, baseline: l.planning.baseline}
		if l.planning.decision = (policy.Decision{}); !undisturbed {
			l.keep("not judged, because the fabric changed during the write")
		}
	}
}

// failed handles a write that did not reach all its devices. A change is undone; the others are tried again at the next tick.
func (l *Loop) failed(w *write, cause string) {
	switch w.kind {
	case Changed:
		l.owe(w.change.Inverse(), w.id, w.policy, "it did not reach all its switches")
	case Withdrawn:
		l.checked, l.repairFailedAt = 0, l.ticks
	default:
		l.owed.failedAt = l.ticks
	}
	l.conclude(stepFailed, Report{Kind: Problem, ID: w.id, Policy: w.policy, Text: "a write failed: " + cause})
}

// withdraw takes our entries off failed paths. It waits for no gain, trial or pause.
func (l *Loop) withdraw() {
	if l.write != nil || l.checked == l.epoch || l.repairFailedAt == l.ticks && l.ticks > 0 {
		return
	}
	l.checked = l.epoch
	change := policy.Withdraw(l.config.Topology, l.view.capacity, l.devices.present).On(l.devices.usable)
	if change.Len() == 0 {
		return
	}
	const reason = "they no longer lead to their destinations by a live shortest path"
	if l.config.Apply {
		l.begin(&write{kind: Withdrawn, reason: reason, change: change})
	} else {
		l.report(Report{Kind: Proposed, Change: change, Text: "would withdraw " + l.describe(change) + ": " + reason})
	}
}

// undo pays as much of the debt as the devices within reach allow.
func (l *Loop) undo() {
	if l.write != nil || !l.config.Apply || l.owed.change.Len() == 0 || l.owed.failedAt == l.ticks && l.ticks > 0 {
		return
	}
	present := l.devices.present
	target := present.With(l.owed.change.On(l.devices.usable).Pending(present))
	// What was right before the change may lead to a failed link by now.
	target = target.With(policy.Withdraw(l.config.Topology, l.view.capacity, target).On(l.devices.usable))
	change := fabric.Diff(present, target)

	// A device that needs no edit is settled: the change never reached it, or somebody has overwritten it.
	devices, owedBefore := change.Devices(), l.owed.change.Len()
	l.owed.change = l.owed.change.On(func(node fabric.NodeID) bool { return !l.devices.usable(node) || slices.Contains(devices, node) })
	if change.Len() > 0 {
		l.owed.failedAt = l.ticks // in case the check refuses it
		l.begin(&write{kind: RolledBack, id: l.owed.id, policy: l.owed.policy, reason: "undoing change " + strconv.FormatUint(l.owed.id, 10) + ", because " + l.owed.reason, change: change})
	} else if l.owed.change.Len() < owedBefore {
		l.epoch++
		l.emit(Persist{actuator.Entry{ID: l.owed.id, Time: l.now, Step: string(RolledBack), Policy: l.owed.policy, Reason: "nothing was left to undo", Owed: l.owed.change}})
	}
}

// describe counts a change's edits, as in "12 routes on 4 switches".
func (l *Loop) describe(change fabric.Change) string {
	var parts []string
	if n := len(change.Routes); n > 0 {
		parts = append(parts, english.Count(n, "route"))
	}
	if n := len(change.Tunnels); n > 0 {
		parts = append(parts, english.Count(n, "tunnel"))
	}
	if devices := change.Devices(); len(devices) == 1 {
		return fmt.Sprintf("%s on %s", strings.Join(parts, " and "), l.config.Topology.Nodes[devices[0]].Name)
	}
	return fmt.Sprintf("%s on %d switches", strings.Join(parts, " and "), len(change.Devices()))
}
