package scenario

import (
	"slices"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// Addressed reports whether the spec states every prefix and address, so that none is generated.
func (spec *TopologySpec) Addressed() bool {
	return len(spec.Links) > 0 && len(spec.Add) == 0 && !slices.ContainsFunc(spec.CircuitSwitches, circuitSwitchSpec.lacksAddress) &&
		!slices.ContainsFunc(spec.Hosts, func(h hostSpec) bool { return len(h.prefixes()) == 0 }) &&
		!slices.ContainsFunc(spec.Switches, func(s switchSpec) bool { return s.Prefix.IsZero() }) &&
		!slices.ContainsFunc(spec.Links, func(l linkSpec) bool { return l.AAddress.IsZero() || l.BAddress.IsZero() })
}

// Describe returns the explicit spec of a topology, with every port, prefix and address.
func Describe(topology *fabric.Topology) *TopologySpec {
	spec := &TopologySpec{Aggregators: describeAggregators(topology), CircuitSwitches: describeCircuitSwitches(topology)}
	if b := topology.Balancing; b != (fabric.Balancing{}) {
		spec.Balancing = &balancingSpec{QueuePairs: b.QueuePairs, Spray: b.Spray, Weighted: b.Weighted}
	}
	for _, host := range topology.Hosts {
		h := hostSpec{Name: host.Name, hostShape: hostShape{yamlfile.Of(unless(host.GPUs, 1)), host.GPURate}, NICs: yamlfile.Of(unless(len(host.NICs), 1))}
		for _, nic := range host.NICs {
			h.Prefixes = append(h.Prefixes, prefix{topology.Nodes[nic].Prefix})
		}
		if len(h.Prefixes) == 1 {
			h.Prefix, h.Prefixes = h.Prefixes[0], nil
		}
		spec.Hosts = append(spec.Hosts, h)
	}
	for id, node := range topology.Nodes {
		if node.IsSwitch() && topology.CircuitSwitch(fabric.NodeID(id)) == nil {
			spec.Switches = append(spec.Switches, switchSpec{Name: node.Name, Prefix: prefix{node.Prefix}})
		}
	}
	for cable := range slices.Chunk(fixedLinks(topology), 2) {
		out, back := cable[0], cable[1]
		spec.Links = append(spec.Links, linkSpec{
			A: yamlfile.Of(topology.Nodes[out.From].Name), B: yamlfile.Of(topology.Nodes[out.To].Name),
			Rate: out.Rate, RateBack: unless(back.Rate, out.Rate), Delay: &out.Delay,
			Metric: int(unless(out.Metric, 1)), MetricBack: int(unless(back.Metric, out.Metric)),
			APort: out.Port, BPort: back.Port, AAddress: address{out.Address}, BAddress: address{back.Address},
		})
	}
	return spec
}

// DescribeCabling is Describe without the prefixes and addresses, for a topology whose own are only generated.
func DescribeCabling(topology *fabric.Topology) *TopologySpec {
	spec := Describe(topology)
	for i := range spec.Hosts {
		spec.Hosts[i].Prefix, spec.Hosts[i].Prefixes = prefix{}, nil
	}
	for i := range spec.Switches {
		spec.Switches[i].Prefix = prefix{}
	}
	for i := range spec.Links {
		spec.Links[i].AAddress, spec.Links[i].BAddress, spec.Links[i].Delay = address{}, address{}, nil
	}
	return spec
}

// unless returns zero for a value that equals its default, so that it is left out.
func unless[T comparable](value, usual T) T {
	var zero T
	if value == usual {
		return zero
	}
	return value
}

func describeState(topology *fabric.Topology, capacity []fabric.BitRate, settings fabric.Settings) (spec stateSpec) {
	for id := 0; id < len(capacity); id += 2 {
		left, cable := min(capacity[id], capacity[id+1]), yamlfile.Of(topology.CableName(fabric.LinkID(id)))
		if topology.Dark(fabric.LinkID(id), settings) {
			continue
		}
		if left == 0 {
			spec.Down = append(spec.Down, cable)
		} else if capacity[id] < topology.Links[id].Rate || capacity[id+1] < topology.Links[id+1].Rate {
			rate, _ := left.MarshalText() // a rate always marshals
			spec.Degraded = append(spec.Degraded, degradedSpec{Element: cable, To: yamlfile.Of(string(rate))})
		}
	}
	spec.Circuits = describeCircuits(topology, settings)
	entry := func(key fabric.Pair) entrySpec {
		return entrySpec{At: yamlfile.Of(topology.Nodes[key.Src].Name), To: yamlfile.Of(topology.Nodes[key.Dst].Name)}
	}
	all := fabric.Diff(fabric.Settings{}, settings)
	for _, edit := range all.Routes {
		route := routeSpec{entrySpec: entry(edit.Key)}
		for _, hop := range edit.After {
			route.NextHops = append(route.NextHops, hopSpec{yamlfile.Of(topology.Links[hop.Link].Port), int(hop.Weight)})
		}
		spec.Routes = append(spec.Routes, route)
	}
	for _, edit := range all.Tunnels {
		tunnel := tunnelSpec{entrySpec: entry(edit.Key)}
		for _, path := range edit.After {
			described := pathSpec{Weight: int(path.Weight)}
			for _, link := range path.Links {
				described.Via = append(described.Via, yamlfile.Of(topology.Links[link].Port))
			}
			tunnel.Paths = append(tunnel.Paths, described)
		}
		spec.Tunnels = append(spec.Tunnels, tunnel)
	}
	return spec
}
