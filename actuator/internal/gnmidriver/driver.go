// Package gnmidriver reads and writes one switch's settings over gNMI, in the OpenConfig models.
package gnmidriver

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmidial"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// A Driver is the connection to one switch.
type Driver struct {
	topology *fabric.Topology
	nodeAt   map[netip.Addr]fabric.NodeID
	node     fabric.NodeID
	conn     *grpc.ClientConn
	client   gnmi.GNMIClient
}

// Open returns the driver for a device. nodeAt finds a node by the first address of its prefix.
func Open(topology *fabric.Topology, nodeAt map[netip.Addr]fabric.NodeID, device fabric.Device) (*Driver, error) {
	conn, err := gnmidial.Open(device)
	if err != nil {
		return nil, err
	}
	return &Driver{topology, nodeAt, device.Node, conn, gnmi.NewGNMIClient(conn)}, nil
}

// Close drops the connection.
func (d *Driver) Close() error { return d.conn.Close() }

// Write makes all of the edits or none.
func (d *Driver) Write(ctx context.Context, change fabric.Change) error {
	request, err := d.request(change)
	if err != nil {
		return err
	}
	if _, err := d.client.Set(ctx, request); err != nil {
		return fmt.Errorf("gNMI Set: %s", status.Convert(err).Message())
	}
	return nil
}

// Read returns our settings as the switch applies them. It asks for state and not
// configuration, because a switch may accept what it does not apply.
func (d *Driver) Read(ctx context.Context) (fabric.Settings, error) {
	routes, err := d.get(ctx, ownRoutes)
	if err != nil {
		return fabric.Settings{}, err
	}
	tunnels, err := d.get(ctx, ownSegmentLists("*"))
	if err != nil {
		return fabric.Settings{}, err
	}
	var settings fabric.Settings
	if settings.Routes, err = d.decodeRoutes(routes); err != nil {
		return fabric.Settings{}, err
	}
	settings.Tunnels, err = d.decodeTunnels(tunnels)
	return settings, err
}

func (d *Driver) get(ctx context.Context, path gnmitree.Path) ([]gnmitree.Leaf, error) {
	response, err := d.client.Get(ctx, &gnmi.GetRequest{Path: []*gnmi.Path{path.Proto()}, Type: gnmi.GetRequest_STATE, Encoding: gnmi.Encoding_JSON_IETF})
	if status.Code(err) == codes.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("gNMI Get: %s", status.Convert(err).Message())
	}
	var leaves []gnmitree.Leaf
	for _, notification := range response.GetNotification() {
		for _, update := range notification.GetUpdate() {
			if leaves, err = gnmitree.Flatten(leaves, gnmitree.Join(notification.GetPrefix(), update.GetPath()), update.GetVal()); err != nil {
				return nil, fmt.Errorf("gNMI Get: %w", err)
			}
		}
	}
	// Some targets answer with more than was asked, and only state says what is in force.
	return slices.DeleteFunc(leaves, func(leaf gnmitree.Leaf) bool {
		return !path.Covers(leaf.Path) || leaf.Path[:len(leaf.Path)-1].Last() != "state"
	}), nil
}
