package dcqcn_test

import (
	"fmt"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy/dcqcn"
	"github.com/autopilot/autopilot/twin"
)

// Eight workers push to one server at once.
func ExampleAdvise() {
	var t fabric.Topology
	leaf, _ := t.AddSwitch("leaf")
	job := fabric.Job{Name: "incast", Ops: []fabric.Op{{Kind: fabric.ParameterServer, Size: 4e6, Group: []int{0, 1, 2, 3, 4, 5, 6, 7}, Peers: []int{8}}}}
	for i := range 9 {
		host, _ := t.AddHost(fmt.Sprint("h", i+1), 1, 1)
		_, _ = t.Connect(fabric.Link{From: t.Hosts[host].NICs[0], To: leaf, Rate: 100e9, Delay: 1e-6}, fabric.Link{})
		job.Ranks = append(job.Ranks, fabric.Rank{Host: host})
	}
	c, options := twin.Case{Topology: &t, Jobs: []fabric.Job{job}}, twin.Options{Engine: twin.Fluid}
	before, err := twin.Predict(c, options)
	if err != nil {
		panic(err)
	}

	if c.RoCE, err = dcqcn.Advise(models.Shipped(models.CriticKind), c, before, nil); err != nil {
		panic(err)
	}
	after, err := twin.Predict(c, options)
	if err != nil {
		panic(err)
	}
	fmt.Println("the advice is faster:", after.Jobs[0].Iteration.Mean < before.Jobs[0].Iteration.Mean)
	// Output: the advice is faster: true
}
