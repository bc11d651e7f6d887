package dcqcn

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	// strayPart is the part of all traffic from which NICs outside the jobs count as sending.
	strayPart = 1e-4
	// queueAversion is the weight of latency where only jobs send. It keeps the last few percent of speed from being bought with PFC.
	queueAversion = 0.1
)

// LatencyWeight is the default for how much latency counts beside iteration time. It counts as much if NICs outside all jobs send.
func LatencyWeight(c twin.Case, m twin.Measurement) float64 {
	if seen := (shape{inJobs: nicsOf(c.Topology, c.Jobs)}).symptomsOf(c.Topology, m.Readings); seen.strayBps > strayPart*seen.enteringBps {
		return 1
	}
	return queueAversion
}

func nicsOf(topology *fabric.Topology, jobs []fabric.Job) []bool {
	nics := make([]bool, len(topology.Nodes))
	for i := range jobs {
		for _, rank := range jobs[i].Ranks {
			nics[topology.NIC(rank)] = true
		}
	}
	return nics
}
