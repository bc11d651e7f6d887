// Package actuator turns a change into a verified state of the devices. [Check] says
// whether a change is safe, and an [Actuator] writes it and reads it back.
package actuator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/autopilot/autopilot/actuator/internal/gnmidriver"
	"github.com/autopilot/autopilot/fabric"
)

const callTimeout = 5 * time.Second

// A driver speaks to one device. Both of its calls are safe to repeat.
type driver interface {
	Read(ctx context.Context) (fabric.Settings, error)
	Write(ctx context.Context, change fabric.Change) error
	Close() error
}

// A State is what a device was last seen to hold.
type State struct {
	Node     fabric.NodeID
	Settings fabric.Settings
	Known    bool  // false if it could not be read, and Settings means nothing
	Err      error // why it is unknown, or not as it was asked to be
}

// An Actuator writes to devices. It is safe for concurrent use, but only one Apply at a time may touch a device.
type Actuator struct {
	topology *fabric.Topology
	drivers  map[fabric.NodeID]driver
}

// New returns an actuator for the devices. It connects to each when it first needs to.
func New(topology *fabric.Topology, devices []fabric.Device) (*Actuator, error) {
	a := &Actuator{topology: topology, drivers: map[fabric.NodeID]driver{}}
	nodeAt := topology.NodesByAddress()
	for _, device := range devices {
		d, err := gnmidriver.Open(topology, nodeAt, device)
		if err != nil {
			return nil, errors.Join(err, a.Close())
		}
		a.drivers[device.Node] = d
	}
	return a, nil
}

// Close drops all connections. The devices keep their settings.
func (a *Actuator) Close() error {
	var errs []error
	for _, d := range a.drivers {
		errs = append(errs, d.Close())
	}
	return errors.Join(errs...)
}

// Read returns a device's state.
func (a *Actuator) Read(ctx context.Context, node fabric.NodeID) State {
	return a.on(node, func(d driver) State { return read(ctx, d) })
}

// Apply writes one device's part of a change, as [fabric.Change.On] gives it, and returns the device's
// state. The edits are in force exactly if that has no error.
func (a *Actuator) Apply(ctx context.Context, change fabric.Change) State {
	devices := change.Devices()
	if len(devices) != 1 {
		return State{Err: fmt.Errorf("the change is for %d devices; apply each device's part by itself", len(devices))}
	}
	return a.on(devices[0], func(d driver) State { return apply(ctx, d, change) })
}

func (a *Actuator) on(node fabric.NodeID, do func(driver) State) State {
	state := State{Err: errors.New("it is not among the devices; add it to the configuration")}
	if d, known := a.drivers[node]; known {
		state = do(d)
	}
	if state.Node = node; state.Err != nil {
		state.Err = fmt.Errorf("%s: %w", a.topology.Nodes[node].Name, state.Err)
	}
	return state
}

func read(ctx context.Context, d driver) State {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	settings, err := d.Read(ctx)
	return State{Settings: settings, Known: err == nil, Err: err}
}

func apply(ctx context.Context, d driver, change fabric.Change) State {
	before := read(ctx, d)
	if !before.Known {
		return before
	}
	pending, made := change.Pending(before.Settings), change.Inverse().Pending(before.Settings)
	if overtaken := change.Len() - pending.Len() - made.Len(); overtaken > 0 {
		before.Err = fmt.Errorf("%d of its entries were changed by somebody else, so nothing was written", overtaken)
		return before
	}
	if pending.Len() == 0 {
		return before
	}
	writeCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	writeErr := d.Write(writeCtx, pending)

	// A write that fails may have been applied and one that succeeds may not, so only reading tells.
	after := read(ctx, d)
	if missing := change.Len() - change.Inverse().Pending(after.Settings).Len(); after.Known && missing > 0 {
		after.Err = fmt.Errorf("it accepted the write, but %d of %d entries read back differently", missing, change.Len())
	}
	if after.Err != nil && writeErr != nil {
		after.Err = writeErr
	}
	return after
}
