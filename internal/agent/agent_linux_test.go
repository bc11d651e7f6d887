package agent

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/linuxlab/namespace/namespacetest"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const (
	eth0, eth1 = "/interfaces/interface[name=eth0]", "/interfaces/interface[name=eth1]"
	tcp        = "/system/tcp/config/congestion-control"
	allowMuch  = `allow:
  routes: [10.0.0.0/8]
  congestion_control: [reno, cubic]
  dcqcn: [{interface: eth0, parameters: [rpg_ai_rate, rpg_min_rate]}, {interface: eth1, parameters: [rpg_ai_rate]}]`
)

func route(prefix string) string { return staticRoutes.Entry("static", prefix).String() }

// hops is the JSON of a route, from texts like "192.0.2.2 3".
func hops(list ...string) string {
	for i, hop := range list {
		gateway, weight, _ := strings.Cut(hop, " ")
		list[i] = fmt.Sprintf(`{"index": "%d", "config": {"next-hop": %q, "wecmp-weight": %q}}`, i+1, gateway, weight)
	}
	return `{"next-hops": {"next-hop": [` + strings.Join(list, ",") + "]}}"
}

func goodSet() map[string]string {
	return map[string]string{
		eth0 + "/dcqcn/config/rpg_ai_rate": "50", eth1 + "/dcqcn/config/rpg_ai_rate": "60", tcp: `"reno"`,
		route("10.1.0.0/16"): hops("192.0.2.2 3", "192.0.2.3 1"),
	}
}

func (h *host) settings() string {
	return strings.Join([]string{h.file(vendorRate), h.file(debugRate), h.file(tcpFile), h.ip("route show proto 211")}, "|")
}

const untouched = "5|5|cubic|"

func TestASetReachesTheKernelAndStateComesFromThere(t *testing.T) {
	h := startHost(t, allowMuch)
	check(t, h.set(goodSet()))
	if got, want := h.settings(), "50|60|reno|10.1.0.0/16 metric 10 nexthop via 192.0.2.2 dev eth0 weight 3 nexthop via 192.0.2.3 dev eth0 weight 1"; got != want {
		t.Errorf("the host has %q, want %q", got, want)
	}
	weight := route("10.1.0.0/16") + "/next-hops/next-hop[index=1]/state/wecmp-weight"
	for path, want := range map[string]string{
		weight: "3", eth1 + "/dcqcn/state/rpg_ai_rate": "60", eth0 + "/dcqcn/state/cnp_dscp": "48", "/system/tcp/state/congestion-control": "reno",
		eth0 + "/ethernet/state/port-speed": "SPEED_100GB", eth1 + "/rdma/state/counters/np_cnp_sent": "18446744073709551615",
	} {
		if got := h.get(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	h.ip("route flush proto 211")
	if got := h.get(weight); got != "" {
		t.Errorf("a route that a person removed still has the weight %s", got)
	}
}

func TestARefusedSetChangesNothing(t *testing.T) {
	h := startHost(t, allowMuch)
	for want, bad := range map[string]map[string]string{
		"from 1 to 100000":              {eth0 + "/dcqcn/config/rpg_min_rate": "100001"},
		"always has a value":            {eth0 + "/dcqcn/config/rpg_min_rate": ""},
		"is not a leaf that can be set": {eth0 + "/dcqcn/config/cnp_dscp": "40"},
		"one of reno, cubic":            {tcp: `"bbr"`},
		"may not be changed":            {route("10.0.0.0/7"): hops("192.0.2.2 1")},
		"no bits set past":              {route("10.2.0.1/16"): hops("192.0.2.2 1")},
		"from 1 to 256":                 {route("10.2.0.0/16"): hops("192.0.2.2 257", "192.0.2.3 1")},
		"number them from 1":            {route("10.2.0.0/16") + "/next-hops/next-hop[index=7]/config/next-hop": `"192.0.2.2"`},
		"the kernel refuses":            {route("10.2.0.0/16"): hops("198.51.100.1 1")}, // after all the rest was written
	} {
		values := goodSet()
		maps.Copy(values, bad)
		if err := h.set(values); err == nil || !strings.Contains(err.Error(), want) || h.settings() != untouched {
			t.Errorf("got %v and %q, want %q and no change", err, h.settings(), want)
		}
	}
}

func TestAValueThatDoesNotStickUndoesTheSet(t *testing.T) {
	h := startHost(t, allowMuch)
	file := filepath.Join(h.root, tcpFile)
	check(t, os.Remove(file))
	check(t, os.Symlink(os.DevNull, file))
	if err := h.set(goodSet()); err == nil || !strings.Contains(err.Error(), "after reno was written") || h.settings() != "5|5||" {
		t.Errorf("got %v and %q", err, h.settings())
	}
}

func TestWithoutAListingTheAgentIsReadOnly(t *testing.T) {
	h := startHost(t, "")
	if err := h.set(goodSet()); err == nil || !strings.Contains(err.Error(), "read-only") || h.settings() != untouched {
		t.Errorf("got %v and %q", err, h.settings())
	}
}

func TestCongestionControlIsSetInARealKernel(t *testing.T) {
	space := namespacetest.New(t)
	check(t, space.Do(func() error {
		a, err := Open(Options{Root: "/", Allow: Allowance{CongestionControl: []yamlfile.At[string]{{Value: "reno"}}}})
		if err != nil {
			return err
		}
		defer a.Close()
		before, _ := readValue("/" + tcpFile)
		if _, err := a.Commit([]gnmitarget.Operation{{Leaves: []gnmitree.Leaf{{Path: congestionControl, Value: gnmitree.String("reno")}}}}); err != nil {
			return err
		}
		if after, _ := readValue("/" + tcpFile); after != "reno" {
			return fmt.Errorf("congestion control went from %s to %s", before, after)
		}
		return nil
	}))
}

func TestCountersAndStatusFollowTheKernel(t *testing.T) {
	h := startHost(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := h.client.Subscribe(ctx)
	check(t, err)
	check(t, stream.Send(&gnmi.SubscribeRequest{Request: &gnmi.SubscribeRequest_Subscribe{Subscribe: &gnmi.SubscriptionList{
		Subscription: []*gnmi.Subscription{{Path: gnmitree.Must(eth0 + "/state/oper-status").Proto(), Mode: gnmi.SubscriptionMode_ON_CHANGE}},
	}}}))
	await := func(want string) {
		for got := ""; got != want; {
			response, err := stream.Recv()
			check(t, err)
			for _, update := range response.GetUpdate().GetUpdate() {
				got = gnmitree.AsText(update.GetVal())
			}
		}
	}
	await("UP")
	const datagramBytes = 1400
	h.ip("neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev eth0")
	sent := func() int { n, _ := strconv.Atoi(h.get(eth0 + "/state/counters/out-octets")); return n }
	before := sent()
	check(t, h.space.Do(func() error {
		conn, err := net.Dial("udp", "192.0.2.2:9")
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Write(make([]byte, datagramBytes))
		return err
	}))
	if grown := sent() - before; grown < datagramBytes {
		t.Errorf("out-octets grew by %d for a datagram of %d", grown, datagramBytes)
	}
	h.ip("link set far0 down")
	await("LOWER_LAYER_DOWN")
}
