package lab

import (
	"maps"
	"net/netip"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gnmitree"
)

// maxConfigLeaves bounds one switch's configuration.
const maxConfigLeaves = 1 << 20

// A device is one switch, as a gNMI target sees it. The lab's mutex guards it.
type device struct {
	lab    *Lab
	node   fabric.NodeID
	nodeAt map[netip.Addr]fabric.NodeID
	config map[string]gnmitree.Leaf // by path
}

func (d *device) topology() *fabric.Topology { return d.lab.scenario.Topology }

// whileUp runs do at the present lab time, unless the switch has failed.
func (d *device) whileUp(do func() error) (err error) {
	d.lab.now(func() {
		if d.lab.world.NodeDown(d.node) {
			err = status.Error(codes.Unavailable, "the switch is down")
		} else {
			err = do()
		}
	})
	return err
}

// View implements gnmitarget.Device.
func (d *device) View(look func(gnmitarget.View)) error {
	return d.whileUp(func() error {
		look(gnmitarget.View{StampNS: d.lab.stampNS(), Version: d.lab.version, Changed: d.lab.changed, Leaves: d.leaves})
		return nil
	})
}

// Commit implements gnmitarget.Device.
func (d *device) Commit(operations []gnmitarget.Operation) (stampNS int64, err error) {
	err = d.whileUp(func() error {
		stampNS = d.lab.stampNS()
		config, err := d.edited(operations)
		if err != nil {
			return err
		}
		if maps.EqualFunc(config, d.config, func(a, b gnmitree.Leaf) bool { return proto.Equal(a.Value, b.Value) }) {
			return nil
		}
		meaning, err := d.interpret(config)
		if err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
		d.config = config
		d.lab.sets++
		d.lab.world.Configure(d.node, meaning.settings, meaning.shut)
		return nil
	})
	return stampNS, err
}

// edited returns the configuration as it would be after the operations.
func (d *device) edited(operations []gnmitarget.Operation) (map[string]gnmitree.Leaf, error) {
	config := map[string]gnmitree.Leaf{}
	maps.Copy(config, d.config)
	for _, operation := range operations {
		if operation.Clear != nil {
			maps.DeleteFunc(config, func(_ string, leaf gnmitree.Leaf) bool { return operation.Clear.Covers(leaf.Path) })
		}
		for _, leaf := range operation.Leaves {
			leaf, stored, err := admit(leaf)
			if err != nil {
				return nil, err
			}
			if stored {
				config[leaf.Path.String()] = leaf
			}
		}
	}
	if len(config) > maxConfigLeaves {
		return nil, status.Errorf(codes.ResourceExhausted, "the configuration would have more than %d leaves; delete some", maxConfigLeaves)
	}
	return config, nil
}
