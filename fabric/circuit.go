package fabric

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
)

// Limits of circuit switches. One of n ports adds n(n-1)/2 cables to its topology.
const (
	maxCircuitPorts      = 64
	MaxCircuitPortNumber = 9999
	maxCircuitSwitches   = 64
)

// A CircuitSwitch joins its ports in pairs, by light. It is a node without links: each circuit that it could make is a
// cable between the two switches on those ports, and is down until both of its [CrossConnect] knobs say otherwise.
type CircuitSwitch struct {
	Node  NodeID
	Ports []CircuitPort
	Rate  BitRate
	Delay Seconds
	// Reconfiguration is how long a new circuit stays dark.
	Reconfiguration Seconds
}

// A CircuitPort is a port of a circuit switch, and the packet switch's port that is cabled to it.
type CircuitPort struct {
	Number  int // light enters by its A side, and leaves by its B side
	Switch  NodeID
	Name    string     // of the packet switch's port
	Address netip.Addr // likewise
	// Links leave by that port, one for each circuit that it could be on. The first stands for the port in knobs.
	Links []LinkID
}

// Metric is the knob by which the port is drained.
func (p *CircuitPort) Metric() Knob { return Knob{p.Switch, Metric, p.Links[0]} }

// Knob says where the light that enters a port goes.
func (s *CircuitSwitch) Knob(p *CircuitPort) Knob { return Knob{s.Node, CrossConnect, p.Links[0]} }

// Port finds a port by its number, or gives nil.
func (s *CircuitSwitch) Port(number uint64) *CircuitPort {
	if at := slices.IndexFunc(s.Ports, func(p CircuitPort) bool { return uint64(p.Number) == number }); at >= 0 {
		return &s.Ports[at]
	}
	return nil
}

// Peer is the port to which one is joined in both directions, or nil.
func (s *CircuitSwitch) Peer(p *CircuitPort, settings Settings) *CircuitPort {
	if peer := s.Port(settings.Knobs[s.Knob(p)]); peer != nil && peer != p && settings.Knobs[s.Knob(peer)] == uint64(p.Number) {
		return peer
	}
	return nil
}

// A Circuit is what a link through a circuit switch needs of it.
type Circuit struct {
	Switch   *CircuitSwitch
	From, To *CircuitPort
}

// Made reports whether both directions are connected.
func (c Circuit) Made(settings Settings) bool {
	return settings.Knobs[c.Switch.Knob(c.From)] == uint64(c.To.Number) && settings.Knobs[c.Switch.Knob(c.To)] == uint64(c.From.Number)
}

// Circuit describes a link that goes through a circuit switch, and reports whether it is one.
func (t *Topology) Circuit(link LinkID) (Circuit, bool) {
	c, optical := t.circuits[link]
	return c, optical
}

// CircuitSwitch gives the circuit switch that a node is, or nil.
func (t *Topology) CircuitSwitch(node NodeID) *CircuitSwitch {
	if at := slices.IndexFunc(t.CircuitSwitches, func(s *CircuitSwitch) bool { return s.Node == node }); at >= 0 {
		return t.CircuitSwitches[at]
	}
	return nil
}

// PortOf gives the name by which its switch knows a link's port, and the link that stands for that port in knobs.
func (t *Topology) PortOf(link LinkID) (string, LinkID) {
	if c, optical := t.circuits[link]; optical {
		return c.From.Name, c.From.Links[0]
	}
	return t.Links[link].Port, link
}

// Dark reports whether a link is a circuit that is not made.
func (t *Topology) Dark(link LinkID, settings Settings) bool {
	c, optical := t.circuits[link]
	return optical && !c.Made(settings)
}

// Lit returns a copy of the capacities in which the circuits that are not made are down.
func (t *Topology) Lit(capacity []BitRate, settings Settings) []BitRate {
	lit := slices.Clone(capacity)
	for link, c := range t.circuits {
		if !c.Made(settings) {
			lit[link] = 0
		}
	}
	return lit
}

// Rewired returns the capacities while a change of cross-connects is under way, and once its new circuits are up.
func (t *Topology) Rewired(capacity []BitRate, present Settings, change Change) (during, after []BitRate) {
	future := present.With(change)
	during = t.Lit(capacity, future)
	after = slices.Clone(during)
	for link, c := range t.circuits {
		if c.Made(future) && !c.Made(present) {
			during[link], after[link] = 0, t.Links[link].Rate
		}
	}
	return during, after
}

