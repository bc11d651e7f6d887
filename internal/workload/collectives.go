package workload

import "github.com/autopilot/autopilot/fabric"

// ring is a reduce-scatter and an all-gather: 2(n-1) rounds in which every rank
// sends an nth of the data to its successor.
func (b *builder) ring(op *fabric.Op) {
	n := len(op.Group)
	var legs []Leg
	for i, rank := range op.Group {
		legs = b.leg(legs, rank, op.Group[(i+1)%n])
	}
	rounds := 2 * (n - 1)
	b.add(Transfer{Legs: legs, Bytes: float64(op.Size) * float64(rounds) / float64(n), Rounds: int32(rounds)})
	b.endTask(0)
}

// parameterServer has every worker push each shard to its server, and then pull it back.
func (b *builder) parameterServer(op *fabric.Op) {
	shard := float64(op.Size) / float64(len(op.Servers))
	for _, pull := range []bool{false, true} {
		merged := op.Aggregate && !pull || op.Multicast && pull
		for _, server := range op.Servers {
			var legs []Leg
			for _, worker := range op.Group {
				if pull {
					legs = b.leg(legs, server, worker)
				} else {
					legs = b.leg(legs, worker, server)
				}
			}
			if merged {
				b.add(Transfer{Legs: legs, Bytes: shard, Rounds: 1, Merged: true})
				continue
			}
			for i := range legs {
				b.add(Transfer{Legs: legs[i : i+1], Bytes: shard, Rounds: 1})
			}
		}
		b.endTask(0)
	}
}
