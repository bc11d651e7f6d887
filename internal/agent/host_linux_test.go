package agent

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmidial"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/linuxlab/namespace"
	"github.com/autopilot/autopilot/internal/linuxlab/namespace/namespacetest"
	"github.com/autopilot/autopilot/internal/testenv"
)

const (
	vendorRate = "sys/class/net/eth0/ecn/roce_rp/rpg_ai_rate"
	debugRate  = "sys/kernel/debug/mlx5/0000:3b:00.1/cc_params/rp_ai_rate"
	tcpFile    = "proc/sys/net/ipv4/tcp_congestion_control"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sysfs makes the tree of a host whose eth0 has the vendor's driver, and whose eth1 has the kernel's.
func sysfs(t *testing.T) string {
	root := t.TempDir()
	for name, value := range map[string]string{
		vendorRate: "5", debugRate: "5", tcpFile: "cubic",
		"sys/class/net/eth0/speed":                                    "100000",
		"sys/class/net/eth0/ecn/roce_rp/rpg_min_rate":                 "1",
		"sys/class/net/eth0/ecn/roce_np/cnp_dscp":                     "48",
		"sys/class/net/eth1/dev_port":                                 "0",
		"sys/devices/0000:3b:00.1/infiniband/mlx5_1/node_type":        "1: CA",
		"sys/class/infiniband/mlx5_1/ports/1/hw_counters/np_cnp_sent": "18446744073709551615",
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(root, name), []byte(value+"\n"), 0o600))
	}
	check(t, os.Symlink("../../../devices/0000:3b:00.1", filepath.Join(root, "sys/class/net/eth1/device")))
	return root
}

// A host is a real agent in a namespace of its own, with a sysfs tree of its own.
type host struct {
	t       *testing.T
	space   *namespace.Namespace
	root    string
	address string
	client  gnmi.GNMIClient
}

func startHost(t *testing.T, configText string) *host {
	h := &host{t: t, space: namespacetest.Host(t), root: sysfs(t)}
	config, err := Load(testenv.File(t, "agent.yaml", "version: 1\n"+configText))
	check(t, err)
	var a *Agent
	check(t, h.space.Do(func() (err error) { a, err = Open(Options{Allow: config.Allow, Root: h.root}); return err }))
	listener, err := config.Listen("127.0.0.1:0")
	check(t, err)
	served := make(chan error)
	go func() { served <- config.Serve(t.Context(), listener, a) }()
	t.Cleanup(func() {
		check(t, <-served)
		a.Close()
	})
	h.address = listener.Addr().String()
	h.client = dial(t, fabric.Device{Address: h.address})
	return h
}

func dial(t *testing.T, device fabric.Device) gnmi.GNMIClient {
	conn, err := gnmidial.Open(device)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return gnmi.NewGNMIClient(conn)
}

func (h *host) ip(arguments string) string { return namespacetest.IP(h.t, h.space, arguments) }

func (h *host) file(name string) string {
	value, _ := readValue(filepath.Join(h.root, name))
	return value
}

// get returns a leaf as text, or nothing if it does not exist.
func (h *host) get(path string) string {
	response, err := h.client.Get(context.Background(), &gnmi.GetRequest{Path: []*gnmi.Path{gnmitree.Must(path).Proto()}, Encoding: gnmi.Encoding_PROTO})
	if err != nil {
		return ""
	}
	return gnmitree.AsText(response.GetNotification()[0].GetUpdate()[0].GetVal())
}

// set replaces paths with JSON values, in one request. An empty value deletes.
func (h *host) set(values map[string]string) error {
	request := &gnmi.SetRequest{}
	for path, value := range values {
		if at := gnmitree.Must(path).Proto(); value == "" {
			request.Delete = append(request.Delete, at)
		} else {
			request.Replace = append(request.Replace, &gnmi.Update{Path: at, Val: &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: []byte(value)}}})
		}
	}
	_, err := h.client.Set(context.Background(), request)
	return err
}
