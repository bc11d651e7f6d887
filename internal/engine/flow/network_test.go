package flow_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/engine/flow"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/testenv"
	"github.com/autopilot/autopilot/internal/workload"
)

// Links fail and return throughout, and every link is looked at every few microseconds.
func TestBytesAreConservedAndNoLinkIsOverfull(t *testing.T) {
	for seed := range 20 {
		s := testenv.Scenario(t, fmt.Sprintf(`topology: {fat_tree: {k: 4, host_rate: 100G, uplink_rate: 40G}, balancing: {%s}}
jobs: [{name: a, hosts: [h1, h9, h4, h16, h7], steps: [{allreduce: 2MB}, {all_to_all: 1MB}]}]
background: {load: 40%%, size: 200kB, duration: 200us, seed: %d}`, []string{"", "queue_pairs: 4", "spray: true"}[seed%3], seed))
		topology, capacity := s.Topology, s.Topology.Capacities()
		network := flow.New(routing.New(topology, capacity, fabric.Settings{}), flow.Options{HashSeed: uint64(seed)})
		player, balance := engine.NewPlayer(network), make([]float64, len(topology.Nodes))
		programs := []*workload.Program{workload.Compile(topology, &s.Jobs[0]), workload.Flows(s.Flows)}
		for i, program := range programs {
			player.Add(program)
			player.Play(i, 0, 1)
		}
		const interval = 5e-6
		before := network.Carried(nil)
		for step, left := 1, len(programs); left > 0; step++ {
			for ended := true; ended; {
				if _, ended = player.Next(fabric.Seconds(step) * interval); ended {
					left--
				}
			}
			after := network.Carried(nil)
			for link := range after {
				if moved := after[link] - before[link]; moved < -1e-3 || moved > capacity[link].BytesPerSecond()*interval+1e-3 {
					t.Fatalf("seed %d: %s moved %v bytes in step %d", seed, topology.LinkName(fabric.LinkID(link)), moved, step)
				}
			}
			if before = after; step%10 == 0 {
				capacity = testenv.Without(t, topology, []string{"core1", "agg3", "edge1", "edge2--agg1"}[step/10%4])
				network.Reroute(routing.New(topology, capacity, fabric.Settings{}))
			}
		}
		for link, bytes := range before {
			balance[topology.Links[link].From] -= bytes
			balance[topology.Links[link].To] += bytes
		}
		for node := range topology.Nodes {
			var want workload.Volume
			for _, program := range programs {
				volume := program.Volumes(topology)[fabric.NodeID(node)]
				want = workload.Volume{Sent: want.Sent + volume.Sent, Received: want.Received + volume.Received}
			}
			if math.Abs(balance[node]-(want.Received-want.Sent)) > 1e-2 || want.Sent > 0 && math.Abs(before[topology.Nodes[node].Out[0]]-want.Sent) > 1e-2 {
				t.Errorf("seed %d: %s is left with %v bytes, want %+v", seed, topology.Nodes[node].Name, balance[node], want)
			}
		}
	}
}
