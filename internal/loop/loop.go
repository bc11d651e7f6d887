// Package loop is the control loop as a state machine: an event and the time go in, and
// effects come out. It has no clock, socket or goroutine, so the daemon and a test in
// virtual time run the same code. It only sequences; measuring is the twin's work,
// choosing the policies' and writing the actuator's.
//
// A change is planned, checked, journalled, written, read back and then on trial
// until the counters show that it did no harm. A switch gets one write at a time.
package loop

import (
	"fmt"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// Config is fixed for the life of a loop.
type Config struct {
	Topology *fabric.Topology
	// Apply allows writes. Without it the loop only reports what it would do.
	Apply bool
	// Settle is how long after a change the counters still show the time before it.
	Settle time.Duration
	// Tolerance is how much worse, as a fraction, a result may measure before its change is undone.
	Tolerance float64
	// LatencyWeight is how much latency counts beside iteration time, in changes to congestion control.
	LatencyWeight Weight
	// LatchAfter is how many clearly harmful changes in a row latch a policy off; zero for never.
	LatchAfter int
	Modes      map[string]Mode // by policy
	// Protected switches get no entries of ours.
	Protected   []fabric.NodeID
	Maintenance []Window
	Limits      Limits
	Abilities   []fabric.Abilities // by node
	// Standby means that there may be other daemons, so the loop only watches until it is Elected.
	Standby bool
	// Last is where the journal left off.
	Last journal.Entry
	// Demands are those of an earlier run, one row for each interval, for forecasts to start from.
	Demands fabric.Demands
	// Twin is what the twin knows at the start.
	Twin twin.Knowledge
}

// A Loop is not safe for concurrent use.
type Loop struct {
	config  Config
	now     time.Time
	ticks   int
	effects []Effect

	view     view
	devices  devices
	planning planning
	twin     twin.Standing
	epoch    uint64 // changes with anything that a plan depends on, but for demands

	lastID       uint64
	writes       []*write
	trial        *write // a change that is in force but not yet known to be harmless
	rewiring     *rewiring
	owed         debt
	sound        bool   // none of our entries is known to be on a failed path
	orphanlessAt uint64 // the epoch in which every tree was found to have its job
	holds        journal.Holds
	drains       []journal.Drain
	drainFrom    int           // the tick before which no drain is tried again
	turned       fabric.Change // from the knobs' original values to ours, but for drains
	steering     bool          // a step of a drain or an undo is about to move the shortest paths
	leading      bool
	stopping     bool

	lastSaid map[topic]string
}

// New returns a loop that knows nothing of the fabric yet.
func New(config Config) *Loop {
	config.Abilities = config.Limits.narrow(config.Abilities)
	l := &Loop{config: config, view: view{capacity: config.Topology.Lit(config.Topology.Capacities(), fabric.Settings{})}, twin: twin.Standing{Knowledge: config.Twin}}
	for _, row := range config.Demands.Rows {
		l.view.remember(fabric.Demands{Pairs: config.Demands.Pairs, Rows: [][]fabric.BitRate{row}})
	}
	l.reset(config.Last, !config.Standby)
	return l
}

// reset forgets all but what telemetry has shown, since another daemon may have written anything. No answer
// to an earlier Read, Apply or Persist may follow.
func (l *Loop) reset(last journal.Entry, leading bool) {
	l.leading, l.lastID, l.holds, l.drains, l.turned = leading, last.ID, last.Holds, last.Drains, last.Turned
	l.owed = debt{change: last.Owed, id: last.ID, reason: "the daemon stopped in the middle of a write"}
	l.writes, l.trial, l.rewiring, l.lastSaid = nil, nil, nil, map[topic]string{}
	l.planning = planning{busy: l.planning.busy, strikes: map[string]int{}, plannedAt: l.ticks}
	if l.devices = newDevices(l.config.Topology, l.ticks); l.view.latest != nil {
		l.devices.noteReporting(l.view.latest.Reporting)
	}
	l.unsettle()
}

// Step takes in one event and returns what is to be done.
func (l *Loop) Step(now time.Time, event Event) []Effect {
	l.now, l.effects = now, nil
	mayPlan := false
	switch e := event.(type) {
	case Observed:
		l.observe(e)
		if mayPlan = e.Tick; e.Tick {
			l.judge()
		}
	case Planned:
		l.planned(e)
	case Persisted:
		l.persisted(e)
	case Applied:
		l.applied(e)
	case WasRead:
		l.wasRead(e)
		l.relight(e.State.Node)
	case Stopping:
		l.stopping = true
	case Elected:
		l.reset(e.Last, true)
	case Deposed:
		l.reset(journal.Entry{}, false)
	case Command:
		l.emit(l.obey(e))
	}
	if l.view.latest == nil || !l.leading {
		return l.effects
	}
	if l.stopping && l.trial != nil && l.trial.isAdvice() { // the next start would keep it
		l.cutShort("the daemon stops")
	}
	// In order of urgency.
	l.withdraw()
	l.steering = false
	l.rewire()
	l.undo()
	l.drain()
	l.freeOrphans()
	l.read()
	if mayPlan {
		l.plan()
	}
	return l.effects
}

func (l *Loop) emit(effect Effect) { l.effects = append(l.effects, effect) }

func (l *Loop) report(r Report) {
	r.Time = l.now
	l.emit(r)
}

// A topic is something that may have to be said again and again.
type topic struct {
	kind    Kind
	subject string
}

// reportOnce reports unless the same was the last word on its topic.
func (l *Loop) reportOnce(subject, gist string, r Report) {
	if t := (topic{r.Kind, subject}); l.lastSaid[t] != gist {
		l.lastSaid[t] = gist
		l.report(r)
	}
}

func (l *Loop) problem(subject, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	l.reportOnce(subject, text, Report{Kind: Problem, Text: text})
}

func (l *Loop) solved(subject string) { delete(l.lastSaid, topic{Problem, subject}) }

// unsettle notes that forwarding has changed, which ends any measurement and outdates any plan.
func (l *Loop) unsettle() {
	l.epoch, l.sound = l.epoch+1, false
	l.view.window, l.view.unsettledAt, l.planning.decision = window{}, l.now, policy.Decision{}
}

// disturbed notes a change that was not the one on trial. Demands are judged against what the old settings
// would make of them, so that trial starts again. Jobs are judged against the past, which is gone.
func (l *Loop) disturbed(cause string) {
	l.unsettle()
	if w := l.writeOf(Changed); w != nil {
		w.disturbed = true
	}
	if l.trial != nil && len(l.view.jobs)+len(l.trial.baseline.Jobs) > 0 {
		l.cutShort(cause)
	}
}
