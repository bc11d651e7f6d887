// Package flow is the event-driven engine in which transfers share links max-min
// fairly and rates change only when one starts or ends. It has no queues, so it
// holds where transfers last many round trips and congestion control is doing well.
package flow

import (
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/engine/maxmin"
	"github.com/autopilot/autopilot/internal/pqueue"
	"github.com/autopilot/autopilot/internal/routing"
	"github.com/autopilot/autopilot/internal/workload"
)

// together is the relative gap within which transfers end as one event, so that rounding does not split a tie.
const together = 1 + 1e-14

type phase uint8

const (
	idle     phase = iota
	sending        // has a rate in the solver
	stalled        // under way, but one of its legs is black-holed
	draining       // sent, and waiting out the path's delay
)

type transfer struct {
	*workload.Transfer
	jobHash uint64
	route   route

	phase    phase
	launched float64 // bytes that were left when it took its route
	left     float64 // bytes, as of since
	rate     float64 // bytes per second
	since    float64
}

// Options vary how a network forwards.
type Options struct {
	// HashSeed stands for the switches' hash functions.
	HashSeed uint64
	// Uncontended gives every leg the links between switches to itself.
	Uncontended bool
}

// A Network implements engine.Network.
type Network struct {
	router
	now       float64
	transfers []transfer
	ends      pqueue.Queue
	finished  []int32
	carried   []float64 // by link: bytes, but for the progress of transfers that are sending
}

// New returns an idle network that forwards by the table.
func New(table *routing.Table, options Options) *Network {
	return &Network{router: newRouter(table, options), carried: make([]float64, len(table.Capacity()))}
}

// Register implements engine.Network.
func (n *Network) Register(program *workload.Program) {
	hash := n.options.HashSeed
	for _, b := range []byte(program.Name) {
		hash = routing.Mix(hash, uint64(b))
	}
	for i := range program.Transfers {
		n.transfers = append(n.transfers, transfer{Transfer: &program.Transfers[i], jobHash: hash})
	}
}

// Start implements engine.Network.
func (n *Network) Start(id int32) {
	n.transfers[id].left = n.transfers[id].Bytes
	n.launch(id)
}

// launch sends what is left of a transfer along its present route.
func (n *Network) launch(id int32) {
	t := &n.transfers[id]
	t.launched, t.rate, t.since = t.left, 0, n.now
	switch route := n.routeOf(t); {
	case route.dropped > 0:
		t.phase = stalled
	case len(route.uses) == 0:
		t.phase = draining
		n.ends.Set(id, n.now)
	default:
		t.phase = sending
		n.solver.Add(id, route.uses)
	}
}

// Advance implements engine.Network.
func (n *Network) Advance(until fabric.Seconds) (fabric.Seconds, []int32) {
	n.finished = n.finished[:0]
	for len(n.finished) == 0 {
		for _, id := range n.solver.Solve() {
			t := &n.transfers[id]
			if rate := n.solver.Rate(id); rate != t.rate {
				t.left -= t.rate * (n.now - t.since)
				t.rate, t.since = rate, n.now
				n.ends.Set(id, n.now+max(t.left, 0)/rate)
			}
		}
		if n.ends.Len() == 0 || n.ends.MinKey() > float64(until) {
			n.now = float64(until)
			break
		}
		n.now = n.ends.MinKey()
		for n.ends.MinKey() <= n.now*together {
			id, _ := n.ends.Pop()
			n.end(id)
		}
	}
	return fabric.Seconds(n.now), n.finished
}

func (n *Network) end(id int32) {
	t := &n.transfers[id]
	if t.phase == sending {
		n.solver.Remove(id)
		credit(n.carried, t.route.uses, t.launched)
		t.phase = draining
		if t.route.delay > 0 {
			n.ends.Set(id, n.now+t.route.delay)
			return
		}
	}
	t.phase = idle
	n.finished = append(n.finished, id)
}

// Reroute moves every transfer, those under way too, onto the paths of a new table.
func (n *Network) Reroute(table *routing.Table) {
	var moving []int32
	for i := range n.transfers {
		t, id := &n.transfers[i], int32(i)
		if t.phase == sending {
			t.left = n.leftOf(t)
			credit(n.carried, t.route.uses, t.launched-t.left)
			n.solver.Remove(id)
			n.ends.Remove(id)
		}
		if t.phase == sending || t.phase == stalled {
			moving = append(moving, id)
		}
		t.route = route{}
	}
	n.setTable(table)
	for _, id := range moving {
		n.launch(id)
	}
}

func (n *Network) leftOf(t *transfer) float64 { return max(t.left-t.rate*(n.now-t.since), 0) }

// Carried returns the bytes that each link has carried so far, in the given slice if it is large enough.
func (n *Network) Carried(bytes []float64) []float64 {
	bytes = append(bytes[:0], n.carried...)
	for i := range n.transfers {
		if t := &n.transfers[i]; t.phase == sending {
			credit(bytes, t.route.uses, t.launched-n.leftOf(t))
		}
	}
	return bytes
}

func credit(carried []float64, uses []maxmin.Use, bytes float64) {
	for _, use := range uses {
		if int(use.Link) < len(carried) {
			carried[use.Link] += bytes * use.Weight
		}
	}
}

// Dropped counts the legs of a registered transfer that the present table does not deliver.
func (n *Network) Dropped(id int32) int { return int(n.routeOf(&n.transfers[id]).dropped) }
