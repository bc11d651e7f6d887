package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/autopilot/autopilot/collector"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/gnmidial"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/telemetry/stream"
)

// detectTimeout is the longest that the start waits for devices to say what they are.
const detectTimeout = 2 * time.Second

// detected gives each device that names no profile the one that it shows now, if it answers.
func detected(ctx context.Context, devices []fabric.Device) []fabric.Device {
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	devices = slices.Clone(devices)
	var asking sync.WaitGroup
	for i, device := range devices {
		if device.Profile != "" {
			continue
		}
		asking.Go(func() {
			if conn, err := gnmidial.Open(device); err == nil {
				devices[i].Profile, _ = stream.Detect(ctx, conn)
				_ = conn.Close()
			}
		})
	}
	asking.Wait()
	return devices
}

// subscribes reports whether the daemon talks to the devices for its telemetry, and does not just listen on the bus.
func (d *Daemon) subscribes() bool {
	return d.options.Config.Collectors == nil && d.options.Config.GnmicSubject == ""
}

func (d *Daemon) startCollector(setup recording.Header) (err error) {
	c := d.options.Config
	sources := collector.Config{
		Topology: c.Topology, Devices: c.Devices, Sample: c.Sample, Log: d.options.Log, GnmicSubject: c.GnmicSubject,
		BusURL: c.BusURL.Value, BusTLS: c.BusTLS, BusLogin: c.BusLogin, ListenOnly: setup.Loop.Standby || !d.subscribes(),
	}
	if d.scheduler != nil {
		sources.Jobs = d.scheduler.fetch
	}
	if d.options.Record != nil {
		for _, device := range c.Devices {
			setup.Devices = append(setup.Devices, device.Node)
		}
		d.recorder = recording.Start(d.options.Record, setup, d.options.Log)
		*hidden.In(&sources), d.closers = d.recorder, append(d.closers, func() { _ = d.recorder.Close() }) // it logs its own failure
	}
	d.collector, err = collector.Start(sources)
	if errors.Is(err, collector.ErrBusUnreachable) && c.BusURL.Given() {
		return busMistake(c, err)
	} else if err == nil {
		d.closers = append(d.closers, d.collector.Close)
	}
	return err
}

// probeBus reports whether the NATS server that a configuration names, if any, lets it in.
func probeBus(c *config.Config) error {
	if !c.BusURL.Given() {
		return nil
	}
	conn, err := bus.Connect(c.BusURL.Value, c.BusTLS, c.BusLogin, slog.New(slog.DiscardHandler))
	if err != nil {
		return busMistake(c, fmt.Errorf("%w (%w)", collector.ErrBusUnreachable, err))
	}
	conn.Close()
	return nil
}

func busMistake(c *config.Config, err error) error {
	return c.BusURL.Place.Errorf("%w; start it, correct the URL, `tls` or `login`, or remove `nats` to use the embedded server", err)
}

// Readings counts the telemetry values so far.
func (d *Daemon) Readings() uint64 { return d.collector.Stats().Readings }
