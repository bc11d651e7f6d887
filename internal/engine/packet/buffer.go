package packet

import (
	"fmt"
	"math"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine"
)

// frameBytes is the size of a pause or resume frame.
const frameBytes = 43

// A buffer is the memory that a switch's ports share.
type buffer struct{ free int64 }

// An account is what a switch holds of the data that came by one link.
type account struct {
	held     int64 // in the port's reserve and, beyond that, in the shared buffer
	headroom int64
	alpha    float64 // the part of the free shared buffer that it may hold
	buffer   fabric.NodeID
	pausing  bool // whether the last frame sent was a pause
}

// Check reports a switch whose buffer is used up by its ports' headroom and reserves.
func Check(setup engine.Setup) error {
	for id := range setup.Topology.Nodes {
		node := &setup.Topology.Nodes[id]
		if !node.IsSwitch() {
			continue
		}
		if need := setAside(&setup, node); need >= setup.RoCE.SwitchBuffer {
			return fmt.Errorf("switch %q needs %v for the headroom and reserves of its %d ports, which leaves none of its %v buffer to share; "+
				"raise switch_buffer above that, or lower pfc.headroom_delays or pfc.reserve", node.Name, need, len(node.Out), setup.RoCE.SwitchBuffer)
		}
	}
	return nil
}

// setAside is the part of a switch's buffer that its ports do not share.
func setAside(setup *engine.Setup, node *fabric.Node) fabric.Bytes {
	const most = 1 << 62 // absurd delays must not overflow
	total, pfc := 0.0, &setup.RoCE.PFC
	for _, out := range node.Out {
		in := out.Reverse()
		inFlight := portRate(setup, in).BytesPerSecond() * float64(setup.Topology.Links[in].Delay)
		total += math.Round(pfc.HeadroomDelays*inFlight) + float64(pfc.Reserve)
	}
	return fabric.Bytes(min(total, most))
}

func (c *carrier) buildBuffers(setup engine.Setup) {
	topology, hostRate := setup.Topology, fabric.BitRate(math.Inf(1))
	for link := range c.ports {
		if c.ports[link].atNIC {
			hostRate = min(hostRate, topology.Links[link].Rate)
		}
	}
	c.accounts, c.buffers = make([]account, len(c.ports)), make([]buffer, len(topology.Nodes))
	for id := range topology.Nodes {
		node := &topology.Nodes[id]
		if !node.IsSwitch() {
			continue
		}
		c.buffers[id].free = int64(max(setup.RoCE.SwitchBuffer-setAside(&setup, node), 0))
		for _, out := range node.Out {
			in := out.Reverse()
			c.accounts[in] = account{buffer: fabric.NodeID(id), alpha: c.pfc.Alpha * max(float64(portRate(&setup, in)/hostRate), 1)}
		}
	}
}

// shared is how much of what a port holds lies in the shared buffer.
func (c *carrier) shared(held int64) int64 { return max(held-int64(c.pfc.Reserve), 0) }

func (a *account) threshold(b *buffer) int64 { return int64(a.alpha * float64(b.free)) }

// charge accounts for a packet that came by a link, and pauses the link if it now holds too much.
func (c *carrier) charge(in fabric.LinkID, bytes int32) {
	a := &c.accounts[in]
	b := &c.buffers[a.buffer]
	if after := c.shared(a.held + int64(bytes)); after > max(a.threshold(b), 0) {
		a.headroom += int64(bytes)
	} else {
		b.free -= after - c.shared(a.held)
		a.held += int64(bytes)
	}
	if !a.pausing && (a.headroom > 0 || c.shared(a.held) >= a.threshold(b)) {
		a.pausing = true
		c.sendFrame(pauseFrame, in)
	}
}

// release accounts for a packet that starts to leave, and resumes the link it came by if there is room.
func (c *carrier) release(in fabric.LinkID, bytes int32) {
	a := &c.accounts[in]
	b := &c.buffers[a.buffer]
	fromHeadroom, before := min(a.headroom, int64(bytes)), c.shared(a.held)
	a.headroom -= fromHeadroom
	a.held -= int64(bytes) - fromHeadroom
	after := c.shared(a.held)
	b.free += before - after
	if a.pausing && a.headroom == 0 && (after == 0 || after+int64(c.pfc.ResumeOffset) <= a.threshold(b)) {
		a.pausing = false
		c.sendFrame(resumeFrame, in)
	}
}

// sendFrame tells the sender on a link to pause or resume.
func (c *carrier) sendFrame(order kind, link fabric.LinkID) {
	c.ports[link].frames++
	back := &c.ports[link.Reverse()]
	c.schedule(&item{kind: order, link: link}, back.book(c.now, wireTime(frameBytes, back.rate)))
}

func (c *carrier) frameArrives(frame *item) {
	p := &c.ports[frame.link]
	p.frames--
	if p.paused = frame.kind == pauseFrame; p.paused {
		p.pauses++
		p.pausedSince = c.now
	} else {
		p.pausedFor += c.now - p.pausedSince
		c.serve(frame.link)
	}
}
