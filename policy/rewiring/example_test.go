package rewiring_test

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/rewiring"
	"github.com/autopilot/autopilot/twin"
)

// A job spans two of three leaves, which have a slow spine and a fast circuit switch between them.
func Example() {
	var t fabric.Topology
	spine, _ := t.AddSwitch("spine")
	optical := fabric.CircuitSwitch{Rate: 100e9, Reconfiguration: 0.03}
	for i := range 3 {
		leaf, _ := t.AddSwitch(fmt.Sprint("leaf", i+1))
		host, _ := t.AddHost(fmt.Sprint("h", i+1), 1, 1)
		_, _ = t.Connect(fabric.Link{From: t.Hosts[host].NICs[0], To: leaf, Rate: 100e9}, fabric.Link{})
		_, _ = t.Connect(fabric.Link{From: leaf, To: spine, Rate: 25e9}, fabric.Link{})
		optical.Ports = append(optical.Ports, fabric.CircuitPort{Switch: leaf})
	}
	if err := t.AddCircuitSwitch("ocs", optical); err != nil {
		panic(err)
	}
	job := fabric.Job{Name: "vgg", Ranks: []fabric.Rank{{Host: 0}, {Host: 2}}, Ops: []fabric.Op{{Kind: fabric.AllReduce, Size: 500e6, Group: []int{0, 1}}}}
	c := twin.Case{Topology: &t, Jobs: []fabric.Job{job}, Settings: fabric.Settings{Knobs: map[fabric.Knob]uint64{}}}
	ocs := t.CircuitSwitches[0]
	for i := range ocs.Ports {
		c.Settings.Knobs[ocs.Knob(&ocs.Ports[i])] = 0 // a port is left alone unless it is known to be free
	}

	proposal, err := rewiring.New(rewiring.Options{}).Propose(policy.Situation{Case: c, Writable: slices.Repeat([]bool{true}, len(t.Nodes))})
	if err != nil {
		panic(err)
	}
	fmt.Println("leaf1 is joined to", t.Nodes[ocs.Peer(ocs.Port(1), c.Settings.With(proposal.Change)).Switch].Name)
	// Output: leaf1 is joined to leaf3
}
