package flow

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// Ideal returns each program's iteration time with no contention: alone on the
// intact fabric, and with no two of its own legs meeting between switches. It is
// engine.Never for a program whose hosts are not connected.
func Ideal(topology *fabric.Topology, programs []*workload.Program, packet fabric.Packet) []fabric.Seconds {
	table := routing.New(topology, topology.Capacities(), fabric.Settings{})
	times := make([]fabric.Seconds, len(programs))
	var player *engine.Player
	first := 0 // the player's first program
	for i, program := range programs {
		if player == nil { // one network serves program after program, until one never ends
			player, first = engine.NewPlayer(New(table, Options{Uncontended: true, Packet: packet})), i
		}
		player.Add(program)
		player.Play(i-first, 0, 1)
		iteration, ended := player.Next(engine.Never)
		if times[i] = iteration.Length; !ended {
			times[i], player = engine.Never, nil
		}
	}
	return times
}
