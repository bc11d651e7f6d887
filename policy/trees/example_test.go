package trees_test

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/trees"
	"github.com/autopilot/autopilot/twin"
)

// Four workers are on a switch that can sum their gradients.
func Example() {
	var t fabric.Topology
	leaf, _ := t.AddSwitch("leaf")
	t.Nodes[leaf].Aggregator = &fabric.Aggregator{Memory: 4 << 20, Payload: 1024, Header: 64, Streams: true, Multicast: true}
	job := fabric.Job{Name: "vgg", Ops: []fabric.Op{{Kind: fabric.AllReduce, Size: 500e6, Group: []int{0, 1, 2, 3}, Aggregate: true, Multicast: true}}}
	for i := range 4 {
		host, _ := t.AddHost(fmt.Sprint("h", i+1), 1, 1)
		_, _ = t.Connect(fabric.Link{From: t.Hosts[host].NICs[0], To: leaf, Rate: 100e9}, fabric.Link{})
		job.Ranks = append(job.Ranks, fabric.Rank{Host: host})
	}
	s := policy.Situation{Case: twin.Case{Topology: &t, Jobs: []fabric.Job{job}}, Writable: slices.Repeat([]bool{true}, len(t.Nodes))}

	proposal, err := trees.New(trees.Options{Seed: 1}).Propose(s)
	if err != nil {
		panic(err)
	}
	for _, graft := range proposal.Change.Trees {
		fmt.Println(t.Nodes[graft.Key.Node].Name, "sums", len(graft.After.Children), "workers of", graft.Key.Job)
	}
	// Output: leaf sums 4 workers of vgg
}
