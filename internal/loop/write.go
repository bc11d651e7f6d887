package loop

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// Steps in the journal, besides the kinds of report.
const (
	stepWriting = "writing"
	stepFailed  = "failed"
	// StepSettled ends an undo that needs no more writes.
	StepSettled = "settled"
)

// A write is a change on its way to the devices. It has each of them to itself only while it waits
// for that one, so a switch that hangs holds up no withdrawal on another.
type write struct {
	kind     Kind // what it is reported as when it succeeds: Changed, Withdrawn, RolledBack, Drained or Rewired
	id       uint64
	policy   string
	reason   string
	change   fabric.Change
	decision *policy.Decision
	baseline twin.Measurement // how the workload fared before
	unjudged string           // why there is no baseline, if there is none

	before    fabric.Settings
	epoch     uint64 // in which it was checked
	applying  bool
	unsent    []fabric.NodeID // devices that wait for a later wave
	waveSize  int
	waiting   int // devices of this wave that have not answered
	failures  []string
	disturbed bool // the fabric changed meanwhile
}

// isNew tells a write that can wait for the journal from one that returns to safety.
func (w *write) isNew() bool { return w.kind == Changed || w.kind == Drained || w.kind == Rewired }

func (l *Loop) writeOf(kind Kind) *write {
	if at := slices.IndexFunc(l.writes, func(w *write) bool { return w.kind == kind }); at >= 0 {
		return l.writes[at]
	}
	return nil
}

// record journals a step, with all that a restart would have to undo.
func (l *Loop) record(entry journal.Entry) {
	entry.Time, entry.Owed, entry.Holds, entry.Drains, entry.Turned = l.now, joined(l.rewiring.debt(), l.owed.change), l.holds, l.drains, l.turned
	if w := l.writeOf(Changed); w != nil {
		entry.Owed = joined(entry.Owed, w.change.Inverse())
	}
	l.emit(Persist{entry})
}

// conclude journals and reports one step of a change.
func (l *Loop) conclude(step string, r Report) {
	l.record(journal.Entry{ID: r.ID, Step: step, Policy: r.Policy, Reason: r.Text})
	l.report(r)
}

// begin checks a write and journals it. The devices hear of it only when the journal has answered.
func (l *Loop) begin(w *write) error {
	if w.kind == Changed && w.change.Rewires() {
		return l.beginRewiring(w)
	}
	devices := w.change.Devices()
	if err := l.checkerFor(w).Check(w.change); err != nil {
		return fmt.Errorf("%w: %w", errUnsafe, err)
	}
	if w.kind == Changed {
		if err := l.withinLimits(w); err != nil {
			return err
		}
	}
	if w.isNew() {
		l.forgive(w.change)
	}
	if w.id == 0 {
		l.lastID++
		w.id = l.lastID
	}
	for _, node := range devices {
		l.devices.byNode[node].write, l.devices.byNode[node].overtaken = w, true
	}
	w.before, w.epoch, w.unsent, l.writes = l.devices.present, l.epoch, devices, append(l.writes, w)
	l.record(journal.Entry{ID: w.id, Step: stepWriting, Policy: w.policy, Reason: w.reason, Change: w.change})
	return nil
}

// attempt begins a write of the loop's own. If it is refused, its devices wait for the next tick.
func (l *Loop) attempt(w *write) {
	if err := l.begin(w); err != nil {
		l.refuse(w, err)
		return
	}
	l.solved("check")
}

func (l *Loop) refuse(w *write, err error) {
	// The reason holds forecasts, which move at every tick and are no news.
	l.reportOnce("check", err.Error(), Report{Kind: Problem, Text: fmt.Sprintf("a write (%s) was refused, as %v", w.reason, err)})
	for _, node := range w.change.Devices() {
		l.devices.byNode[node].resting = true
	}
}

func (l *Loop) end(w *write) {
	l.writes = slices.DeleteFunc(l.writes, func(other *write) bool { return other == w })
}

