package scenario

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/topofile"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

// hostShape is what a host holds, in an explicit topology and in every generator.
type hostShape struct {
	GPUs    yamlfile.At[int] `yaml:"gpus,omitempty"`
	GPURate fabric.BitRate   `yaml:"gpu_rate,omitempty"`
}

func (shape hostShape) add(topology *fabric.Topology, name string, nics int) (*fabric.Host, error) {
	id, err := topology.AddHost(name, shape.GPUs.Or(1), nics)
	if err != nil {
		return nil, err
	}
	topology.Hosts[id].GPURate = shape.GPURate
	return &topology.Hosts[id], nil
}

// A graphSpec lists elements one by one.
type graphSpec struct {
	Hosts    []hostSpec   `yaml:"hosts,omitempty"`
	Switches []switchSpec `yaml:"switches,omitempty"`
	Links    []linkSpec   `yaml:"links,omitempty"`
}

type hostSpec struct {
	Place     input.Place `yaml:"-"`
	Name      string      `yaml:"name"`
	hostShape `yaml:",inline"`
	NICs      yamlfile.At[int] `yaml:"nics,omitempty"`
	Prefix    prefix           `yaml:"prefix,omitempty"`
	Prefixes  []prefix         `yaml:"prefixes,omitempty"`
}

func (hostSpec) ShorthandKey() string { return "name" }

type switchSpec struct {
	Place  input.Place `yaml:"-"`
	Name   string      `yaml:"name"`
	Prefix prefix      `yaml:"prefix,omitempty"`
	Like   name        `yaml:"like,omitempty"` // a switch whose cables to other switches this one copies
}

func (switchSpec) ShorthandKey() string { return "name" }

type linkSpec struct {
	Place      input.Place         `yaml:"-"`
	A          yamlfile.At[string] `yaml:"a"`
	B          yamlfile.At[string] `yaml:"b"`
	Count      yamlfile.At[int]    `yaml:"count,omitempty"`
	Rate       fabric.BitRate      `yaml:"rate"`
	Delay      *fabric.Seconds     `yaml:"delay,omitempty"`
	Metric     int                 `yaml:"metric,omitempty"`
	RateBack   fabric.BitRate      `yaml:"rate_back,omitempty"`
	MetricBack int                 `yaml:"metric_back,omitempty"`
	APort      string              `yaml:"a_port,omitempty"`
	BPort      string              `yaml:"b_port,omitempty"`
	AAddress   address             `yaml:"a_address,omitempty"`
	BAddress   address             `yaml:"b_address,omitempty"`
}

// prefix and address replace the standard library's messages with ones that give a remedy.
type (
	prefix  struct{ netip.Prefix }
	address struct{ netip.Addr }
)

func (p *prefix) UnmarshalText(text []byte) error {
	if p.Prefix.UnmarshalText(text) != nil || p.Prefix != p.Masked() {
		return fmt.Errorf("%.60q is not a prefix; write it like 10.0.0.7/32 or 10.1.0.0/24", text)
	}
	return nil
}

func (a *address) UnmarshalText(text []byte) error {
	if a.Addr.UnmarshalText(text) != nil {
		return fmt.Errorf("%.60q is not an address; write it like 100.64.0.1", text)
	}
	return nil
}

func (p prefix) IsZero() bool  { return !p.IsValid() }
func (a address) IsZero() bool { return !a.IsValid() }

func delayOf(given *fabric.Seconds) fabric.Seconds {
	if given == nil {
		return topofile.DefaultDelay
	}
	return *given
}

