package agent

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/linuxroute"
)

var (
	protocol     = gnmitree.Must("/network-instances/network-instance[name=default]/protocols").Entry("protocol", "STATIC", "autopilot")
	staticRoutes = protocol.Down("static-routes")
)

func hopConfig(prefix string, position int) gnmitree.Path {
	return staticRoutes.Entry("static", prefix).Down("next-hops").Entry("next-hop", strconv.Itoa(position+1)).Down("config")
}

// routeLeaves gives the configuration that stands for some routes.
func routeLeaves(routes linuxroute.Routes) []gnmitree.Leaf {
	var leaves []gnmitree.Leaf
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		text := prefix.String()
		leaves = append(leaves, gnmitree.Leaf{Path: staticRoutes.Entry("static", text).Down("config/prefix"), Value: gnmitree.String(text)})
		for i, hop := range routes[prefix] {
			config := hopConfig(text, i)
			leaves = append(leaves,
				gnmitree.Leaf{Path: config.Down("index"), Value: gnmitree.String(strconv.Itoa(i + 1))},
				gnmitree.Leaf{Path: config.Down("next-hop"), Value: gnmitree.String(hop.Gateway.String())},
				gnmitree.Leaf{Path: config.Down("wecmp-weight"), Value: gnmitree.Uint(uint64(hop.Weight))})
		}
	}
	return leaves
}

// routesIn gives the routes that a configuration stands for.
func routesIn(config gnmitarget.Config) (linuxroute.Routes, error) {
	indices := map[string]map[string]bool{} // by prefix
	for _, leaf := range config {
		if prefix, index := leaf.Path.Key("static", "prefix"), leaf.Path.Key("next-hop", "index"); index != "" {
			if indices[prefix] == nil {
				indices[prefix] = map[string]bool{}
			}
			indices[prefix][index] = true
		}
	}
	routes := linuxroute.Routes{}
	for _, text := range slices.Sorted(maps.Keys(indices)) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || prefix.String() != text {
			return nil, status.Errorf(codes.InvalidArgument, "%.60q is not a prefix in its usual form; write it like 10.1.0.0/16 or fd00::/64", text)
		}
		if routes[prefix], err = hopsIn(config, text, len(indices[text])); err != nil {
			return nil, err
		}
	}
	if err := routes.Check(); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return routes, nil
}

func hopsIn(config gnmitarget.Config, prefix string, count int) ([]linuxroute.Hop, error) {
	hops := make([]linuxroute.Hop, count)
	for i := range hops {
		at := hopConfig(prefix, i)
		gateway, err := netip.ParseAddr(gnmitree.AsText(config[at.Down("next-hop").String()].Value))
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument,
				"next hop %d of %s is missing or is no address; the kernel keeps only their order, so number them from 1 and give each a neighbour's address", i+1, prefix)
		}
		hops[i] = linuxroute.Hop{Gateway: gateway, Weight: 1}
		if weight, given := gnmitree.AsUint(config[at.Down("wecmp-weight").String()].Value); given && count > 1 {
			hops[i].Weight = int(weight)
		}
	}
	return hops, nil
}

// routeEdits gives the routes that differ, with no hops for those that go.
func routeEdits(before, after linuxroute.Routes, allowed []netip.Prefix) (linuxroute.Routes, error) {
	edits := linuxroute.Routes{}
	for _, routes := range []linuxroute.Routes{before, after} {
		for prefix := range routes {
			if slices.Equal(before[prefix], after[prefix]) {
				continue
			}
			if !slices.ContainsFunc(allowed, func(p netip.Prefix) bool { return p.Bits() <= prefix.Bits() && p.Contains(prefix.Addr()) }) {
				return nil, status.Errorf(codes.PermissionDenied, "the route to %v may not be changed; list a prefix that holds it under `allow.routes` in the agent's configuration", prefix)
			}
			edits[prefix] = after[prefix]
		}
	}
	return edits, nil
}
