package diagnosis

import (
	"maps"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/aggregation"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/workload"
)

// The flow engine plays no aggregation tree. So a job on one, or beside one, has its pace measured but is given no cause.

// treeProbes are the NICs to which a job's trees bring a known number of bytes, with what its other collectives bring there.
func (t *traffic) treeProbes(plain map[fabric.NodeID]workload.Volume, carried []aggregation.Carriage) (probes []probe) {
	brought := map[fabric.NodeID]float64{}
	for _, carriage := range carried {
		for _, edge := range carriage.Edges {
			if !t.Topology.Nodes[edge.Dst].IsSwitch() && edge.Dst != carriage.Tree.Top().Node { // a server receives whatever spills
				brought[edge.Dst] += edge.Bytes * carriage.Bytes
			}
		}
	}
	for _, nic := range slices.Sorted(maps.Keys(brought)) {
		probes = append(probes, probe{port{nic, true}, brought[nic] + t.packet.WireBytes(plain[nic].Received)})
	}
	return probes
}

// treesInReach names the jobs whose trees may share a link with the job.
func (q *inquiry) treesInReach() (names []string) {
	for _, j := range q.jobs {
		meets := false
		for _, carriage := range j.carried {
			for _, edge := range carriage.Edges {
				for _, share := range q.spread.of(edge.Pair).Shares {
					meets = meets || q.reach[share.Link]
				}
			}
		}
		if meets {
			names = append(names, j.Name)
		}
	}
	return names
}

// leaveUnexplained reports whether trees keep the job from being explained, and if so says that.
func (q *inquiry) leaveUnexplained() bool {
	const instead = "`autopilot whatif` plays trees"
	if len(q.job.carried) > 0 {
		q.note("it sums on an aggregation tree, which this diagnosis cannot play: the ideal is that of its plain collectives, and no cause is looked for. " + instead)
		return true
	}
	if names := q.treesInReach(); names != nil {
		q.note("it may share links with the aggregation trees of %s, which this diagnosis cannot play, so no cause is looked for. "+instead, english.List(names, 4))
		return true
	}
	return false
}
