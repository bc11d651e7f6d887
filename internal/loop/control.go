package loop

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/policy"
)

// A Mode says what happens to a policy's proposals in a loop that may write.
type Mode string

// The modes. A policy that has none is automatic.
const (
	Shadow    Mode = "shadow"
	Approve   Mode = "approve"
	Automatic Mode = "automatic"
)

// A Window is a time in which no new change is made. It comes again after Every, unless that is zero.
type Window struct {
	Start         time.Time
	Length, Every time.Duration
}

func (w Window) covers(now time.Time) bool {
	since := now.Sub(w.Start)
	if w.Every > 0 && since > 0 {
		since %= w.Every
	}
	return since >= 0 && since < w.Length
}

// A Command is an event that a person causes. It is answered by exactly one Answer.
type Command interface {
	Event
	carryOut(*Loop) (id uint64, err error)
}

// Pause stops new changes. Withdrawals and undos go on.
type Pause struct{}

// Resume lifts the pause, every latch, and every yield to somebody else's change.
type Resume struct{}

// ReleaseReason ends the reports of the undo that a Release begins.
const ReleaseReason = "a person handed the fabric back to ECMP"

// Release pauses, takes all our entries and trees off the switches, and turns their knobs back.
type Release struct{}

// Rollback undoes an earlier change, and latches its policy off so that it is not made again.
type Rollback struct {
	ID     uint64
	Policy string
	Change fabric.Change
}

// An Answer says which change a command has begun, if any, or why it was refused.
type Answer struct {
	ID  uint64
	Err error
}

func (Pause) event()    {}
func (Resume) event()   {}
func (Release) event()  {}
func (Rollback) event() {}
func (Answer) effect()  {}

// Refusals that a caller may want to tell apart.
var (
	ErrBusy    = errors.New("the daemon is busy with a write or a trial, or has read no switch yet; try again in a moment")
	errUnsafe  = errors.New("it is unsafe")
	ErrStandby = errors.New("this daemon is standing by; give the leader's address as --daemon")
	errShadow  = errors.New("the daemon is in shadow mode and writes nothing; restart it with --apply")
)

func (l *Loop) obey(c Command) Answer {
	if !l.leading {
		return Answer{Err: ErrStandby}
	}
	id, err := c.carryOut(l)
	return Answer{id, err}
}

// hold journals and reports new holds. Their slices are never modified, since entries and statuses share them.
func (l *Loop) hold(holds journal.Holds, kind Kind, policyName, text string) {
	l.holds, l.epoch, l.planning.decision = holds, l.epoch+1, policy.Decision{}
	l.conclude(string(kind), Report{Kind: kind, Policy: policyName, Text: text})
}

func with(names []string, name string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(names), name))))
}

func (l *Loop) latch(policyName, cause string) {
	holds := l.holds
	holds.Latched = with(holds.Latched, policyName)
	l.hold(holds, Held, policyName, fmt.Sprintf("%s is latched off until `autopilot resume`, because %s", policyName, cause))
}

func (l *Loop) yield(node fabric.NodeID) {
	holds, name := l.holds, l.config.Topology.Nodes[node].Name
	holds.Yielded = with(holds.Yielded, name)
	text := fmt.Sprintf("somebody else changed autopilot's settings on %s, so nothing new is written there until `autopilot resume`", name)
	for _, drain := range l.drains {
		if drain.Change.On(only(node)).Pending(l.devices.present).Len() > 0 {
			text += fmt.Sprintf("; %s is no longer drained", drain.Element)
		}
	}
	l.hold(holds, Held, "", text)
}

func (l *Loop) yielded(node fabric.NodeID) bool {
	return slices.Contains(l.holds.Yielded, l.config.Topology.Nodes[node].Name)
}

func (Pause) carryOut(l *Loop) (uint64, error) { //nolint:unparam // it implements Command
	holds := l.holds
	holds.Paused = true
	l.hold(holds, Held, "", "a person paused new changes")
	return 0, nil
}

func (Resume) carryOut(l *Loop) (uint64, error) {
	l.planning.harmful, l.planning.restUntil, l.planning.strikes = nil, 0, map[string]int{}
	l.hold(journal.Holds{}, Resumed, "", "a person lifted all holds")
	return 0, nil
}

func (Release) carryOut(l *Loop) (uint64, error) {
	if err := l.mayUndo(); err != nil {
		return 0, err
	}
	l.holds.Paused, l.trial = true, nil
	l.lastID++
	// The entries that are owed already would only be put back.
	undo := joined(fabric.Diff(l.devices.present, fabric.Settings{}), fabric.Change{Knobs: l.owed.change.Knobs})
	for _, drain := range l.drains {
		undo = joined(undo, drain.Change.Inverse())
	}
	circuits, knobs := sifted(l.moved().Inverse().Knobs, isCrossConnect)
	if err := l.mayReturnCircuits(circuits); err != nil {
		l.report(Report{Kind: Problem, Text: fmt.Sprintf("the circuits stay as they are, as %v", err)})
		circuits = nil
	}
	l.owed = debt{change: joined(undo, fabric.Change{Knobs: slices.Concat(knobs, circuits)}), id: l.lastID, reason: ReleaseReason}
	l.drains, l.turned = nil, fabric.Change{}
	l.hold(l.holds, Held, "", "a person paused new changes and handed the fabric back to ECMP")
	return l.lastID, nil
}

func (l *Loop) mayUndo() error {
	switch {
	case !l.config.Apply:
		return errShadow
	case l.Writing() || !slices.ContainsFunc(l.devices.byNode, func(d device) bool { return d.known }):
		return ErrBusy
	}
	return nil
}

func (r Rollback) carryOut(l *Loop) (uint64, error) {
	if err := l.mayUndo(); err != nil {
		return 0, err
	}
	if r.Change.Inverse().Pending(l.devices.present).Len() == 0 {
		return 0, fmt.Errorf("nothing of change %d is in force any more; see `autopilot history` for what came after it", r.ID)
	}
	checker, turnsBack := l.checker(l.devices.present), fabric.Change{Knobs: r.Change.Knobs, Trees: r.Change.Trees}.Inverse().Pending(l.devices.present)
	if checker.Abilities = l.config.Abilities; r.Change.Rewires() {
		if err := l.mayReturnCircuits(r.Change.Inverse().Knobs); err != nil {
			return 0, fmt.Errorf("change %d cannot be undone: %w; roll back any later changes first, or stop the jobs that need its circuits", r.ID, err)
		}
	} else if !turnsBack.Steers() {
		if err := checker.Check(turnsBack); err != nil {
			return 0, fmt.Errorf("change %d cannot be undone by itself: %w; roll back the later changes first", r.ID, err)
		}
	}
	if l.trial != nil && l.trial.id == r.ID {
		l.trial = nil
	}
	l.owe(&write{id: r.ID, policy: r.Policy, change: r.Change}, "a person asked for that")
	if r.Policy == Manual {
		l.record(journal.Entry{ID: r.ID, Step: string(Regressed), Policy: r.Policy, Reason: "a person rolled it back"})
	} else {
		l.latch(r.Policy, fmt.Sprintf("a person rolled back its change %d", r.ID))
	}
	return r.ID, nil
}

func (l *Loop) latchOn(policyName string) string {
	if slices.Contains(l.holds.Latched, policyName) {
		return policyName + " is latched off"
	}
	return ""
}
