package policy

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// regraftedWorkers lists the NICs of the jobs whose trees a change edits.
func regraftedWorkers(change fabric.Change, s Situation) (nics []fabric.NodeID) {
	for _, job := range s.Case.Jobs {
		if slices.ContainsFunc(change.Trees, func(g fabric.Graft) bool { return g.Key.Job == job.Name }) {
			for _, rank := range job.Ranks {
				nics = append(nics, s.Case.Topology.NIC(rank))
			}
		}
	}
	return nics
}
