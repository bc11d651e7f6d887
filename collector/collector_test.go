package collector_test

import (
	"fmt"
	"time"

	"github.com/autopilot/autopilot/collector"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/scenario"
)

func Example() {
	// An emulated switch stands in for a real one.
	s, _ := scenario.Parse("example", []byte(`{version: 1, topology: {hosts: [h1], switches: [leaf], links: [{a: leaf, b: h1, rate: 25Gbps}]}}`))
	switches, err := lab.Start(s, lab.Options{Speed: 1})
	if err != nil {
		panic(err)
	}
	defer switches.Close()

	c, err := collector.Start(collector.Config{Topology: s.Topology, Devices: switches.Devices(), Sample: 20 * time.Millisecond})
	if err != nil {
		panic(err)
	}
	defer c.Close()
	for range 6000 {
		link := c.Snapshot().Links[0]
		if rate, fresh := link.Sent.Rate.Get(); fresh {
			fmt.Printf("%s to %s sends %v of %v\n", s.Topology.Links[0].Port, link.Neighbour.Value, rate, link.Speed.Value)
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	// Output: Ethernet1 to h1 sends 0bps of 25Gbps
}
