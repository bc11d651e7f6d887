package assembly

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// ThroughCircuits says which circuit each port's telemetry is of, by what the circuit switches hold. Those send none themselves.
func ThroughCircuits(ports *fabric.Snapshot, held fabric.Settings) *fabric.Snapshot {
	topology := ports.Topology
	if len(topology.CircuitSwitches) == 0 {
		return ports
	}
	s := *ports
	s.Links, s.Reporting = slices.Clone(s.Links), slices.Clone(s.Reporting)
	for id, link := range s.Links {
		if topology.Dark(fabric.LinkID(id), held) {
			idle := fabric.Meter{Rate: fabric.Observed[fabric.BitRate]{Quality: link.Sent.Rate.Quality}, Span: link.Sent.Span}
			s.Links[id] = fabric.LinkState{Up: fabric.Observed[bool]{Quality: fabric.Fresh}, Sent: idle}
		}
	}
	for _, at := range topology.CircuitSwitches {
		s.Reporting[at.Node] = true
	}
	return &s
}
