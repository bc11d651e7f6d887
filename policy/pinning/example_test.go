package pinning_test

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/twin"
)

// Two rings cross between two leaves, and the hash may send both over one of the two spines.
func Example() {
	var t fabric.Topology
	left, _ := t.AddSwitch("left")
	right, _ := t.AddSwitch("right")
	c := twin.Case{Topology: &t}
	for _, name := range []string{"a", "b"} {
		spine, _ := t.AddSwitch("spine-" + name)
		job := fabric.Job{Name: name, Ops: []fabric.Op{{Kind: fabric.AllReduce, Size: 1e9, Group: []int{0, 1}}}}
		for i, leaf := range []fabric.NodeID{left, right} {
			host, _ := t.AddHost(fmt.Sprint(name, i), 1, 1)
			_, _ = t.Connect(fabric.Link{From: t.Hosts[host].NICs[0], To: leaf, Rate: 100e9}, fabric.Link{})
			_, _ = t.Connect(fabric.Link{From: leaf, To: spine, Rate: 100e9}, fabric.Link{})
			job.Ranks = append(job.Ranks, fabric.Rank{Host: host})
		}
		c.Jobs = append(c.Jobs, job)
	}

	proposal, err := pinning.New(pinning.Options{Seed: 1}).Propose(policy.Situation{Case: c, Writable: slices.Repeat([]bool{true}, len(t.Nodes))})
	if err != nil {
		panic(err)
	}
	c.Settings = c.Settings.With(proposal.Change)
	forecast, err := twin.Predict(c, twin.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("with %d pins, no hash slows a job by more than %.2f\n", proposal.Change.Len(), forecast.Jobs[0].Iteration.High/forecast.Jobs[0].Ideal)
	// Output: with 4 pins, no hash slows a job by more than 1.00
}
