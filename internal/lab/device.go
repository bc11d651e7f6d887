package lab

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/gnmitarget"
	"github.com/autopilot/autopilot/internal/gribitarget"
	"github.com/autopilot/autopilot/internal/profile"
)

// A device is one switch, as its gNMI and gRIBI servers see it. The lab's mutex guards it.
type device struct {
	Switch
	lab     *Lab
	node    fabric.NodeID
	nodeAt  map[netip.Addr]fabric.NodeID
	dialect *dialect
	schema  gnmitarget.Schema
	knobs   []deviceKnob
	gribi   *gribitarget.Server

	config     gnmitarget.Config // as it was accepted
	applied    gnmitarget.Config // as it is in force
	programmed []staticRoute     // by gRIBI
	wasDown    bool
	boots      int
	stampedNS  int64 // the latest stamp, if it is Noisy
}

func newDevice(l *Lab, node fabric.NodeID, nodeAt map[netip.Addr]fabric.NodeID, kind Switch) *device {
	kind.Dialect = cmp.Or(kind.Dialect, "lab")
	d := &device{Switch: kind, lab: l, node: node, nodeAt: nodeAt, dialect: dialects[kind.Dialect]}
	if d.topology().CircuitSwitch(node) != nil {
		d.Dialect, d.GRIBI, d.dialect = profile.OfCircuitSwitches, false, circuitDialect
	}
	d.schema, d.knobs, d.gribi = d.dialect.schema(), d.findKnobs(), gribitarget.New(d)
	d.config = d.startupConfig()
	d.applied = d.config
	if d.dialect.latched && l.latches == nil {
		l.latches = newLatches(l.scenario.Topology)
	}
	return d
}

func (d *device) server() *gnmitarget.Server {
	server := &gnmitarget.Server{
		Device: d, Models: d.dialect.models, Vendor: d.dialect.vendor, NoGet: d.dialect.noGet, NoSet: d.dialect.noSet,
		Origin: d.dialect.origin, Extensions: d.dialect.extensions,
	}
	server.Accept = d.accept
	if d.Fault == Unfenced {
		server.Extensions = gnmitarget.HeedNone
	}
	return server
}

// describe adds what a daemon must be told of the switch.
func (d *device) describe(device *fabric.Device) {
	if device.Profile, device.Names = d.Dialect, d.dialect.names; d.GRIBI {
		device.Driver = fabric.GRIBI
	}
}

func (d *device) topology() *fabric.Topology { return d.lab.scenario.Topology }

var errDown = status.Error(codes.Unavailable, "the device is down")

// whileUp runs do at the present lab time, unless the switch has failed.
func (d *device) whileUp(do func() error) error { return d.lab.whileUp(d.node, do) }

func (l *Lab) whileUp(node fabric.NodeID, do func() error) (err error) {
	l.now(func() {
		if l.world.NodeDown(node) {
			err = errDown
		} else {
			err = do()
		}
	})
	return err
}

// View implements gnmitarget.Device.
func (d *device) View(look func(gnmitarget.View)) error {
	return d.whileUp(func() error {
		w := d.lab.watches[d.node]
		look(gnmitarget.View{StampNS: d.stampNS(), Boots: d.boots, Version: w.version, Changed: w.changed, Leaves: d.leaves})
		return nil
	})
}

// Commit implements gnmitarget.Device.
func (d *device) Commit(operations []gnmitarget.Operation) (stampNS int64, err error) {
	d.dawdle()
	marksAnew := false
	err = d.whileUp(func() error {
		stampNS = d.lab.stampNS()
		before := d.marking()
		defer func() { marksAnew = !slices.Equal(before, d.marking()) }()
		if err := d.checkMoments(operations); err != nil {
			d.lab.illegalSets++
			return invalid(err)
		}
		return d.commitWithFault(operations)
	})
	if marksAnew {
		d.lab.awaitEffect()
	}
	return stampNS, err
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return status.Error(codes.InvalidArgument, err.Error())
}

// edited returns the configuration as it would be after a Set.
func (d *device) edited(operations []gnmitarget.Operation) (config gnmitarget.Config, err error) {
	if d.dialect.normalize != nil {
		if operations, err = d.dialect.normalize(d.config, operations); err != nil {
			return nil, invalid(err)
		}
	}
	if config, err = d.schema.Edit(d.config, operations); err == nil && d.dialect.validate != nil {
		err = invalid(d.dialect.validate(config, operations))
	}
	return config, err
}

// enforce puts a configuration and gRIBI's routes into force, and reports whether they differ from before.
func (d *device) enforce(config gnmitarget.Config, programmed []staticRoute) (changed bool, err error) {
	if d.config = config; config.Equal(d.applied) && slices.Equal(programmed, d.programmed) {
		return false, nil
	}
	meaning, err := d.interpret(config, programmed)
	if err != nil {
		d.config = d.applied
		return false, invalid(err)
	}
	d.applied, d.programmed = config, programmed
	d.lab.world.Configure(d.node, meaning.settings, meaning.shut)
	return true, nil
}

// write is enforce for a client, whose writes are counted.
func (d *device) write(config gnmitarget.Config, programmed []staticRoute) error {
	changed, err := d.enforce(config, programmed)
	if changed {
		d.lab.sets++
	}
	return err
}

// Checkpoint implements gnmitarget.Checkpointer.
func (d *device) Checkpoint() (restore func()) {
	var saved gnmitarget.Config
	d.lab.now(func() { saved = d.applied })
	return func() { d.lab.now(func() { _, _ = d.enforce(saved, d.programmed) }) } // it was in force before
}

// Up implements gribitarget.Device.
func (d *device) Up() error { return d.whileUp(func() error { return nil }) }

// Program implements gribitarget.Device.
func (d *device) Program(routes map[netip.Prefix][]gribitarget.Hop) error {
	var programmed []staticRoute
	for _, prefix := range slices.SortedFunc(maps.Keys(routes), netip.Prefix.Compare) {
		for _, hop := range routes[prefix] {
			programmed = append(programmed, staticRoute{prefix.String(), hop.Address.String(), uint32(max(hop.Weight, 1)), true})
		}
	}
	d.dawdle()
	return d.whileUp(func() error {
		if d.Fault == Refuses {
			return errRefused
		}
		return d.write(d.applied, programmed)
	})
}