// Rewires reports whether the change makes or breaks a cross-connect.
func (c Change) Rewires() bool {
	return slices.ContainsFunc(c.Knobs, func(turn Turn) bool { return turn.Kind == CrossConnect })
}

// AddCircuitSwitch adds a circuit switch and the cables that it could make, which come after all others. It takes over the ports,
// of which only Switch is needed. A cable's port is named like Ethernet5>leaf2, and the bare name finds the first of them.
func (t *Topology) AddCircuitSwitch(name string, s CircuitSwitch) error {
	if len(s.Ports) < 2 || len(s.Ports) > maxCircuitPorts || len(t.CircuitSwitches) >= maxCircuitSwitches {
		return fmt.Errorf("circuit switch %q has %d ports; give 2 to %d, on each of up to %d circuit switches", name, len(s.Ports), maxCircuitPorts, maxCircuitSwitches)
	}
	for i := range s.Ports {
		if err := t.completePort(&s, i); err != nil {
			return fmt.Errorf("circuit switch %q: %w", name, err)
		}
	}
	var err error
	if s.Node, err = t.AddSwitch(name); err != nil {
		return err
	}
	t.Nodes[s.Node].Prefix = netip.PrefixFrom(nthAddress(240, 0, int(s.Node)), 32) // reserved, since nothing is routed to it
	if t.CircuitSwitches = append(t.CircuitSwitches, &s); t.circuits == nil {
		t.circuits = map[LinkID]Circuit{}
	}
	end := func(from, to *CircuitPort) Link {
		return Link{From: from.Switch, To: to.Switch, Port: from.Name + ">" + t.Nodes[to.Switch].Name, Address: from.Address, Rate: s.Rate, Delay: s.Delay}
	}
	for i := range s.Ports {
		a := &s.Ports[i]
		for j := i + 1; j < len(s.Ports); j++ {
			b := &s.Ports[j]
			link, err := t.Connect(end(a, b), end(b, a))
			if err != nil {
				return err
			}
			a.Links, b.Links = append(a.Links, link), append(b.Links, link.Reverse())
			t.circuits[link], t.circuits[link.Reverse()] = Circuit{&s, a, b}, Circuit{&s, b, a}
		}
		t.linkByPort[port{a.Switch, a.Name}] = a.Links[0]
	}
	return nil
}

func (t *Topology) completePort(s *CircuitSwitch, index int) error {
	p := &s.Ports[index]
	if p.Switch < 0 || int(p.Switch) >= len(t.Nodes) || !t.Nodes[p.Switch].IsSwitch() || t.CircuitSwitch(p.Switch) != nil {
		return fmt.Errorf("its port %d does not lead to a packet switch; name one", index+1)
	}
	if p.Number == 0 {
		p.Number = index + 1
	}
	if !p.Address.IsValid() {
		p.Address = nthAddress(100, 96, len(t.CircuitSwitches)<<8+index+1)
	}
	for number := 1; p.Name == ""; number++ {
		if _, taken := t.LinkAt(p.Switch, "Ethernet"+strconv.Itoa(number)); !taken {
			p.Name = "Ethernet" + strconv.Itoa(number)
		}
	}
	node, earlier := t.Nodes[p.Switch].Name, s.Ports[:index]
	_, taken := t.LinkAt(p.Switch, p.Name)
	_, ambiguous := t.LinkTo(p.Switch, p.Address)
	switch {
	case slices.ContainsFunc(earlier, func(other CircuitPort) bool { return other.Switch == p.Switch }):
		return fmt.Errorf("%s has two ports on it; declare a second circuit switch for the other", node)
	case p.Number < 1 || p.Number > MaxCircuitPortNumber || slices.ContainsFunc(earlier, func(other CircuitPort) bool { return other.Number == p.Number }):
		return fmt.Errorf("the port to %s has the number %d; give each its own, from 1 to %d", node, p.Number, MaxCircuitPortNumber)
	case taken:
		return fmt.Errorf("port %s:%s has two cables; give each its own port", node, p.Name)
	case ambiguous || slices.ContainsFunc(earlier, func(other CircuitPort) bool { return other.Address == p.Address }):
		return fmt.Errorf("the address %v is used twice; give each port its own", p.Address)
	}
	return checkName(p.Name)
}
