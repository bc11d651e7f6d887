// Package gnmidriver reads and writes one switch's settings over gNMI, as its vendor's profile says.
package gnmidriver

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmidial"
	"github.com/autopilot/autopilot/internal/gnmitree"
	"github.com/autopilot/autopilot/internal/profile"
)

const defaultTimeout = 5 * time.Second

// A Driver is the connection to one switch.
type Driver struct {
	topology *fabric.Topology
	nodeAt   map[netip.Addr]fabric.NodeID
	node     fabric.NodeID
	writes   profile.Writes
	names    profile.Names
	conn     *grpc.ClientConn
	client   gnmi.GNMIClient

	mutex   sync.Mutex
	session session
}

// Open returns the driver for a device. nodeAt finds a node by the first address of its prefix.
func Open(topology *fabric.Topology, nodeAt map[netip.Addr]fabric.NodeID, device fabric.Device, vendor *profile.Profile) (*Driver, error) {
	conn, err := gnmidial.Open(device)
	if err != nil {
		return nil, err
	}
	return &Driver{
		topology: topology, nodeAt: nodeAt, node: device.Node, writes: vendor.Writes, names: vendor.Filled(device.Names), conn: conn, client: gnmi.NewGNMIClient(conn),
	}, nil
}

// Close drops the connection.
func (d *Driver) Close() error { return d.conn.Close() }

// Abilities says what the profile can write.
func (d *Driver) Abilities() fabric.Abilities {
	if d.topology.CircuitSwitch(d.node) != nil {
		return d.circuitAbilities()
	}
	abilities := d.writes.Abilities(d.names)
	abilities.Trees = d.holdsTrees()
	return abilities
}

// Patience is how long a write may take, and how long the state may then trail it.
func (d *Driver) Patience() (timeout, lag time.Duration) {
	return cmp.Or(d.writes.Timeout.Duration(), defaultTimeout), d.writes.Lag.Duration()
}

// Read returns our entries, the knobs and the trees as the switch applies them. Where it can, it asks for
// state and not configuration, because a switch may accept what it does not apply.
func (d *Driver) Read(ctx context.Context) (settings fabric.Settings, err error) {
	if d.topology.CircuitSwitch(d.node) != nil {
		return d.readCircuits(ctx)
	}
	var routes, tunnels contents
	if err := together(
		func() (err error) { routes, err = d.readTable(ctx, &d.writes.Routes); return err },
		func() (err error) { tunnels, err = d.readTable(ctx, &d.writes.Tunnels); return err },
		func() (err error) { settings.Knobs, err = d.readKnobs(ctx); return err },
		func() (err error) {
			if d.holdsTrees() {
				settings.Trees, err = d.readTrees(ctx)
			}
			return err
		},
	); err != nil {
		return fabric.Settings{}, err
	}
	if settings.Routes, err = d.decodeRoutes(routes); err == nil {
		settings.Tunnels, err = d.decodeTunnels(tunnels)
	}
	return settings, err
}

// together makes calls side by side, since a withdrawal waits for two readings. It gives the first error in their order.
func together(calls ...func() error) error {
	errs := make([]error, len(calls))
	var callers sync.WaitGroup
	for i, call := range calls {
		callers.Go(func() { errs[i] = call() })
	}
	callers.Wait()
	return cmp.Or(errs...)
}

// Write makes all of the edits or none.
func (d *Driver) Write(ctx context.Context, change fabric.Change) error {
	request, err := d.request(ctx, change)
	if err != nil {
		return err
	}
	return d.setPastOwnCommit(ctx, request)
}

func (d *Driver) proto(path gnmitree.Path) *gnmi.Path {
	return &gnmi.Path{Origin: d.writes.Origin, Elem: path}
}

// get returns nothing for a path that is not there. keys are those of the lists that the answer may hold.
func (d *Driver) get(ctx context.Context, path gnmitree.Path, keys gnmitree.Keys) ([]gnmitree.Leaf, error) {
	request := &gnmi.GetRequest{Path: []*gnmi.Path{d.proto(path)}, Type: gnmi.GetRequest_STATE, Encoding: gnmi.Encoding_JSON_IETF}
	if d.writes.ConfigOnly {
		request.Type = gnmi.GetRequest_ALL
	}
	response, err := d.client.Get(ctx, request)
	if status.Code(err) == codes.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("gNMI Get: %s", status.Convert(err).Message())
	}
	var leaves []gnmitree.Leaf
	for _, notification := range response.GetNotification() {
		for _, update := range notification.GetUpdate() {
			if leaves, err = keys.Flatten(leaves, gnmitree.Join(notification.GetPrefix(), update.GetPath()), update.GetVal()); err != nil {
				return nil, fmt.Errorf("gNMI Get: %w", err)
			}
		}
	}
	return leaves, nil
}
