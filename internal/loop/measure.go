package loop

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/twin"
)

const (
	// A baseline is long enough when every job has made baselineIterations, or after maxBaselineIntervals.
	minBaselineIntervals = 2
	maxBaselineIntervals = 6
	baselineIterations   = 6
	// After starvedIntervals without a plan, as beside a flapping link, the shortest baseline will do.
	starvedIntervals = 20
)

// measured is how the workload has fared since it was last disturbed, if that is long enough to say.
func (l *Loop) measured() twin.Measurement {
	if l.view.intervals() < minBaselineIntervals {
		return twin.Measurement{}
	}
	return l.view.measure()
}

// chooseDemands has them estimated if there are no tunnels to count them. Traffic between hosts may be that of jobs
// which are not listed, so where there are hosts, pinning must have been left out of the policies.
func (l *Loop) chooseDemands() {
	v, modes := &l.view, l.config.Modes
	wanted := len(v.jobs) == 0 && v.latest.Jobs.Quality == fabric.Fresh && len(v.latest.Tunnels) == 0 &&
		modes[te.Name] != "" && (len(l.config.Topology.Hosts) == 0 || modes[pinning.Name] == "")
	if !wanted {
		v.tomograph = nil
		l.solved("estimate")
	} else if v.tomograph == nil {
		var err error
		if v.tomograph, err = estimation.NewTomograph(l.config.Topology); err != nil {
			l.problem("estimate", "no switch counts tunnels, and %v", err)
		}
	}
}

// estimateRow is for the interval that is about to join the window, and so had one routing throughout.
func (l *Loop) estimateRow() {
	v := &l.view
	if v.tomograph == nil {
		return
	}
	v.tomograph.Route(v.capacity, l.devices.present)
	if v.window.last == nil {
		return
	}
	row := v.tomograph.Observe(estimation.LoadsBetween(v.window.last, v.latest))
	if v.remember(row); len(row.Rows) > 0 && v.intervals() > 0 { // tunnels' counters may just be a little late
		l.problem("estimate", "no switch counts tunnels, so demands are estimated from link loads")
	}
}

// twinCase is the fabric as it was during a measurement.
func (l *Loop) twinCase(measured twin.Measurement) twin.Case {
	c := twin.Case{Topology: l.config.Topology, Capacity: l.view.capacity, Settings: l.devices.present, Jobs: l.view.jobs}
	if len(c.Jobs) == 0 {
		c.Demands = measured.Demands
		c.Background = measured.Unexplained(c)
	}
	return c
}

// lack says why a change could not be planned or judged on a measurement, or "".
func (l *Loop) lack(measured twin.Measurement) string {
	switch v := &l.view; {
	case !slices.ContainsFunc(l.devices.byNode, func(d device) bool { return d.known }):
		return "waiting for a switch to answer"
	case l.unreadCircuitSwitch() != "":
		return "waiting for " + l.unreadCircuitSwitch() + " to say which circuits there are"
	case v.latest.Jobs.Quality != fabric.Fresh:
		return "waiting for the job list"
	case len(v.jobs) == 0 && len(v.latest.Tunnels) == 0 && v.tomograph == nil:
		return "no jobs and no tunnels to steer"
	case v.intervals() < minBaselineIntervals:
		return "measuring"
	case measured.Estimated && len(measured.Demands.Rows) == 0:
		return "no jobs, no tunnels, and no link loads to estimate demands from"
	case len(v.jobs) == 0 && len(measured.Demands.Rows) == 0:
		return "waiting for the tunnels' counters"
	case len(v.jobs) > 0 && !slices.ContainsFunc(measured.Jobs, func(m twin.JobMeasurement) bool { return m.Known }):
		return "waiting for the counters of the jobs' ports"
	case l.ticks-l.planning.plannedAt > starvedIntervals:
	case v.intervals() < maxBaselineIntervals && slices.ContainsFunc(measured.Jobs, func(m twin.JobMeasurement) bool { return m.Known && m.Iterations < baselineIterations }):
		return "measuring"
	}
	return ""
}
