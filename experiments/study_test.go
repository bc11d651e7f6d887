package experiments_test

import (
	"fmt"

	"github.com/autopilot/autopilot/experiments"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/twin"
)

func ExampleStudy() {
	var t fabric.Topology
	a, _ := t.AddSwitch("a")
	b, _ := t.AddSwitch("b")
	c, _ := t.AddSwitch("c")
	d, _ := t.AddSwitch("d")
	for _, link := range []fabric.Link{
		{From: a, To: b, Rate: 100e9},
		{From: a, To: c, Rate: 10e9}, {From: c, To: b, Rate: 10e9},
		{From: a, To: d, Rate: 70e9, Metric: 5}, {From: d, To: b, Rate: 70e9},
	} {
		_, _ = t.Connect(link, fabric.Link{})
	}
	base := twin.Case{Topology: &t, Demands: fabric.Demands{Pairs: []fabric.Pair{{Src: a, Dst: b}}, Rows: [][]fabric.BitRate{{40e9}}}}

	study, err := experiments.NewStudy(base, twin.Options{})
	if err != nil {
		panic(err)
	}
	failures, err := study.Rank(base, experiments.Cables(&t), nil)
	if err != nil {
		panic(err)
	}
	worst := failures[0]
	fmt.Printf("without %s, %s is %.1f times as full as the fullest link was; repaired, none is over %.2f\n",
		worst.Element.Name, t.LinkName(worst.Untouched.Forecast.Busiest), worst.Untouched.Slowdown, worst.Repaired.Slowdown)
	// Output: without a--b, a>c is 10.0 times as full as the fullest link was; repaired, none is over 1.25
}
