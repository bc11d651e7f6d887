package lab

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// A listing gathers the leaves that a pattern covers.
type listing struct {
	pattern gnmitree.Path
	leaves  []gnmitarget.Leaf
}

func (l *listing) live(path gnmitree.Path, read func() *gnmi.TypedValue) {
	if l.pattern.Covers(path) {
		l.leaves = append(l.leaves, gnmitarget.Leaf{Path: path, Read: read})
	}
}

func (l *listing) fixed(path gnmitree.Path, value *gnmi.TypedValue) {
	l.live(path, func() *gnmi.TypedValue { return value })
}

func (l *listing) text(path gnmitree.Path, value string) { l.fixed(path, gnmitree.String(value)) }

// leaves lists the switch's tree, skipping the parts that the pattern cannot reach.
func (d *device) leaves(pattern gnmitree.Path) []gnmitarget.Leaf {
	l := &listing{pattern: pattern}
	l.text(system.Down("state/hostname"), d.topology().Nodes[d.node].Name)
	for _, part := range []struct {
		root gnmitree.Path
		list func(*listing)
	}{{interfaces, d.listInterfaces}, {lldp, d.listNeighbours}, {afts, d.listForwarding}, {policies, d.listTunnels}, {instance, d.listRouting}} {
		if pattern.Meets(part.root) {
			part.list(l)
		}
	}
	return l.leaves
}

func upOrDown(up bool) string {
	if up {
		return "UP"
	}
	return "DOWN"
}

func (d *device) isUp(link fabric.LinkID) bool { return d.lab.world.Table().Capacity()[link] > 0 }

func (d *device) listInterfaces(l *listing) {
	for index, id := range d.topology().Nodes[d.node].Out {
		link := &d.topology().Links[id]
		port := interfaces.Entry("interface", link.Port)
		configured := func(name string, otherwise *gnmi.TypedValue) *gnmi.TypedValue {
			if leaf, set := d.config[port.Down("config/"+name).String()]; set {
				otherwise = leaf.Value
			}
			l.fixed(port.Down("config/"+name), otherwise)
			l.fixed(port.Down("state/"+name), otherwise)
			return otherwise
		}
		configured("name", gnmitree.String(link.Port))
		configured("description", gnmitree.String("to "+d.topology().Nodes[link.To].Name))
		l.text(port.Down("state/admin-status"), upOrDown(configured("enabled", gnmitree.Bool(true)).GetBoolVal()))
		l.text(port.Down("state/oper-status"), upOrDown(d.isUp(id)))
		l.fixed(port.Down("state/ifindex"), gnmitree.Uint(uint64(index+1)))
		l.live(port.Down("state/counters/out-octets"), func() *gnmi.TypedValue { return gnmitree.Uint(d.lab.world.Octets(id)) })
		l.live(port.Down("state/counters/in-octets"), func() *gnmi.TypedValue { return gnmitree.Uint(d.lab.world.Octets(id.Reverse())) })
		l.text(port.Down("ethernet/state/port-speed"), speedIdentity(link.Rate))
	}
}

func speedIdentity(rate fabric.BitRate) string {
	if gigabits := float64(rate) / 1e9; slices.Contains([]float64{1, 5, 10, 25, 40, 50, 100, 200, 400, 600, 800, 1600}, gigabits) {
		return fmt.Sprintf("SPEED_%.0fGB", gigabits)
	}
	return "SPEED_UNKNOWN"
}

func (d *device) listNeighbours(l *listing) {
	for _, id := range d.topology().Nodes[d.node].Out {
		if !d.isUp(id) {
			continue
		}
		far := &d.topology().Links[id.Reverse()]
		state := lldp.Down("interfaces").Entry("interface", d.topology().Links[id].Port).Down("neighbors").Entry("neighbor", "1").Down("state")
		l.text(state.Down("system-name"), d.topology().Nodes[far.From].Name)
		l.text(state.Down("chassis-id"), fmt.Sprintf("02:00:00:%02x:%02x:%02x", byte(far.From>>16), byte(far.From>>8), byte(far.From)))
		l.text(state.Down("port-id"), far.Port)
		l.text(state.Down("port-id-type"), "INTERFACE_NAME")
	}
}

// listForwarding gives the abstract forwarding table: an entry and a group for each destination, and a next hop for each port.
func (d *device) listForwarding(l *listing) {
	topology := d.topology()
	for dst := range topology.Nodes {
		hops := d.lab.world.Table().NextHops(d.node, fabric.NodeID(dst))
		if len(hops) == 0 {
			continue
		}
		prefix, family := topology.Nodes[dst].Prefix, "ipv4"
		if prefix.Addr().Is6() {
			family = "ipv6"
		}
		l.fixed(afts.Down(family+"-unicast").Entry(family+"-entry", prefix.String()).Down("state/next-hop-group"), gnmitree.Uint(uint64(dst+1)))
		group := afts.Down("next-hop-groups").Entry("next-hop-group", strconv.Itoa(dst+1)).Down("next-hops")
		for _, hop := range hops {
			l.fixed(group.Entry("next-hop", strconv.Itoa(int(hop.Link)+1)).Down("state/weight"), gnmitree.Uint(uint64(hop.Weight)))
		}
	}
	for _, link := range topology.Nodes[d.node].Out {
		hop := afts.Down("next-hops").Entry("next-hop", strconv.Itoa(int(link)+1))
		l.text(hop.Down("state/ip-address"), topology.Links[link.Reverse()].Address.String())
		l.text(hop.Down("interface-ref/state/interface"), topology.Links[link].Port)
	}
}

func (d *device) listTunnels(l *listing) {
	for i, pair := range d.lab.world.Pairs() {
		if pair.Src == d.node {
			dst := &d.topology().Nodes[pair.Dst]
			state := policies.Entry("te-policy", tunnelColor, dst.Prefix.Addr().String()).Down("state")
			l.text(state.Down("name"), "to "+dst.Name)
			l.live(state.Down("counters/out-octets"), func() *gnmi.TypedValue { return gnmitree.Uint(d.lab.world.TunnelOctets(i)) })
		}
	}
}

// listRouting gives the configured routes and segment lists, each leaf with its twin under state.
func (d *device) listRouting(l *listing) {
	for _, name := range slices.Sorted(maps.Keys(d.config)) {
		if leaf := d.config[name]; instance.Covers(leaf.Path) && l.pattern.Meets(leaf.Path[:len(leaf.Path)-2]) {
			l.fixed(leaf.Path, leaf.Value)
			l.fixed(leaf.Path[:len(leaf.Path)-2].Down("state/"+leaf.Path.Last()), leaf.Value)
		}
	}
}
