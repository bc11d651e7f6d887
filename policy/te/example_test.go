package te_test

import (
	"fmt"
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/te"
	"github.com/autopilot/autopilot/twin"
)

// A demand nearly fills the direct link of a triangle.
func Example() {
	var t fabric.Topology
	a, _ := t.AddSwitch("a")
	b, _ := t.AddSwitch("b")
	c, _ := t.AddSwitch("c")
	for _, link := range []fabric.Link{{From: a, To: b, Rate: 100e9}, {From: a, To: c, Rate: 100e9}, {From: c, To: b, Rate: 100e9}} {
		_, _ = t.Connect(link, fabric.Link{})
	}
	history := fabric.Demands{Pairs: []fabric.Pair{{Src: a, Dst: b}}, Rows: slices.Repeat([][]fabric.BitRate{{90e9}}, 20)}
	s := policy.Situation{Case: twin.Case{Topology: &t, Demands: history}, Rows: len(history.Rows), Writable: []bool{true, true, true}}

	decision, err := policy.NewArbiter(0.01, 1, te.New(te.Options{Lever: te.Tunnels})).Decide(s)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s goes from %.2f to %.2f\n", decision.Objective, decision.Before, decision.After)
	// Output: peak utilisation goes from 0.90 to 0.45
}