func (l *Loop) persisted(e Persisted) {
	if e.Err != nil {
		l.problem("journal", "%v; no new change is made until it works again", e.Err)
	} else {
		l.solved("journal")
	}
	at := slices.IndexFunc(l.writes, func(w *write) bool { return w.id == e.Entry.ID && !w.applying })
	if at < 0 || e.Entry.Step != stepWriting {
		return
	}
	w := l.writes[at]
	// A full disk must not keep traffic on a failed path, so only a new change depends on the journal.
	w.applying = !w.isNew() || e.Err == nil && w.epoch == l.epoch
	for _, node := range w.unsent {
		l.devices.byNode[node].write, l.devices.byNode[node].resting = nil, (w.kind == Drained || w.kind == Rewired) && e.Err != nil
	}
	if w.applying {
		l.sendWave(w)
		return
	}
	l.end(w)
	const reason = "abandoned before any write, as the journal failed or the fabric changed"
	if l.record(journal.Entry{ID: w.id, Step: stepFailed, Policy: w.policy, Reason: reason}); w.kind == Changed && w.decision == nil { // a person is waiting
		l.report(Report{Kind: Problem, ID: w.id, Policy: w.policy, Text: reason})
	}
}

func (l *Loop) applied(e Applied) {
	node := e.State.Node
	dev := &l.devices.byNode[node]
	w := dev.write
	if dev.write = nil; !e.State.Known || e.State.Written && e.State.Err != nil { // a write that has timed out may land after the reading
		dev.doubtedAt, dev.unansweredAt = l.ticks, l.ticks
	}
	if e.State.Known && e.State.Written && w.kind == Changed {
		w.change = asItLanded(w.change, e.State.Node, e.State.Settings)
	}
	if made := w.change.On(only(node)).Inverse().Pending(e.State.Settings).Inverse(); e.State.Known && l.meddling(dev.held.With(made), e.State) > 0 {
		dev.drifted = dev.drifted || !dev.watched()
	}
	l.devices.learn(e.State, l.ticks)
	l.relight(node)
	stillSound := l.sound && dev.isNIC // a NIC holds no entries, and one change may go to thousands
	if l.unsettle(); w.kind != Changed {
		l.disturbed("our entries had to be withdrawn or restored")
	}
	l.sound = stillSound
	if e.State.Err != nil {
		w.failures = append(w.failures, e.State.Err.Error())
	} else if w.kind == RolledBack {
		l.paid(node, w.change.On(only(node)))
	}
	if w.waiting--; w.waiting > 0 || l.advance(w) {
		return
	}
	if l.end(w); w.kind == Rewired {
		defer l.rewired(w)
	}
	if len(w.failures) > 0 { // a change is undone; the others are tried again at the next tick
		if w.kind == Changed {
			l.owe(w, "it did not reach all its switches")
		}
		if w.kind == Drained {
			l.rest()
			l.drainFrom = l.ticks + min(l.planning.restIntervals, maxDrainRestIntervals)
		}
		l.conclude(stepFailed, Report{Kind: Problem, ID: w.id, Policy: w.policy, Text: "a write failed: " + english.List(w.failures, maxNamed)})
		return
	}
	l.succeed(w)
}

// succeed reports a write that has been read back, and puts a new change on trial.
func (l *Loop) succeed(w *write) {
	if w.kind == Changed {
		l.noteTurns(w.change)
	}
	l.conclude(string(w.kind), Report{
		Kind: w.kind, ID: w.id, Policy: w.policy, Change: w.change, Decision: w.decision, Text: "wrote " + l.describe(w.change) + ": " + w.reason,
	})
	if w.kind == Changed {
		if l.trial = w; w.unjudged != "" {
			l.keep("not judged (" + w.unjudged + ")")
		} else if w.disturbed {
			l.disturbed("the fabric changed during the write")
		}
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
	if n := len(change.Trees); n > 0 {
		parts = append(parts, english.Count(n, "tree branch"))
	}
	circuits, knobs := sifted(change.Knobs, isCrossConnect)
	if n := len(circuits); n > 0 {
		parts = append(parts, english.Count(n, "cross-connect"))
	}
	if n := len(knobs); n > 0 {
		parts = append(parts, english.Count(n, "knob"))
	}
	if devices := change.Devices(); len(devices) == 1 {
		return fmt.Sprintf("%s on %s", english.List(parts, len(parts)), l.config.Topology.Nodes[devices[0]].Name)
	}
	kind := "switches"
	if slices.ContainsFunc(change.Knobs, func(turn fabric.Turn) bool { return turn.Kind.OfNIC() }) {
		kind = "devices"
	}
	return fmt.Sprintf("%s on %d %s", english.List(parts, len(parts)), len(change.Devices()), kind)
}
