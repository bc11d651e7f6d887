package lab

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// A meaning is what a configuration makes a switch do.
type meaning struct {
	settings fabric.Settings
	shut     []fabric.LinkID
	owner    map[fabric.Pair]string // the protocol whose route is in force
}

// A container is the leaves of one `config` container, by name.
type container struct {
	path   gnmitree.Path
	values map[string]*gnmi.TypedValue
}

func (c container) weight(name string) uint32 {
	number, _ := gnmitree.AsUint(c.values[name])
	return uint32(max(number, 1))
}

func (d *device) interpret(config map[string]gnmitree.Leaf) (meaning, error) {
	containers := map[string]container{}
	for _, leaf := range config {
		path := leaf.Path[:len(leaf.Path)-1]
		name := path.String()
		if _, seen := containers[name]; !seen {
			containers[name] = container{path, map[string]*gnmi.TypedValue{}}
		}
		containers[name].values[leaf.Path.Last()] = leaf.Value
	}
	m := meaning{
		settings: fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{}, Tunnels: map[fabric.Pair][]fabric.Path{}},
		owner:    map[fabric.Pair]string{},
	}
	for _, name := range slices.Sorted(maps.Keys(containers)) {
		var err error
		switch c := containers[name]; {
		case anyInterface.Covers(c.path):
			err = d.addInterface(&m, c)
		case anyNextHop.Covers(c.path):
			err = d.addNextHop(&m, c)
		case anySegmentList.Covers(c.path):
			err = d.addSegmentList(&m, c)
		}
		if err != nil {
			return meaning{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return m, nil
}

func (d *device) addInterface(m *meaning, c container) error {
	link, exists := d.topology().LinkAt(d.node, c.path.Key("interface", "name"))
	if !exists {
		return fmt.Errorf("there is no such interface; get %v to see them", interfaces)
	}
	if enabled := c.values["enabled"]; enabled != nil && !enabled.GetBoolVal() {
		m.shut = append(m.shut, link)
	}
	return nil
}

func (d *device) addNextHop(m *meaning, c container) error {
	prefix, _ := netip.ParsePrefix(c.path.Key("static", "prefix")) // what does not parse is no node's prefix either
	dst, known := d.nodeAt[prefix.Addr()]
	if !known || d.topology().Nodes[dst].Prefix != prefix {
		return fmt.Errorf("the lab routes only the prefixes of its nodes, such as %v", d.topology().Nodes[0].Prefix)
	}
	link, err := d.linkTo(d.node, c.values["next-hop"])
	if err != nil {
		return err
	}
	// Of two protocols with a route for one prefix, a person's wins over autopilot's.
	key, protocol := fabric.Pair{Src: d.node, Dst: dst}, c.path.Key("protocol", "name")
	if owner, taken := m.owner[key]; !taken || owner == "autopilot" && protocol != owner {
		m.owner[key], m.settings.Routes[key] = protocol, nil
	}
	if m.owner[key] == protocol {
		m.settings.Routes[key] = append(m.settings.Routes[key], fabric.NextHop{Link: link, Weight: c.weight("wecmp-weight")})
	}
	return nil
}

func (d *device) addSegmentList(m *meaning, c container) error {
	endpoint, _ := netip.ParseAddr(c.path.Key("te-policy", "endpoint")) // likewise
	dst, known := d.nodeAt[endpoint]
	if !known {
		return fmt.Errorf("the endpoint is no node's address; get %v to see the tunnels", policies)
	}
	path, at := fabric.Path{Weight: c.weight("weight")}, d.node
	for _, hop := range c.values["hops"].GetLeaflistVal().GetElement() {
		link, err := d.linkTo(at, hop)
		if err != nil {
			return err
		}
		path.Links, at = append(path.Links, link), d.topology().Links[link].To
	}
	if at != dst {
		return fmt.Errorf("the hops end at %s; continue them to the endpoint", d.topology().Nodes[at].Name)
	}
	key := fabric.Pair{Src: d.node, Dst: dst}
	m.settings.Tunnels[key] = append(m.settings.Tunnels[key], path)
	return nil
}

func (d *device) linkTo(from fabric.NodeID, nextHop *gnmi.TypedValue) (fabric.LinkID, error) {
	address, _ := netip.ParseAddr(gnmitree.AsText(nextHop)) // likewise
	link, found := d.topology().LinkTo(from, address)
	if !found {
		return 0, fmt.Errorf("%q is not next to %s; give the address of a neighbour's port", gnmitree.AsText(nextHop), d.topology().Nodes[from].Name)
	}
	return link, nil
}
