package lab

import (
	"net/netip"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitarget"
)

// A device is one switch, as a gNMI target sees it. The lab's mutex guards it.
type device struct {
	lab    *Lab
	node   fabric.NodeID
	nodeAt map[netip.Addr]fabric.NodeID
	config gnmitarget.Config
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
		config, err := schema.Edit(d.config, operations)
		if err != nil {
			return err
		}
		if config.Equal(d.config) {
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
