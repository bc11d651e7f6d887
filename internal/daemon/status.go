package daemon

import (
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/named"
)

// Status is the answer of /api/v1/status. Values that are unknown are null.
type Status struct {
	Mode      string        `json:"mode"`
	Role      string        `json:"role"`
	Leader    string        `json:"leader,omitempty"` // the URL of its API, if there is a standby
	Drained   []DrainStatus `json:"drained"`
	Ready     bool          `json:"ready"`
	Paused    bool          `json:"paused"`
	Latched   []string      `json:"latched"`
	Yielded   []string      `json:"yielded"`
	Owed      []string      `json:"owed"`
	Activity  string        `json:"activity"`
	Intervals int           `json:"intervals"`

	Devices          []DeviceStatus `json:"devices"` // the switches
	NICs             []DeviceStatus `json:"nics"`
	LinksDown        []string       `json:"links_down"`
	Jobs             []JobStatus    `json:"jobs"`
	PeakUtilization  *float64       `json:"mlu"`
	DemandsEstimated bool           `json:"demands_estimated"` // from the links' loads
	TwinError        float64        `json:"twin_error"`
	Twin             TwinStatus     `json:"twin"`

	Routes      int       `json:"routes"`
	Tunnels     int       `json:"tunnels"`
	Changes     int       `json:"changes"`
	Withdrawals int       `json:"withdrawals"`
	Rollbacks   int       `json:"rollbacks"`
	Proposal    *Proposal `json:"proposal"`

	Models    []ModelStatus    `json:"models"`
	Scheduler *SchedulerStatus `json:"scheduler"`
	History   *HistoryStatus   `json:"history"`

	Configuration *ConfigurationStatus `json:"configuration"`
}

// DeviceStatus says whether a switch or a NIC sends telemetry and whether its settings have been read.
type DeviceStatus struct {
	Name      string `json:"name"`
	Address   string `json:"address"`
	Reporting bool   `json:"reporting"`
	Readable  bool   `json:"readable"`
	Fenced    bool   `json:"fenced"`
}

// DrainStatus is an element that is to carry nothing. It may still do so while any switch is Waiting.
type DrainStatus struct {
	Change  uint64   `json:"change"`
	Element string   `json:"element"`
	Waiting []string `json:"waiting"`
}

// JobStatus is a job's iteration time as the counters show it.
type JobStatus struct {
	Name       string   `json:"name"`
	Ranks      int      `json:"ranks"`
	IterationS *float64 `json:"iteration_s"`
	// Forecast is the twin's, as of the latest plan.
	Forecast *JobForecast `json:"forecast"`
}

// A Proposal is the latest change that a policy wanted and that was not made.
type Proposal struct {
	Policy   string       `json:"policy"`
	Reason   string       `json:"reason"`
	Accepted bool         `json:"accepted"`
	Forecast *Forecast    `json:"forecast"`
	Edits    []named.Edit `json:"edits,omitempty"`
}

// Status describes the daemon as of its latest event.
func (d *Daemon) Status() Status {
	l := d.status.Load()
	s := d.statusOf(l)
	if s.Proposal != nil {
		s.Proposal.Edits = named.Edits(d.options.Config.Topology, l.Decision.Change)
	}
	return s
}

// statusOf leaves out the proposal's edits, which may be many.
func (d *Daemon) statusOf(l *loop.Status) Status {
	topology := d.options.Config.Topology
	s := Status{
		Mode: "shadow", Paused: l.Holds.Paused, Latched: append([]string{}, l.Holds.Latched...), Yielded: append([]string{}, l.Holds.Yielded...), Owed: []string{},
		Activity: l.Activity, DemandsEstimated: l.Measured.Estimated, Intervals: l.Ticks, TwinError: l.Twin.Miss, Twin: twinStatus(l.Twin),
		LinksDown: l.Basis.LinksDown, Jobs: []JobStatus{}, NICs: []DeviceStatus{}, Routes: len(l.Settings.Routes), Tunnels: len(l.Settings.Tunnels),
		Changes: d.reports.count(loop.Changed), Withdrawals: d.reports.count(loop.Withdrawn), Rollbacks: d.reports.count(loop.RolledBack),
		Models: d.planner.statuses(), Scheduler: d.scheduler.status(), History: d.historyStatus(), Configuration: d.configurationStatus(),
	}
	if d.options.Apply {
		s.Mode = "apply"
	}
	if s.Role, s.Drained = "alone", []DrainStatus{}; d.group != nil {
		s.Role, s.Leader = map[bool]string{true: "leader", false: "standby"}[l.Leading], d.group.Leader()
	}
	for i, drain := range l.Drains {
		s.Drained = append(s.Drained, DrainStatus{drain.ID, drain.Element, []string{}})
		for _, node := range l.Draining[i] {
			s.Drained[i].Waiting = append(s.Drained[i].Waiting, topology.Nodes[node].Name)
		}
	}
	for _, device := range d.options.Config.Devices {
		reporting := l.Snapshot != nil && l.Snapshot.Reporting[device.Node]
		status := DeviceStatus{topology.Nodes[device.Node].Name, device.Address, reporting, l.Known[device.Node], l.Fenced[device.Node]}
		if topology.Nodes[device.Node].IsSwitch() {
			s.Devices, s.Ready = append(s.Devices, status), s.Ready || reporting
		} else {
			s.NICs = append(s.NICs, status)
		}
	}
	for _, device := range d.options.Config.CircuitSwitches { // which are only asked
		s.Devices = append(s.Devices, DeviceStatus{topology.Nodes[device.Node].Name, device.Address, l.Known[device.Node], l.Known[device.Node], l.Fenced[device.Node]})
	}
	for _, node := range l.Owed {
		s.Owed = append(s.Owed, topology.Nodes[node].Name)
	}
	if l.Snapshot != nil {
		s.addObservations(l)
	}
	if decision := &l.Decision; decision.Change.Len() > 0 {
		s.Proposal = &Proposal{decision.Policy, decision.Reason, decision.Accepted(), forecastOf(decision), nil}
	}
	return s
}

func (s *Status) addObservations(l *loop.Status) {
	for i, job := range l.Snapshot.Jobs.Value {
		status := JobStatus{Name: job.Name, Ranks: len(job.Ranks), Forecast: jobForecast(l.Twin, job.Name)}
		if i < len(l.Measured.Jobs) {
			if iteration, known := l.Measured.Jobs[i].Iteration(); known {
				status.IterationS = new(float64(iteration.Mean))
			}
		}
		s.Jobs = append(s.Jobs, status)
	}
	if peak, known := l.Measured.PeakUtilization.Get(); known {
		s.PeakUtilization = &peak
	}
}
