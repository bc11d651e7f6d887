package linuxroute

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// dumpAttempts is how often a listing is begun again when the kernel's tables change under it.
const dumpAttempts = 5

// A Table is one owner's routes in one network namespace. It remembers nothing, and is not safe for concurrent use.
type Table struct {
	handle *netlink.Handle
	owner  Owner
}

// New returns the table in the handle's namespace.
func New(handle *netlink.Handle, owner Owner) *Table { return &Table{handle, owner} }

// Dump repeats a netlink listing until it is consistent.
func Dump[T any](list func() (T, error)) (result T, err error) {
	for range dumpAttempts {
		if result, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return result, err
}

// Read returns the owner's routes as the kernel holds them.
func (t *Table) Read() (Routes, error) {
	own, _, err := t.read()
	return own, err
}

// read also finds the prefixes for which somebody else has a route of our metric. The kernel would let us replace those.
func (t *Table) read() (own Routes, taken map[netip.Prefix]bool, err error) {
	own, taken = Routes{}, map[netip.Prefix]bool{}
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		routes, err := Dump(func() ([]netlink.Route, error) { return t.handle.RouteList(nil, family) })
		if err != nil {
			return nil, nil, fmt.Errorf("reading the kernel's routes: %w", err)
		}
		for _, route := range routes {
			if route.Priority != t.owner.Metric || route.Dst == nil {
				continue
			}
			bits, _ := route.Dst.Mask.Size()
			if prefix := netip.PrefixFrom(address(route.Dst.IP), bits); route.Protocol == netlink.RouteProtocol(t.owner.Protocol) {
				own[prefix] = hopsOf(route)
			} else {
				taken[prefix] = true
			}
		}
	}
	return own, taken, nil
}

func address(ip net.IP) netip.Addr {
	parsed, _ := netip.AddrFromSlice(ip) // no address gives the zero one
	return parsed.Unmap()
}

func hopsOf(route netlink.Route) []Hop {
	if len(route.MultiPath) == 0 {
		return []Hop{{address(route.Gw), 1}}
	}
	hops := make([]Hop, len(route.MultiPath))
	for i, hop := range route.MultiPath {
		hops[i] = Hop{address(hop.Gw), hop.Hops + 1}
	}
	return hops
}

// Write gives each prefix its hops, or removes its route if it has none. Each route changes at one
// stroke. If the kernel refuses one, those already written are put back.
func (t *Table) Write(edits Routes) error {
	if err := edits.Check(); err != nil {
		return err
	}
	before, taken, err := t.read()
	if err != nil {
		return err
	}
	var written []netip.Prefix
	for _, prefix := range slices.SortedFunc(maps.Keys(edits), netip.Prefix.Compare) {
		switch hops := edits[prefix]; {
		case slices.Equal(hops, before[prefix]):
			continue
		case taken[prefix] && len(hops) > 0:
			err = fmt.Errorf("somebody else has a route to %v with metric %d; remove it, or give autopilot another metric", prefix, t.owner.Metric)
		default:
			err = t.put(prefix, hops)
		}
		if err != nil {
			return errors.Join(err, t.restore(written, before))
		}
		written = append(written, prefix)
	}
	return nil
}

func (t *Table) restore(prefixes []netip.Prefix, before Routes) (failures error) {
	for _, prefix := range slices.Backward(prefixes) {
		if err := t.put(prefix, before[prefix]); err != nil {
			failures = errors.Join(failures, fmt.Errorf("and a route stays changed, because %w", err))
		}
	}
	return failures
}

func (t *Table) put(prefix netip.Prefix, hops []Hop) error {
	route := &netlink.Route{
		Dst:      &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())},
		Protocol: netlink.RouteProtocol(t.owner.Protocol), Priority: t.owner.Metric,
	}
	write := t.handle.RouteReplace
	switch len(hops) {
	case 0:
		write = t.handle.RouteDel
	case 1:
		route.Gw = hops[0].Gateway.AsSlice()
	default:
		for _, hop := range hops {
			route.MultiPath = append(route.MultiPath, &netlink.NexthopInfo{Gw: hop.Gateway.AsSlice(), Hops: hop.Weight - 1})
		}
	}
	switch err := write(route); {
	case err == nil, len(hops) == 0 && errors.Is(err, unix.ESRCH): // the kernel drops a route by itself when its port is shut
		return nil
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("the kernel refuses the route to %v: %w; run as root or with CAP_NET_ADMIN", prefix, err)
	default:
		return fmt.Errorf("the kernel refuses the route to %v: %w; give next hops that are distinct neighbours on ports that are up", prefix, err)
	}
}
