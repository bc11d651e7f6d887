// Package collector turns device telemetry into snapshots of a fabric. It subscribes
// to every device over gNMI, publishes the readings on NATS, and assembles what it
// hears there, together with the scheduler's job list.
package collector

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/hidden"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
	"github.com/autopilot/autopilot/internal/telemetry/stream"
)

// maxBacklogBytes bounds the telemetry that waits to be assembled. Counters are cumulative, so what is dropped is soon made good.
const maxBacklogBytes = 96 << 20

// ErrBusUnreachable is wrapped by the error of a [Start] that could not connect to NATS.
var ErrBusUnreachable = errors.New("NATS is unreachable")

// Config says what to collect.
type Config struct {
	Topology *fabric.Topology
	Devices  []fabric.Device
	// Sample is the interval at which counters are read; one second if zero.
	Sample time.Duration
	// BusURL names a NATS server. If it is empty, one is embedded.
	BusURL string
	// BusTLS, if it is not nil, and BusLogin are used with that server.
	BusTLS   *tls.Config
	BusLogin fabric.Login
	// ListenOnly leaves the devices alone until [Collector.Subscribe], and assembles what others publish.
	ListenOnly bool
	// GnmicSubject, if it is set, is where gnmic publishes on the same server. Its sources are matched to the devices by name or address.
	GnmicSubject string
	// Jobs returns the jobs that are running. If it is nil, there are none.
	Jobs func(context.Context) ([]fabric.Job, error)
	// Log hears of devices that come and go. It may be nil.
	Log     *slog.Logger
	witness //nolint:unused // reached through hidden.In
}

type witness = hidden.Field[assembly.Witness] //nolint:unused // reached through hidden.In

// Stats are totals since the start.
type Stats struct {
	Readings uint64 // values that have arrived
	Rejected uint64 // values and messages that could not be read or believed
	Dropped  uint64 // values that the bus did not take, and batches that it lost
	// ByCause has those two in detail, and the oddities that were made good.
	ByCause map[string]uint64
	// Oldest is when the least recent counter of a link was read, by its switch's clock. It is zero if there is none.
	Oldest time.Time
}

// A Collector is safe for concurrent use.
type Collector struct {
	config  Config
	witness assembly.Witness // or nil
	conn    *nats.Conn
	changed chan struct{}
	closers []func()
	workers sync.WaitGroup

	mutex     sync.Mutex
	assembler *assembly.Assembler
	strays    reading.Tally // what belongs to no device
}

// Start begins collecting. Devices that do not answer are retried for ever.
func Start(config Config) (*Collector, error) {
	config.Sample, config.Log = cmp.Or(config.Sample, time.Second), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	nodes := make([]fabric.NodeID, len(config.Devices))
	for i, device := range config.Devices {
		if _, err := profile.Load(device.Profile); err != nil {
			return nil, err
		}
		nodes[i] = device.Node
	}
	c := &Collector{config: config, witness: *hidden.In(&config), changed: make(chan struct{}, 1), assembler: assembly.New(config.Topology, nodes, config.Sample)}
	if err := c.joinBus(); err != nil {
		c.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.closers = append(c.closers, c.workers.Wait, cancel)
	if !config.ListenOnly {
		c.workers.Go(func() { c.Subscribe(ctx) })
	}
	if config.Jobs != nil {
		c.workers.Go(func() { c.pollJobs(ctx) })
	}
	return c, nil
}

// Subscribe has a collector that is ListenOnly subscribe to the devices until the context ends. It must return before Close.
func (c *Collector) Subscribe(ctx context.Context) {
	var running sync.WaitGroup
	for _, device := range c.config.Devices {
		running.Go(func() {
			stream.Publish(ctx, c.conn, c.config.Topology.Nodes[device.Node].Name, device, c.config.Sample, c.config.Log)
		})
	}
	running.Wait()
}

func (c *Collector) joinBus() (err error) {
	url := c.config.BusURL
	if url == "" {
		server, err := bus.Serve()
		if err != nil {
			return err
		}
		url, c.closers = server.URL, append(c.closers, server.Close)
	}
	if c.conn, err = bus.Connect(url, c.config.BusTLS, c.config.BusLogin, c.config.Log); err != nil {
		return fmt.Errorf("%w (%w)", ErrBusUnreachable, err)
	}
	c.closers = append(c.closers, c.conn.Close)
	var batch reading.Batch // NATS delivers one subscription's messages one at a time
	if err := c.listen(reading.AllSubjects, func(message *nats.Msg) { c.assemble(message.Data, &batch) }); err != nil || c.config.GnmicSubject == "" {
		return err
	}
	return c.listen(c.config.GnmicSubject, c.newGnmicReader().read)
}

func (c *Collector) listen(subject string, handle nats.MsgHandler) error {
	subscription, err := c.conn.Subscribe(subject, handle)
	if err == nil {
		err = errors.Join(subscription.SetPendingLimits(-1, maxBacklogBytes), c.conn.Flush())
	}
	if err != nil {
		return fmt.Errorf("subscribing to %s on NATS: %w", subject, err)
	}
	return nil
}

func (c *Collector) assemble(data []byte, batch *reading.Batch) {
	err := batch.Decode(data)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err != nil {
		c.strays[reading.BadMessage]++
		return
	}
	now := time.Now()
	if c.witness != nil {
		c.witness.Heard(data, now)
	}
	if c.assembler.Add(batch, now) {
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

func (c *Collector) setJobs(jobs []fabric.Job) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	now := time.Now()
	if c.assembler.SetJobs(jobs, now); c.witness != nil {
		c.witness.Listed(jobs, now)
	}
}

func (c *Collector) pollJobs(ctx context.Context) {
	ticker := time.NewTicker(profile.HeartbeatSamples * c.config.Sample)
	defer ticker.Stop()
	for failing := false; ; {
		jobs, err := c.config.Jobs(ctx)
		switch {
		case err == nil:
			if c.setJobs(jobs); failing {
				c.config.Log.Info("the job list is readable again")
			}
		case !failing && ctx.Err() == nil:
			c.config.Log.Warn("cannot read the job list; holding routes and retrying", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// Snapshot returns all that is known now.
func (c *Collector) Snapshot() *fabric.Snapshot {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	snapshot := c.assembler.Snapshot(time.Now())
	if c.config.Jobs == nil {
		snapshot.Jobs.Quality = fabric.Fresh
	}
	if c.witness != nil {
		c.witness.Snapped(snapshot.Time)
	}
	return snapshot
}

// StatusChanged receives a value soon after a port or a device goes down or comes back.
func (c *Collector) StatusChanged() <-chan struct{} { return c.changed }

// Stats returns the collector's own counters.
func (c *Collector) Stats() Stats {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	readings, tally := c.assembler.Totals()
	tally.Add(&c.strays)
	stats := Stats{Readings: readings, Rejected: tally.Rejected(), Dropped: tally[reading.Dropped] + tally[reading.Gap], ByCause: tally.ByName()}
	if stampNS := c.assembler.Oldest(); stampNS != 0 {
		stats.Oldest = time.Unix(0, stampNS)
	}
	return stats
}

// Close ends all subscriptions and waits for them.
func (c *Collector) Close() {
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
}
