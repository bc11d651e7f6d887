package linuxlab

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"strconv"

	"github.com/vishvananda/netlink"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/linuxlab/namespace"
	"github.com/autopilot/autopilot/internal/linuxroute"
	"github.com/autopilot/autopilot/internal/routing"
)

// queuePackets is deep enough that the connections' small windows seldom fill it, as in a lossless fabric.
const queuePackets = 2000

var (
	// ecmpOwner plays the routing protocol, whose routes lie under autopilot's.
	ecmpOwner      = linuxroute.Owner{Protocol: 4, Metric: 100}
	autopilotOwner = linuxroute.Owner{Protocol: linuxroute.Protocol, Metric: linuxroute.DefaultMetric}
)

type namespaces struct {
	topology *fabric.Topology
	seed     uint64
	nodes    []*namespace.Namespace
}

func buildNetwork(topology *fabric.Topology, seed uint64) (network, error) {
	n := &namespaces{topology: topology, seed: seed}
	if err := n.build(); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *namespaces) build() error {
	for id, node := range n.topology.Nodes {
		space, err := namespace.New()
		if errors.Is(err, fs.ErrPermission) {
			return input.Flag("--linux").Errorf("this user may not make network namespaces; run the lab as root or under `unshare -Ur`, or leave out --linux")
		} else if err != nil {
			return fmt.Errorf("making the network namespace of %s: %w", node.Name, err)
		}
		n.nodes = append(n.nodes, space)
		if err := space.Do(func() error { return n.tune(fabric.NodeID(id)) }); err != nil {
			return fmt.Errorf("setting up %s: %w; --linux needs Linux 5.14 or later and a writable /proc/sys", node.Name, err)
		}
		if err := space.Netlink.AddrAdd(namespace.Port("lo"), &netlink.Addr{IPNet: alone(node.Prefix.Addr())}); err != nil {
			return fmt.Errorf("giving %s the address %v: %w", node.Name, node.Prefix.Addr(), err)
		}
	}
	for link := fabric.LinkID(0); int(link) < len(n.topology.Links); link += 2 {
		if err := n.addCable(link); err != nil {
			return fmt.Errorf("making the cable %s: %w; --linux needs a kernel with veth and tbf", n.topology.CableName(link), err)
		}
	}
	return nil
}