func (spec *graphSpec) addTo(topology *fabric.Topology) error {
	places := make([]input.Place, len(topology.Nodes)) // by node
	for _, h := range spec.Hosts {
		host, err := h.add(topology, h.Name, h.NICs.Or(1))
		if err != nil {
			return h.Place.Wrap(err)
		}
		prefixes := h.prefixes()
		if len(prefixes) > 0 && len(prefixes) != len(host.NICs) {
			return h.Place.Errorf("host %q has %d prefixes for %d NICs; give one for each", h.Name, len(prefixes), len(host.NICs))
		}
		for i, nic := range host.NICs {
			if places = append(places, h.Place); len(prefixes) > 0 {
				topology.Nodes[nic].Prefix = prefixes[i].Prefix
			}
		}
	}
	for _, s := range spec.Switches {
		id, err := topology.AddSwitch(s.Name)
		if err != nil {
			return s.Place.Wrap(err)
		}
		topology.Nodes[id].Prefix, places = cmp.Or(s.Prefix.Prefix, topology.Nodes[id].Prefix), append(places, s.Place)
		if err := s.copyCables(topology, id); err != nil {
			return err
		}
	}
	owners := map[netip.Addr]string{}
	for id, node := range topology.Nodes {
		if owner, taken := owners[node.Prefix.Addr()]; taken {
			return places[id].Errorf("%q and %q both begin at %s; give each its own prefix", owner, node.Name, node.Prefix.Addr())
		}
		owners[node.Prefix.Addr()] = node.Name
	}
	return spec.connect(topology)
}

func (s *switchSpec) copyCables(topology *fabric.Topology, id fabric.NodeID) error {
	if !s.Like.Given() {
		return nil
	}
	original, err := Switch(topology, s.Like)
	if err != nil {
		return err
	}
	for _, link := range topology.Nodes[original].Out {
		out, back := topology.Links[link], topology.Links[link.Reverse()]
		if topology.Nodes[out.To].IsSwitch() && err == nil {
			_, err = topology.Connect(fabric.Link{From: id, To: out.To, Rate: out.Rate, Delay: out.Delay, Metric: out.Metric}, fabric.Link{Rate: back.Rate, Metric: back.Metric})
		}
	}
	if err == nil && len(topology.Nodes[id].Out) == 0 {
		return s.Like.Place.Errorf("%q has no cables to switches yet, so `like` would copy none; list this switch under `add`, which comes after the links", s.Like.Value)
	}
	return s.Place.Wrap(err)
}

func (h *hostSpec) prefixes() []prefix {
	if h.Prefix.IsValid() {
		return append([]prefix{h.Prefix}, h.Prefixes...)
	}
	return h.Prefixes
}

func (spec *graphSpec) connect(topology *fabric.Topology) error {
	type nextHop struct {
		at      fabric.NodeID
		address netip.Addr
	}
	taken := map[nextHop]bool{}
	for _, l := range spec.Links {
		if !l.A.Given() || !l.B.Given() {
			return l.Place.Errorf("a link needs both `a` and `b`; write it like {a: h1, b: leaf1, rate: 100Gbps}")
		}
		var ends [2]fabric.NodeID
		for i, name := range []yamlfile.At[string]{l.A, l.B} {
			var err error
			if ends[i], err = findNode(topology, name, "switch or NIC", func(*fabric.Node) bool { return true }); err != nil {
				return err
			}
		}
		if l.Count.Or(1) == 0 {
			return l.Count.Place.Errorf("count is 0; give the number of parallel cables, or remove the link")
		}
		first := len(topology.Links)
		for range l.Count.Or(1) {
			_, err := topology.Connect(
				fabric.Link{From: ends[0], To: ends[1], Port: l.APort, Address: l.AAddress.Addr, Rate: l.Rate, Delay: delayOf(l.Delay), Metric: uint32(l.Metric)},
				fabric.Link{Port: l.BPort, Address: l.BAddress.Addr, Rate: l.RateBack, Metric: uint32(l.MetricBack)})
			if err != nil {
				return l.Place.Wrap(err)
			}
		}
		for _, link := range topology.Links[first:] {
			hop := nextHop{link.To, link.Address}
			if taken[hop] {
				return l.Place.Errorf("%q has two neighbours at %s; give each port its own address", topology.Nodes[hop.at].Name, hop.address)
			}
			taken[hop] = true
		}
	}
	return nil
}
