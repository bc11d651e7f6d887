package routing

import (
	"math"
	"slices"

	"github.com/autopilot/autopilot/fabric"
)

// Classes gives, by node, the rank of each NIC's traffic class among those in use, from zero for the lowest.
// It is nil if all have the same. A NIC has the lowest class of the ports that face it, where an unknown one is zero.
func Classes(topology *fabric.Topology, settings fabric.Settings) []uint8 {
	raised := false
	for knob, value := range settings.Knobs {
		raised = raised || knob.Kind == fabric.TrafficClass && value > 0
	}
	if !raised {
		return nil
	}
	classes := make([]uint8, len(topology.Nodes))
	var used []uint8
	for _, host := range topology.Hosts {
		for _, nic := range host.NICs {
			if classes[nic] = uint8(min(classOf(topology, settings, nic), math.MaxUint8)); !slices.Contains(used, classes[nic]) {
				used = append(used, classes[nic])
			}
		}
	}
	if len(used) < 2 {
		return nil
	}
	slices.Sort(used)
	for node, class := range classes {
		rank, _ := slices.BinarySearch(used, class)
		classes[node] = uint8(rank)
	}
	return classes
}

// classOf is the traffic class of what a NIC sends.
func classOf(topology *fabric.Topology, settings fabric.Settings, nic fabric.NodeID) (class uint64) {
	for i, out := range topology.Nodes[nic].Out {
		if value := settings.Knobs[ClassKnob(topology, out)]; i == 0 || value < class {
			class = value
		}
	}
	return class
}

// ClassKnob is the knob for the traffic that a NIC sends over a link.
func ClassKnob(topology *fabric.Topology, fromNIC fabric.LinkID) fabric.Knob {
	return fabric.Knob{Node: topology.Links[fromNIC].To, Kind: fabric.TrafficClass, Link: fromNIC.Reverse()}
}
