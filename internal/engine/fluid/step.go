package fluid

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
)

// mostPacketsPerStep bounds the step of a fabric in which no timer or threshold does.
const mostPacketsPerStep = 256

// Step is the time step that New uses for a setup.
//
// It is the round trip of the shortest cable, because nothing that a step decides can be
// felt sooner than that. Two things override this. The step must resolve the fabric's
// timers and thresholds. And over very short cables it is a quarter of that resolution,
// or one packet's time, below which a fluid has nothing more to tell.
func Step(setup engine.Setup) fabric.Seconds {
	roce := &setup.RoCE
	shortest, fastest, resolution := never, 0.0, never
	var previous fabric.BitRate
	for id, capacity := range setup.Capacity {
		if capacity == 0 {
			continue
		}
		shortest = min(shortest, roundTrip(setup.Topology, fabric.LinkID(id)))
		if capacity == previous {
			continue
		}
		previous, fastest = capacity, max(fastest, capacity.BytesPerSecond())
		if ecn, marks := roce.ECNFor(capacity); marks {
			resolution = min(resolution, float64(ecn.Kmax)/capacity.BytesPerSecond()/2)
		}
	}
	if fastest == 0 {
		return engine.Never // no message can be sent
	}
	packet := float64(roce.Packet.Payload+roce.Packet.Header) / fastest
	pauseThreshold := float64(roce.SwitchBuffer) * roce.PFC.Alpha / (1 + roce.PFC.Alpha)
	resolution = min(resolution, mostPacketsPerStep*packet, pauseThreshold/fastest/4)
	if roce.Window.Size > 0 {
		resolution = min(resolution, float64(roce.Window.Size)/fastest/2)
	}
	if d := roce.DCQCN; d != nil {
		resolution = min(resolution, float64(d.DecreaseInterval), float64(d.IncreaseInterval)/4)
	}
	return fabric.Seconds(max(packet, resolution/4, min(shortest, resolution)))
}

func roundTrip(topology *fabric.Topology, link fabric.LinkID) float64 {
	return float64(topology.Links[link].Delay + topology.Links[link.Reverse()].Delay)
}
