package linuxroute

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/linuxlab/namespace/namespacetest"
)

var prefix = netip.MustParsePrefix

func via(gateway string, weight int) Hop { return Hop{netip.MustParseAddr(gateway), weight} }

func holds(t *testing.T, table *Table, want Routes) {
	t.Helper()
	if got, err := table.Read(); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("the table holds %v (%v), want %v", got, err, want)
	}
}

func TestRoutesOfBothFamiliesAreWrittenReplacedAndRemoved(t *testing.T) {
	table := New(namespacetest.Host(t).Netlink, Owner{Protocol, DefaultMetric})
	single4, multi4 := []Hop{via("192.0.2.2", 1)}, []Hop{via("192.0.2.4", MaxWeight), via("192.0.2.3", 1)}
	single6, multi6 := []Hop{via("2001:db8::2", 1)}, []Hop{via("2001:db8::4", 3), via("2001:db8::3", 5)}
	a, b, c, d := prefix("0.0.0.0/0"), prefix("10.1.0.0/16"), prefix("::/0"), prefix("fd00::/64")
	for _, routes := range []Routes{{a: single4, b: multi4, c: single6, d: multi6}, {a: multi4, b: single4, c: multi6, d: single6}} {
		if err := table.Write(routes); err != nil {
			t.Fatal(err)
		}
		holds(t, table, routes)
	}
	if err := table.Write(Routes{a: nil, b: nil, c: nil, d: nil}); err != nil {
		t.Fatal(err)
	}
	holds(t, table, Routes{})
}

func TestARefusedWriteChangesNothingAndOthersRoutesAreLeftAlone(t *testing.T) {
	space := namespacetest.Host(t)
	table, ours := New(space.Netlink, Owner{Protocol, DefaultMetric}), Routes{prefix("10.1.0.0/16"): {via("192.0.2.2", 1)}}
	namespacetest.IP(t, space, "route add 10.1.0.0/16 via 192.0.2.9 proto bgp metric 20")
	namespacetest.IP(t, space, "route add 10.9.0.0/16 via 192.0.2.9 proto static metric 10")
	others := namespacetest.IP(t, space, "route")
	if err := table.Write(ours); err != nil {
		t.Fatal(err)
	}
	for want, last := range map[string]Routes{
		"somebody else has a route": {prefix("10.9.0.0/16"): {via("192.0.2.2", 1)}},
		"the kernel refuses":        {prefix("10.8.0.0/16"): {via("198.51.100.1", 1)}},
		"the weight 257":            {prefix("10.8.0.0/16"): {via("192.0.2.2", 257)}},
		"of the same family":        {prefix("10.8.0.0/16"): {via("2001:db8::2", 1)}},
	} {
		last[prefix("10.1.0.0/16")], last[prefix("10.2.0.0/16")] = nil, []Hop{via("192.0.2.3", 1)}
		if err := table.Write(last); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		holds(t, table, ours)
	}
	if err := table.Write(Routes{prefix("10.1.0.0/16"): nil, prefix("10.9.0.0/16"): nil}); err != nil {
		t.Fatal(err)
	}
	if left := namespacetest.IP(t, space, "route"); left != others {
		t.Errorf("the kernel is left with %q, want %q", left, others)
	}
}
