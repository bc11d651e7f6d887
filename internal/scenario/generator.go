package scenario

import (
	"strconv"

	"github.com/autopilot/autopilot/fabric"
)

// A generator builds a regular topology. After its first error it does nothing more,
// so a spec that is past the limits costs no more than one at them.
type generator struct {
	topology *fabric.Topology
	delay    fabric.Seconds
	err      error
}

// repeat calls do up to count times.
func (g *generator) repeat(count int, do func(i int)) {
	for i := 0; i < count && g.err == nil; i++ {
		do(i)
	}
}

// switches adds switches that are numbered from 1.
func (g *generator) switches(role string, count int, suffix string) (ids []fabric.NodeID) {
	g.repeat(count, func(i int) {
		var id fabric.NodeID
		id, g.err = g.topology.AddSwitch(role + strconv.Itoa(i+1) + suffix)
		ids = append(ids, id)
	})
	return ids
}

// host adds the next of h1, h2 and so on, and returns its NICs.
func (g *generator) host(shape hostShape, nics int) []fabric.NodeID {
	var host *fabric.Host
	if host, g.err = shape.add(g.topology, "h"+strconv.Itoa(len(g.topology.Hosts)+1), nics); g.err != nil {
		return nil
	}
	return host.NICs
}

// hosts adds hosts that have every NIC cabled to each of the switches.
func (g *generator) hosts(count int, shape hostShape, nics int, rate fabric.BitRate, switches ...fabric.NodeID) {
	g.repeat(count, func(int) { g.mesh(g.host(shape, nics), switches, rate, 1) })
}

// mesh joins each of some nodes to each of others.
func (g *generator) mesh(lower, upper []fabric.NodeID, rate fabric.BitRate, cables int) {
	g.repeat(len(lower), func(a int) {
		g.repeat(len(upper), func(b int) {
			g.repeat(cables, func(int) { g.cable(lower[a], upper[b], rate) })
		})
	})
}

func (g *generator) cable(a, b fabric.NodeID, rate fabric.BitRate) {
	if g.err == nil {
		_, g.err = g.topology.Connect(fabric.Link{From: a, To: b, Rate: rate, Delay: g.delay}, fabric.Link{})
	}
}
