package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/autopilot/autopilot/internal/loop"
)

type metrics struct {
	daemon                    *Daemon
	registry                  *prometheus.Registry
	planSeconds, writeSeconds prometheus.Histogram
}

func newMetrics(d *Daemon) *metrics {
	m := &metrics{daemon: d, registry: prometheus.NewRegistry(), planSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "autopilot_plan_seconds", Help: "Time taken to reach one decision.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	})}
	m.writeSeconds = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "autopilot_write_seconds", Help: "Time taken to write to one switch and read it back.", Buckets: prometheus.ExponentialBuckets(0.004, 4, 9),
	})
	m.registry.MustRegister(m, m.planSeconds, m.writeSeconds, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Describe implements prometheus.Collector. It sends nothing, because which series exist depends on what is known.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. A value that is unknown has no series.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value float64, label ...string) {
		half := len(label) / 2
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("autopilot_"+name, help, label[:half], nil), kind, value, label[half:]...)
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	s, stats := m.daemon.Status(), m.daemon.collector.Stats()
	send(gauge, "applying", "Whether the daemon may write to devices.", oneIf(m.daemon.options.Apply))
	send(gauge, "standing_by", "Whether the daemon waits for the lease.", oneIf(s.Role == "standby"))
	send(gauge, "drained_elements", "Switches and cables that autopilot keeps drained.", float64(len(s.Drained)))
	send(gauge, "paused", "Whether new changes are paused.", oneIf(s.Paused))
	send(gauge, "latched_policies", "Policies that are latched off.", float64(len(s.Latched)))
	send(gauge, "yielded_switches", "Switches left alone because somebody else changed our entries.", float64(len(s.Yielded)))
	send(gauge, "links_down", "Cables that are reported down.", float64(len(s.LinksDown)))
	send(gauge, "entries", "Entries of ours on the switches.", float64(s.Routes), "kind", "route")
	send(gauge, "entries", "Entries of ours on the switches.", float64(s.Tunnels), "kind", "tunnel")
	send(gauge, "twin_error_ratio", "How far the counters have lately been from the twin's forecasts.", s.TwinError)
	send(gauge, "twin_interval_ratio", "The twin's own error: nine outcomes in ten are within this part of a forecast.", s.Twin.Error)
	send(gauge, "twin_wrong", "Whether the twin is wrong, and so does not steer.", float64(min(len(s.Twin.Wrong), 1)))
	send(counter, "twin_fits_total", "Times that the twin was fitted to the counters.", float64(s.Twin.Fits))
	send(counter, "intervals_total", "Control intervals so far.", float64(s.Intervals))
	send(counter, "readings_total", "Telemetry values received.", float64(stats.Readings))
	send(counter, "readings_rejected_total", "Telemetry values and messages that could not be read or believed.", float64(stats.Rejected))
	if !stats.Oldest.IsZero() {
		send(gauge, "counter_age_seconds", "How long ago the least recent counter of a link was read, by its switch's clock.", max(time.Since(stats.Oldest), 0).Seconds())
	}
	for cause, count := range stats.ByCause {
		send(counter, "telemetry_faults_total", "What was wrong with telemetry, by cause.", float64(count), "cause", cause)
	}
	send(counter, "readings_dropped_total", "Telemetry values that the bus did not take, and batches that it lost.", float64(stats.Dropped))
	for _, kind := range loop.Kinds {
		send(counter, "reports_total", "Decisions and observations, by kind.", float64(m.daemon.reports.count(kind)), "kind", string(kind))
	}
	for _, device := range s.Devices {
		send(gauge, "device_reporting", "Whether a switch's telemetry is arriving.", oneIf(device.Reporting), "device", device.Name)
		send(gauge, "device_readable", "Whether a switch's settings have been read, without which none can be withdrawn.", oneIf(device.Readable), "device", device.Name)
	}
	for _, nic := range s.NICs {
		send(gauge, "nic_reporting", "Whether a NIC's telemetry is arriving.", oneIf(nic.Reporting), "nic", nic.Name)
	}
	for _, job := range s.Jobs {
		if job.IterationS != nil { // Prometheus keeps the label `job` for itself
			send(gauge, "iteration_seconds", "A job's iteration time, from port counters.", *job.IterationS, "training_job", job.Name)
		}
	}
	if s.Configuration != nil {
		send(gauge, "configuration_refused", "Whether the latest reload was refused, so that an older configuration is in force.", oneIf(s.Configuration.Refused != ""))
	}
	if s.Scheduler != nil {
		send(gauge, "scheduler_failing", "Whether the job list cannot be read.", oneIf(s.Scheduler.Error != ""))
		send(gauge, "jobs_left_out", "Jobs of Slurm's that are not in the job list.", float64(len(s.Scheduler.LeftOut)))
	}
	if h := s.History; h != nil {
		send(gauge, "history_failing", "Whether the last write to the history failed.", oneIf(h.Failing))
		send(gauge, "history_queued_points", "Points that wait for the store.", float64(h.Queued))
		send(counter, "history_written_points_total", "Points that the store took.", float64(h.Written))
		for cause, count := range h.Lost {
			send(counter, "history_lost_total", "What never reached the history, by cause.", float64(count), "cause", cause)
		}
	}
	if m.daemon.sflow != nil {
		heard := m.daemon.sflow.Stats()
		send(gauge, "sflow_agents", "sFlow agents that were lately heard.", float64(heard.Agents))
		send(counter, "sflow_datagrams_total", "sFlow datagrams received, good or bad.", float64(heard.Datagrams))
		send(counter, "sflow_samples_total", "sFlow samples counted towards a pair.", float64(heard.Samples))
		send(counter, "sflow_lost_datagrams_total", "sFlow datagrams missing from the agents' sequences.", float64(heard.Lost))
		for cause, count := range heard.Rejected {
			send(counter, "sflow_rejected_total", "sFlow datagrams and samples that were not counted, by cause.", float64(count), "cause", string(cause))
		}
	}
	if s.PeakUtilization != nil {
		send(gauge, "peak_utilization_ratio", "The busiest link's mean load over its capacity.", *s.PeakUtilization)
	}
	if s.Proposal != nil && s.Proposal.Forecast != nil {
		send(gauge, "proposal_gain_ratio", "The forecast gain of the latest proposal that was not carried out.", s.Proposal.Forecast.Gain)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
