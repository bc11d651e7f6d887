// Package daemon runs the control loop against live devices. It owns what the loop does
// not: the clock, the sockets, the disk and the goroutines.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/collector"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/policy"
	"github.com/autopilot/autopilot/policy/pinning"
	"github.com/autopilot/autopilot/policy/te"
)

// Options are what the command line adds to a configuration.
type Options struct {
	Config *config.Config
	Apply  bool
	State  string // the folder for the journal and the token
	Seed   uint64
	Log    *slog.Logger
	// OnReport, if it is set, hears each report in place of the log. It must return quickly.
	OnReport func(loop.Report)
}

// A Daemon is one control loop and all that serves it.
type Daemon struct {
	options   Options
	state     *stateFolder
	scheduler *scheduler
	journal   *journal.Journal
	collector *collector.Collector
	actuator  *actuator.Actuator
	arbiter   *policy.Arbiter
	loop      *loop.Loop
	closers   []func()

	events   chan loop.Event
	commands chan command
	stopped  chan struct{}
	workers  sync.WaitGroup

	status  atomic.Pointer[loop.Status]
	reports reportLog
	metrics *metrics
}

// Open takes the state folder and starts collecting. Nothing is decided until Run.
func Open(ctx context.Context, options Options) (*Daemon, error) {
	d := &Daemon{options: options, events: make(chan loop.Event), commands: make(chan command), stopped: make(chan struct{})}
	if err := d.open(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Daemon) open(ctx context.Context) (err error) {
	c := d.options.Config
	if d.options.Apply && c.Unwritable != nil {
		return c.Unwritable
	}
	if d.scheduler, err = connectScheduler(ctx, c); err != nil {
		return err
	}
	if d.state, err = openStateFolder(d.options.State); err != nil {
		return err
	}
	d.closers = append(d.closers, d.state.close)

	// A sample that was taken just before a change can arrive a little after it.
	settings := loop.Config{
		Topology: c.Topology, Apply: d.options.Apply, Settle: c.Sample + c.Sample/4, Tolerance: c.Tolerance,
		LatchAfter: c.LatchAfter, Modes: c.Modes, Protected: c.Protected, Maintenance: c.Maintenance, Limits: c.Limits,
	}
	if d.journal, settings.Last, err = journal.Open(d.options.State, c.Topology); err != nil {
		return err
	}
	sources := collector.Config{
		Topology: c.Topology, Devices: c.Devices, Sample: c.Sample, Log: d.options.Log,
		BusURL: c.BusURL.Value, BusTLS: c.BusTLS, BusLogin: c.BusLogin,
	}
	if d.scheduler != nil {
		sources.Jobs = d.scheduler.fetch
	}
	d.collector, err = collector.Start(sources)
	if errors.Is(err, collector.ErrBusUnreachable) && c.BusURL.Given() {
		return c.BusURL.Place.Errorf("%w; start it, correct the URL, `tls` or `login`, or remove `nats` to use the embedded server", err)
	} else if err != nil {
		return err
	}
	d.closers = append(d.closers, d.collector.Close)
	if d.actuator, err = actuator.New(c.Topology, c.Devices); err != nil {
		return err
	}
	d.closers = append(d.closers, func() { _ = d.actuator.Close() })

	var policies []policy.Policy
	for _, p := range []policy.Policy{pinning.New(d.options.Seed), te.New(d.options.Seed)} {
		if c.Modes[p.Name()] != "" {
			policies = append(policies, p)
		}
	}
	d.arbiter, d.loop, d.metrics = policy.NewArbiter(c.ChangeCost, d.options.Seed, policies...), loop.New(settings), newMetrics(d)
	d.status.Store(new(d.loop.Status()))
	return nil
}

// Close releases everything. The devices keep their settings.
func (d *Daemon) Close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}

// Run drives the loop until the context ends, and then until any write under way is done.
func (d *Daemon) Run(ctx context.Context) {
	ticker := time.NewTicker(d.options.Config.Interval)
	defer ticker.Stop()
	reads, stopReads := context.WithCancel(ctx)
	defer stopReads()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
			d.step(reads, loop.Observed{Snapshot: d.collector.Snapshot(), Tick: true})
		case <-d.collector.StatusChanged():
			d.step(reads, loop.Observed{Snapshot: d.collector.Snapshot()})
		case c := <-d.commands:
			c.answer <- d.step(reads, c.Command)
		case event := <-d.events:
			d.step(reads, event)
		}
	}
	for d.step(reads, loop.Stopping{}); d.loop.Writing(); {
		d.step(reads, <-d.events)
	}
	close(d.stopped)
	d.workers.Wait()
}

// step gives the loop an event, carries out its effects, and returns its answer if the event was a command.
func (d *Daemon) step(reads context.Context, event loop.Event) (answer loop.Answer) {
	for queue := []loop.Event{event}; len(queue) > 0; queue = queue[1:] {
		for _, effect := range d.loop.Step(time.Now(), queue[0]) {
			switch e := effect.(type) {
			case loop.Report:
				d.report(e)
			case loop.Answer:
				answer = e
			case loop.Persist:
				// In line, which keeps entries in order. Every write waits for the journal's answer anyway.
				queue = append(queue, loop.Persisted{Entry: e.Entry, Err: d.journal.Append(e.Entry)})
			case loop.Read:
				d.workers.Go(func() { d.answer(loop.WasRead{State: d.actuator.Read(reads, e.Node)}) })
			case loop.Apply:
				// A write is never cancelled: stopping half-way would be worse than finishing.
				d.workers.Go(func() { d.answer(loop.Applied{State: d.actuator.Apply(context.WithoutCancel(reads), e.Change)}) })
			case loop.Plan:
				go d.plan(e.Situation) // it holds nothing that needs closing, so shutdown does not wait for it
			}
		}
	}
	d.status.Store(new(d.loop.Status()))
	return answer
}

func (d *Daemon) plan(situation policy.Situation) {
	began := time.Now()
	decision, err := d.arbiter.Decide(situation)
	d.metrics.planSeconds.Observe(time.Since(began).Seconds())
	d.answer(loop.Planned{Epoch: situation.Epoch, Decision: decision, TwinError: d.arbiter.TwinError(), Err: err})
}

func (d *Daemon) answer(event loop.Event) {
	select {
	case d.events <- event:
	case <-d.stopped:
	}
}
