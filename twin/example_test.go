package twin_test

import (
	"fmt"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

// ring is four hosts on one switch, which compute and then sum their gradients.
func ring(gradients fabric.Bytes) twin.Case {
	var t fabric.Topology
	leaf, _ := t.AddSwitch("leaf")
	job := fabric.Job{Name: "vgg", Ops: []fabric.Op{
		{Kind: fabric.Compute, Duration: 0.1},
		{Kind: fabric.AllReduce, Size: gradients, Group: []int{0, 1, 2, 3}, After: []int{0}},
	}}
	for i := range 4 {
		host, _ := t.AddHost(fmt.Sprint("h", i+1), 1, 1)
		_, _ = t.Connect(fabric.Link{From: t.Hosts[host].NICs[0], To: leaf, Rate: 100e9}, fabric.Link{})
		job.Ranks = append(job.Ranks, fabric.Rank{Host: host})
	}
	return twin.Case{Topology: &t, Jobs: []fabric.Job{job}}
}

func Example() {
	c := ring(500e6)
	forecast, err := twin.Predict(c, twin.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(forecast.Jobs[0].Iteration.Mean, "held back by", c.Topology.LinkName(forecast.Jobs[0].Bottleneck))
	// Output: 160ms held back by h1>leaf
}

func ExampleTrace() {
	c, options := ring(500e6), twin.Options{Engine: twin.Flow}
	forecast, err := twin.Predict(c, options)
	if err != nil {
		panic(err)
	}
	for _, span := range twin.Trace(c, options, forecast).Spans[0] {
		if span.Kind == fabric.AllReduce {
			fmt.Println("all-reduce from", span.Start, "to", span.End)
		}
	}
	// Output:
	// all-reduce from 100ms to 160ms
}

func ExampleCalibrate() {
	fit, err := twin.Calibrate([]twin.Timing{
		{Case: new(ring(500e6)), Iteration: 0.175},
		{Case: new(ring(1e9)), Iteration: 0.25},
		{Case: new(ring(2e9)), Iteration: 0.4},
	}, twin.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("collectives reach %.0f%% of the links' rate\n", 100*fit.Calibration[0].Efficiency)
	// Output: collectives reach 80% of the links' rate
}
