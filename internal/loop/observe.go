package loop

import (
	"reflect"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/twin"
)

const (
	maxWindowIntervals = 32
	maxHistoryRows     = 2016 // a week of five-minute rows
	// maxNamed is how many cables or failures one report lists.
	maxNamed = 4
)

// A view is what the snapshots have shown.
type view struct {
	ports       *fabric.Snapshot // as it came
	latest      *fabric.Snapshot // with the circuits that are not made down
	lastTick    *fabric.Snapshot
	capacity    []fabric.BitRate
	jobs        []fabric.Job
	jobPrints   map[string]string
	gauge       *twin.Gauge
	gaugedAt    uint64 // the epoch
	gaugedTrees bool
	tomograph   *estimation.Tomograph // nil unless demands are being estimated

	window      window
	unsettledAt time.Time

	history fabric.Demands
	rows    int
}

// A window is the ticks since the fabric was last disturbed. It slides by halves, so that it holds only three snapshots.
type window struct {
	first, middle, last *fabric.Snapshot
	intervals           int
	readings            []twin.Reading    // since first; nil unless congestion is tuned
	measured            *twin.Measurement // once it has been asked for
}

func (w *window) add(s *fabric.Snapshot) {
	if w.last, w.measured = s, nil; w.first == nil {
		w.first = s
		return
	}
	if w.intervals++; w.intervals == maxWindowIntervals {
		w.first, w.intervals = w.middle, maxWindowIntervals/2
	}
	if w.intervals == maxWindowIntervals/2 {
		w.middle = s
	}
}

func (w *window) loads() estimation.Loads { return estimation.LoadsBetween(w.first, w.last) }

func (v *view) intervals() int { return v.window.intervals }

// measure covers the window, which must not be empty.
func (v *view) measure() twin.Measurement {
	if v.window.measured == nil {
		v.window.measured = new(v.gauge.Measure(v.window.first, v.window.last))
		v.window.measured.Readings = v.window.readings
		if m := v.window.measured; v.tomograph != nil {
			m.Demands, m.Estimated = v.tomograph.Estimate(v.window.loads()), true
		}
	}
	return *v.window.measured
}

// see takes in the state of the links, the jobs and the devices. relit means that only what is known of the circuits is new.
func (l *Loop) see(ports *fabric.Snapshot, relit bool) {
	v, s := &l.view, assembly.ThroughCircuits(ports, l.devices.present)
	v.ports, v.latest = ports, s
	if capacity := s.Capacities(); !slices.Equal(capacity, v.capacity) {
		news := func(link int) bool {
			_, optical := s.Topology.Circuit(fabric.LinkID(link))
			meant := optical && (relit || l.rewiring != nil)
			return (capacity[link] == 0) != (v.capacity[link] == 0) && !meant
		}
		l.reportLinks(LinkDown, "down", func(link int) bool { return news(link) && capacity[link] == 0 })
		l.reportLinks(LinkUp, "up again", func(link int) bool { return news(link) && capacity[link] > 0 })
		for link := range capacity {
			if capacity[link] == 0 && v.capacity[link] > 0 {
				l.devices.byNode[s.Topology.Links[link].From].doubtedAt = l.ticks
			}
			if l.rewiring != nil && news(link) {
				l.rewiring.disturbed = true
			}
		}
		matters := v.matters(capacity)
		if v.capacity, l.sound = capacity, false; matters {
			if l.rewiring == nil { // or an undo would forget why it was made
				l.planning.harmful = nil
			}
			l.disturbed("a link changed")
		}
	}
	if v.gauge == nil || !reflect.DeepEqual(s.Jobs.Value, v.jobs) {
		v.jobs, v.jobPrints, v.gauge = s.Jobs.Value, fingerprints(s.Jobs.Value), twin.NewGauge(twin.Case{Topology: s.Topology, Jobs: s.Jobs.Value})
		l.planning.harmful = nil
		l.disturbed("the jobs changed")
	}
	if l.devices.noteReporting(s.Reporting) {
		l.epoch++
	}
	l.regauge()
}

func (l *Loop) observe(e Observed) {
	if l.see(e.Snapshot, false); !e.Tick {
		return
	}
	v, s := &l.view, l.view.latest
	l.ticks++
	l.noticeDrift()
	for node := range l.devices.byNode {
		l.devices.byNode[node].resting = false
	}
	if v.lastTick != nil {
		v.remember(v.gauge.Measure(v.lastTick, s).Demands)
	}
	l.chooseDemands()
	// A clock that has jumped back must not hold measuring up until it has caught up.
	if v.lastTick = s; len(l.writes) == 0 && s.Time.Sub(v.unsettledAt).Abs() >= l.config.Settle+s.Lag {
		l.estimateRow()
		if v.window.add(s); l.tunesCongestion() && v.intervals() > 0 && s.Time.Sub(v.unsettledAt).Abs() >= l.config.Settle+s.MarksLag {
			v.window.readings = twin.WithReadings(v.window.readings, s)
		}
	}
}

// matters reports whether new capacities differ on any link but those of NICs that no job uses.
func (v *view) matters(capacity []fabric.BitRate) bool {
	topology := v.latest.Topology
	inUse := make([]bool, len(topology.Nodes))
	for i := range v.jobs {
		for _, rank := range v.jobs[i].Ranks {
			inUse[topology.NIC(rank)] = true
		}
	}
	carries := func(node fabric.NodeID) bool { return inUse[node] || topology.Nodes[node].IsSwitch() }
	for id, link := range topology.Links {
		if capacity[id] != v.capacity[id] && carries(link.From) && carries(link.To) {
			return true
		}
	}
	return false
}

// remember adds a measured matrix to the history. It never rewrites a row, so a plan may still be reading them.
func (v *view) remember(matrix fabric.Demands) {
	if len(matrix.Rows) == 0 {
		return
	}
	if !slices.Equal(matrix.Pairs, v.history.Pairs) {
		v.history = fabric.Demands{Pairs: matrix.Pairs}
	}
	v.history.Rows = append(v.history.Rows[max(len(v.history.Rows)+1-maxHistoryRows, 0):], matrix.Rows[0])
	v.rows++
}

func (l *Loop) reportLinks(kind Kind, state string, changed func(link int) bool) {
	var cables []string
	for link := 0; link < len(l.config.Topology.Links); link += 2 {
		if changed(link) {
			cables = append(cables, l.config.Topology.CableName(fabric.LinkID(link)))
		}
	}
	if len(cables) == 1 {
		l.report(Report{Kind: kind, Text: cables[0] + " is " + state})
	} else if len(cables) > 1 {
		l.report(Report{Kind: kind, Text: english.List(cables, maxNamed) + " are " + state})
	}
}

// lastRow is the latest matrix in the history, if there is one.
func (v *view) lastRow() fabric.Demands {
	return fabric.Demands{Pairs: v.history.Pairs, Rows: v.history.Rows[max(len(v.history.Rows)-1, 0):]}
}
