// Package offline gives the twin and the policies what the loop would, where there is no fabric to observe.
package offline

import (
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/twin"
)

// Case is a scenario before any of its events.
func Case(s *scenario.Scenario) twin.Case {
	return twin.Case{
		Topology: s.Topology, Capacity: s.Capacity, Settings: s.Settings, RoCE: s.RoCE, Headers: s.Headers, Calibration: s.Calibration, Error: s.TwinError,
		Jobs: s.Jobs, Flows: s.Flows, Demands: s.Demands,
	}
}

// Situation is a case in which every switch and aggregator may be written to.
func Situation(c twin.Case) policy.Situation {
	s := policy.Situation{Case: c}
	for _, node := range c.Topology.Nodes {
		s.Writable = append(s.Writable, node.IsSwitch() || node.Aggregator != nil)
	}
	return s
}
