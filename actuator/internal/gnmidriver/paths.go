package gnmidriver

import (
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// All that autopilot writes is under a static protocol and a candidate path of its own,
// so it never replaces or deletes what somebody else configured.
var (
	instance  = gnmitree.Must("/network-instances/network-instance[name=default]")
	protocol  = instance.Down("protocols").Entry("protocol", "STATIC", "autopilot")
	ownRoutes = protocol.Down("static-routes")
)

func ownSegmentLists(endpoint string) gnmitree.Path {
	return instance.Down("segment-routing/te-policies").Entry("te-policy", "100", endpoint).
		Down("candidate-paths").Entry("candidate-path", "1", "::", "0", "CONFIG").Down("segment-lists")
}

// request writes a change as one transaction.
func (d *Driver) request(change fabric.Change) (*gnmi.SetRequest, error) {
	request := &gnmi.SetRequest{}
	for _, edit := range change.Routes {
		root := ownRoutes.Entry("static", d.topology.Nodes[edit.Key.Dst].Prefix.String())
		if err := replace(request, root, d.routeLeaves(root, edit.After)); err != nil {
			return nil, err
		}
	}
	if len(request.GetReplace()) > 0 { // the protocol must exist for routes to be in it
		request.Update = []*gnmi.Update{
			{Path: protocol.Down("config/identifier").Proto(), Val: gnmitree.String("STATIC")},
			{Path: protocol.Down("config/name").Proto(), Val: gnmitree.String("autopilot")},
		}
	}
	for _, edit := range change.Tunnels {
		root := ownSegmentLists(d.topology.Nodes[edit.Key.Dst].Prefix.Addr().String())
		if err := replace(request, root, d.tunnelLeaves(root, edit.After)); err != nil {
			return nil, err
		}
	}
	return request, nil
}

// replace makes leaves the whole content of root, or deletes root if there are none.
func replace(request *gnmi.SetRequest, root gnmitree.Path, leaves []gnmitree.Leaf) error {
	if len(leaves) == 0 {
		request.Delete = append(request.Delete, root.Proto())
		return nil
	}
	body, err := gnmitree.Nest(leaves, len(root))
	request.Replace = append(request.Replace, &gnmi.Update{
		Path: root.Proto(), Val: &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: body}},
	})
	return err
}

// nextHop is the address at the far end of a link.
func (d *Driver) nextHop(link fabric.LinkID) *gnmi.TypedValue {
	return gnmitree.String(d.topology.Links[link.Reverse()].Address.String())
}

func (d *Driver) routeLeaves(root gnmitree.Path, hops []fabric.NextHop) []gnmitree.Leaf {
	if len(hops) == 0 {
		return nil
	}
	prefix := gnmitree.String(root.Key("static", "prefix"))
	leaves := []gnmitree.Leaf{{Path: root.Down("prefix"), Value: prefix}, {Path: root.Down("config/prefix"), Value: prefix}}
	for i, hop := range hops {
		index := strconv.Itoa(i + 1)
		config := root.Down("next-hops").Entry("next-hop", index).Down("config")
		leaves = append(leaves,
			gnmitree.Leaf{Path: config.Down("index"), Value: gnmitree.String(index)},
			gnmitree.Leaf{Path: config.Down("next-hop"), Value: d.nextHop(hop.Link)})
		if len(hops) > 1 || hop.Weight != 1 { // few devices know this leaf, and a pin does not need it
			leaves = append(leaves, gnmitree.Leaf{Path: config.Down("wecmp-weight"), Value: gnmitree.Uint(uint64(hop.Weight))})
		}
	}
	return leaves
}

func (d *Driver) tunnelLeaves(root gnmitree.Path, paths []fabric.Path) []gnmitree.Leaf {
	var leaves []gnmitree.Leaf
	for i, path := range paths {
		hops := make([]*gnmi.TypedValue, len(path.Links))
		for h, link := range path.Links {
			hops[h] = d.nextHop(link)
		}
		config := root.Entry("segment-list", strconv.Itoa(i+1)).Down("config")
		leaves = append(leaves,
			gnmitree.Leaf{Path: config.Down("weight"), Value: gnmitree.Uint(uint64(path.Weight))},
			gnmitree.Leaf{Path: config.Down("hops"), Value: gnmitree.List(hops)})
	}
	return leaves
}
