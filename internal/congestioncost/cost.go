// Package congestioncost measures a congestion setting, for the policy that tries it and the loop that judges it.
package congestioncost

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

const (
	// Over generated workloads in the packet engine, small flows take about (emptyDelay + the peak delay) to the power of delayPower.
	emptyDelaySeconds, delayPower = 5e-6, 0.4
	// delayDoubt is the noise that is allowed for in a peak delay.
	delayDoubt = 0.05
)

// A Cost is what the congestion policy lowers, as counters show it. Its parts are logarithms.
type Cost struct {
	Time    float64 // of the jobs' iterations, each weighted by its GPUs
	Latency float64 // as queue peaks suggest it, times its weight; zero if no switch reports them
	Margin  float64 // of their sum
}

// Total is the sum of the parts.
func (c Cost) Total() float64 { return c.Time + c.Latency }

// Over is the rise from an earlier cost. Latency counts only if both show it.
func (c Cost) Over(before Cost) float64 {
	if c.Latency == 0 || before.Latency == 0 {
		return c.Time - before.Time
	}
	return c.Total() - before.Total()
}

// Of covers the jobs and the switches among or next to some devices, which are in order, or all for nil.
// It reports false unless each of those jobs was seen to make an iteration.
func Of(c twin.Case, m twin.Measurement, near []fabric.NodeID, latencyWeight float64) (cost Cost, known bool) {
	among := func(node fabric.NodeID) bool {
		_, found := slices.BinarySearch(near, node)
		return found || near == nil
	}
	withNICs := slices.ContainsFunc(near, func(node fabric.NodeID) bool { return !c.Topology.Nodes[node].IsSwitch() })
	inFocus := make([]bool, len(c.Topology.Nodes))
	var gpus, squares float64
	for i, job := range m.Jobs {
		own := DevicesOfJob(c.Topology, &c.Jobs[i])
		if !slices.ContainsFunc(own, func(node fabric.NodeID) bool { return among(node) && c.Topology.Nodes[node].IsSwitch() != withNICs }) && near != nil {
			continue
		}
		if !job.Known || job.Iterations < 1 {
			return Cost{}, false
		}
		weight := float64(len(c.Jobs[i].Ranks))
		cost.Time, gpus, squares = cost.Time+weight*math.Log(float64(job.Span)/job.Iterations), gpus+weight, squares+weight*weight/(job.Iterations*job.Iterations)
		for _, node := range own {
			inFocus[node] = true
		}
	}
	if gpus == 0 {
		return Cost{}, false
	}
	cost.Time, cost.Margin = cost.Time/gpus, math.Sqrt(squares)/gpus
	if delay, reported := peakDelay(c.Topology, m.Readings, func(node fabric.NodeID) bool { return inFocus[node] || among(node) }); reported {
		cost.Latency, cost.Margin = latencyWeight*delayPower*math.Log(emptyDelaySeconds+delay), math.Hypot(cost.Margin, latencyWeight*delayPower*delayDoubt)
	}
	return cost, true
}

// DevicesOfJob lists, in order, a job's NICs and the switches that they are on.
func DevicesOfJob(topology *fabric.Topology, job *fabric.Job) (nodes []fabric.NodeID) {
	for _, rank := range job.Ranks {
		nic := topology.NIC(rank)
		nodes = append(nodes, nic)
		for _, link := range topology.Nodes[nic].Out {
			nodes = append(nodes, topology.Links[link].To)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// peakDelay is how long a byte would wait at some switches if every queue stood at its peak.
func peakDelay(topology *fabric.Topology, readings []twin.Reading, at func(fabric.NodeID) bool) (seconds float64, reported bool) {
	var waiting, delivered float64
	for id, r := range readings {
		link := &topology.Links[id]
		if !at(link.From) || r.QueuePeakBytes.Count == 0 {
			continue
		}
		waiting += r.SentBps.Value * r.QueuePeakBytes.Value / link.Rate.BytesPerSecond()
		if !topology.Nodes[link.To].IsSwitch() {
			delivered += r.SentBps.Value
		}
	}
	return waiting / max(delivered, 1), delivered > 0
}
