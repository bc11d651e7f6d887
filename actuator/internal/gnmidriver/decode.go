package gnmidriver

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// A member is one next hop of a route or one path of a tunnel.
type member struct{ destination, id string }

// members groups leaves by member, in the order of their numbers.
func members(leaves []gnmitree.Leaf, memberOf func(gnmitree.Path) member) ([]member, map[member]map[string]*gnmi.TypedValue) {
	values := map[member]map[string]*gnmi.TypedValue{}
	for _, leaf := range leaves {
		if m := memberOf(leaf.Path); m.id != "" {
			if values[m] == nil {
				values[m] = map[string]*gnmi.TypedValue{}
			}
			values[m][leaf.Path.Last()] = leaf.Value
		}
	}
	return slices.SortedFunc(maps.Keys(values), func(a, b member) int {
		return cmp.Or(cmp.Compare(a.destination, b.destination), cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
	}), values
}

func (d *Driver) decodeRoutes(leaves []gnmitree.Leaf) (map[fabric.Pair][]fabric.NextHop, error) {
	order, values := members(leaves, func(p gnmitree.Path) member { return member{p.Key("static", "prefix"), p.Key("next-hop", "index")} })
	routes := map[fabric.Pair][]fabric.NextHop{}
	for _, m := range order {
		key, err := d.keyFor(m.destination)
		if err != nil {
			return nil, err
		}
		link, err := d.linkTo(d.node, values[m]["next-hop"])
		if err != nil {
			return nil, err
		}
		routes[key] = append(routes[key], fabric.NextHop{Link: link, Weight: weight(values[m]["wecmp-weight"])})
	}
	for _, hops := range routes {
		slices.SortFunc(hops, func(a, b fabric.NextHop) int { return cmp.Compare(a.Link, b.Link) })
	}
	return routes, nil
}

func (d *Driver) decodeTunnels(leaves []gnmitree.Leaf) (map[fabric.Pair][]fabric.Path, error) {
	order, values := members(leaves, func(p gnmitree.Path) member {
		return member{p.Key("te-policy", "endpoint"), p.Key("segment-list", "id")}
	})
	tunnels := map[fabric.Pair][]fabric.Path{}
	for _, m := range order {
		key, err := d.keyFor(m.destination)
		if err != nil {
			return nil, err
		}
		path, at := fabric.Path{Weight: weight(values[m]["weight"])}, d.node
		for _, hop := range values[m]["hops"].GetLeaflistVal().GetElement() {
			link, err := d.linkTo(at, hop)
			if err != nil {
				return nil, err
			}
			path.Links, at = append(path.Links, link), d.topology.Links[link].To
		}
		tunnels[key] = append(tunnels[key], path)
	}
	return tunnels, nil
}

func weight(value *gnmi.TypedValue) uint32 {
	if number, ok := gnmitree.AsUint(value); ok {
		return uint32(min(number, math.MaxUint32))
	}
	return 1
}

const foreignRemedy = "correct the configuration's topology, or remove autopilot's entry from the switch"

func (d *Driver) keyFor(destination string) (fabric.Pair, error) {
	text, _, _ := strings.Cut(destination, "/")
	address, _ := netip.ParseAddr(text) // what does not parse is no node's address either
	dst, known := d.nodeAt[address]
	if !known {
		return fabric.Pair{}, fmt.Errorf("it holds an entry for %.60q, which is no node's prefix; %s", destination, foreignRemedy)
	}
	return fabric.Pair{Src: d.node, Dst: dst}, nil
}

func (d *Driver) linkTo(from fabric.NodeID, nextHop *gnmi.TypedValue) (fabric.LinkID, error) {
	address, _ := netip.ParseAddr(gnmitree.AsText(nextHop))
	link, found := d.topology.LinkTo(from, address)
	if !found {
		return 0, fmt.Errorf("it holds the next hop %.60q, which is no neighbour of %s; %s", gnmitree.AsText(nextHop), d.topology.Nodes[from].Name, foreignRemedy)
	}
	return link, nil
}