// tune sets the sysctls of the namespace that it is called in.
func (n *namespaces) tune(node fabric.NodeID) error {
	forwards := "0"
	if n.topology.Nodes[node].IsSwitch() {
		forwards = "1"
	}
	for _, sysctl := range []struct {
		name, value string
		optional    bool // older kernels lack it
	}{
		{"ipv4/ip_forward", forwards, false},
		{"ipv4/conf/all/rp_filter", "0", false},
		{"ipv4/conf/default/rp_filter", "0", false},
		// Addresses, protocol and ports. Under policy 1, TCP would hash itself away from a congested path.
		{"ipv4/fib_multipath_hash_fields", "0x37", false},
		{"ipv4/fib_multipath_hash_policy", "3", false},
		{"ipv4/fib_multipath_hash_seed", strconv.FormatUint(routing.Mix(n.seed, uint64(node))>>33|1, 10), true}, // zero means random
		// The nearest to an RDMA NIC: full rate at once, and little backing off during an outage.
		{"ipv4/tcp_congestion_control", "reno", false},
		{"ipv4/tcp_slow_start_after_idle", "0", false},
		{"ipv4/tcp_rto_max_ms", "1000", true},
		{"ipv6/conf/default/disable_ipv6", "1", true},
	} {
		err := os.WriteFile("/proc/sys/net/"+sysctl.name, []byte(sysctl.value), 0)
		if err != nil && (!sysctl.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

func alone(address netip.Addr) *net.IPNet { return netlink.NewIPNet(address.AsSlice()) }

func (n *namespaces) addCable(link fabric.LinkID) error {
	near, far := &n.topology.Links[link], &n.topology.Links[link.Reverse()]
	// The kernel delays the carrier events of a veth whose ends have one index, so this end's is out of the other's range.
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: near.Port, Index: 10_000 * (1 + int(link)), MTU: mtuBytes, TxQLen: queuePackets})
	veth.PeerName, veth.PeerNamespace, veth.PeerTxQLen = far.Port, n.nodes[far.From].FD(), queuePackets
	if err := n.nodes[near.From].Netlink.LinkAdd(veth); err != nil {
		return err
	}
	return errors.Join(n.shape(near, far.Address), n.shape(far, near.Address))
}

func (n *namespaces) shape(link *fabric.Link, peer netip.Addr) error {
	handle := n.nodes[link.From].Netlink
	port, err := handle.LinkByName(link.Port)
	if err != nil {
		return err
	}
	index, bytesPerSecond := port.Attrs().Index, uint64(link.Rate.BytesPerSecond())
	return errors.Join(
		handle.LinkSetGSOMaxSegs(port, 1), // or the counters would miss most headers
		handle.AddrAdd(port, &netlink.Addr{IPNet: alone(link.Address), Peer: alone(peer)}),
		handle.QdiscAdd(&netlink.Tbf{
			QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Handle: netlink.MakeHandle(1, 0), Parent: netlink.HANDLE_ROOT},
			Rate:       bytesPerSecond, Buffer: netlink.Xmittime(bytesPerSecond, burstBytes), Limit: queuePackets * frameBytes,
		}),
		// Its first band lets acknowledgements pass the data, so that a queue slows only its own direction.
		handle.QdiscReplace(&netlink.GenericQdisc{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.MakeHandle(1, 1)}, QdiscType: "pfifo_fast"}),
	)
}

func (n *namespaces) within(node fabric.NodeID, do func() error) error { return n.nodes[node].Do(do) }

func (n *namespaces) converge(shut []bool, table *routing.Table) error {
	for id, link := range n.topology.Links {
		handle := n.nodes[link.From].Netlink
		set := handle.LinkSetUp
		if shut[id] {
			set = handle.LinkSetDown
		}
		if err := set(namespace.Port(link.Port)); err != nil {
			return fmt.Errorf("switching %s: %w", n.topology.LinkName(fabric.LinkID(id)), err)
		}
	}
	for at, space := range n.nodes {
		routes := linuxroute.Routes{}
		for dst, node := range n.topology.Nodes {
			var hops []linuxroute.Hop
			for _, link := range table.Shortest(fabric.NodeID(at), fabric.NodeID(dst)) {
				hops = append(hops, linuxroute.Hop{Gateway: n.topology.Links[link.Reverse()].Address, Weight: 1})
			}
			routes[node.Prefix] = hops
		}
		if err := linuxroute.New(space.Netlink, ecmpOwner).Write(routes); err != nil {
			return fmt.Errorf("routing at %s: %w", n.topology.Nodes[at].Name, err)
		}
	}
	return nil
}

func (n *namespaces) settings() (fabric.Settings, error) {
	settings := fabric.Settings{Routes: map[fabric.Pair][]fabric.NextHop{}}
	for at, space := range n.nodes {
		routes, err := linuxroute.New(space.Netlink, autopilotOwner).Read()
		if err != nil {
			return settings, err
		}
		for dst, node := range n.topology.Nodes {
			key := fabric.Pair{Src: fabric.NodeID(at), Dst: fabric.NodeID(dst)}
			for _, hop := range routes[node.Prefix] {
				if link, found := n.topology.LinkTo(key.Src, hop.Gateway); found {
					settings.Routes[key] = append(settings.Routes[key], fabric.NextHop{Link: link, Weight: uint32(hop.Weight)})
				}
			}
		}
	}
	return settings, nil
}

func (n *namespaces) close() {
	for _, space := range n.nodes {
		space.Close()
	}
}
