package survey

import (
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/congestion"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/telemetry/state"
)

// A need is something that a policy cannot do without.
type need struct {
	met  bool
	lack string
}

func (f *Finding) offers(metric profile.Metric) bool { return f.Offers[metric.String()].Subjects > 0 }

func (f *Finding) turns(kinds []fabric.KnobKind) bool {
	return !slices.ContainsFunc(kinds, func(kind fabric.KnobKind) bool { return !slices.Contains(f.Writable, kind.String()) })
}

func (f *Finding) firstLack(own ...need) string {
	common := []need{
		{f.Problem == "", "it cannot be watched"}, {f.NIC || f.CircuitSwitch || f.offers(profile.Up), "it gives no port status, so no failure would be seen"},
		{f.Unreadable == "", "its settings cannot be read"},
	}
	for _, n := range append(common, own...) {
		if !n.met {
			return n.lack
		}
	}
	return ""
}

// advise names aggregation and circuits only if the topology has a use for them at this device.
func (f *Finding) advise(topology *fabric.Topology, node fabric.NodeID, can fabric.Abilities, hasJobs, hasNICs bool) {
	jobs := need{hasJobs, "no `scheduler` gives a job list"}
	if f.Policies = (map[string]string{}); topology.Nodes[node].Aggregator != nil {
		f.Policies["aggregation"] = f.firstLack(need{can.Trees, "its profile writes no `trees`"}, jobs)
	}
	if f.CircuitSwitch {
		f.Policies["circuits"] = f.firstLack(jobs)
		return
	}
	if slices.ContainsFunc(topology.Nodes[node].Out, func(link fabric.LinkID) bool { _, optical := topology.Circuit(link); return optical }) {
		drains := can.Knobs[fabric.Metric].Holds(fabric.DrainMetric) && f.turns([]fabric.KnobKind{fabric.Metric})
		f.Policies["circuits"] = f.firstLack(need{drains, "its ports cannot be drained, which needs a profile with metrics and `names: {isis: NAME}`"}, jobs)
	}
	if f.NIC {
		f.Policies["congestion"] = f.firstLack(
			need{f.turns(congestion.Kinds[congestion.Increase:]), "it runs no DCQCN, or its agent cannot read the parameters"},
			need{f.offers(profile.Notices), "it counts no congestion notifications"}, jobs,
		)
		return
	}
	_, named := can.Knobs[fabric.ECNMinBytes]
	maps.Copy(f.Policies, map[string]string{
		"pinning":             f.firstLack(need{can.Routes.Ways > 0, "its profile writes no routes"}, jobs),
		"traffic_engineering": f.firstLack(need{can.Tunnels.Ways > 0, "its profile writes no tunnels"}, need{f.offers(profile.TunnelOctets), "it counts no tunnels"}),
		"congestion": f.firstLack(
			need{named, "its profile writes no ECN thresholds, or `names` has no ecn_profile"},
			need{f.turns(congestion.Kinds[:congestion.Increase]), "it has no ECN thresholds under that ecn_profile"},
			need{f.offers(profile.ECNMarks), "it counts no ECN marks"}, need{hasNICs, "no NIC is among the `devices`"}, jobs,
		),
	})
}

// addCongestionNotes says what a switch lacks that does not stop the policy from the start.
func (f *Finding) addCongestionNotes(d Device) {
	if f.Policies["congestion"] != "" {
		return
	}
	for _, metric := range []profile.Metric{profile.QueuePeakBytes, profile.PausesReceived} {
		if !f.offers(metric) {
			f.Notes = append(f.Notes, "congestion must do without "+metric.String())
		}
	}
	for _, port := range d.State.Subjects[state.Port] {
		if slices.ContainsFunc(port.Series, func(s *state.Series) bool { return s.Metric == profile.ECNMarks && s.Number > 0 }) {
			return
		}
	}
	f.Notes = append(f.Notes, "its ECN counters all read 0: either it has never marked a packet, or they are disabled")
}
