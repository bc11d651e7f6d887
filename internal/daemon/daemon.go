// Package daemon runs the control loop against live devices. It owns what the loop does
// not: the clock, the sockets, the disk and the goroutines.
package daemon

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/collector"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/console"
	"github.com/autopilot/autopilot/internal/daemon/archive"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/modelstore"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/sflow"
	"github.com/autopilot/autopilot/internal/standby"
	"github.com/autopilot/autopilot/policy/dcqcn"
)

// Options are what the command line adds to a configuration.
type Options struct {
	Config *config.Config
	Apply  bool
	State  string // the folder for the journal, the token and the local history
	Seed   uint64
	URL    string // of the API, which a standby tells people of
	Log    *slog.Logger
	// Campaigns are those that the console shows.
	Campaigns []console.Campaign
	// Record, unless it is nil, gets a recording. The daemon closes it.
	Record *os.File
	// OnReport, if it is set, hears each report in place of the log. It must return quickly.
	OnReport func(loop.Report)

	service *Service // nil if there is none
	proven  bool     // the configuration has run before, so a scheduler that fails is no mistake in it
}

// A Daemon is one control loop and all that serves it.
type Daemon struct {
	options        Options
	state          *stateFolder
	scheduler      *scheduler
	archive        *archive.Writer // nil if no history is kept
	recalled       fabric.Demands  // from the history, at the start
	sflow          *sflow.Listener // nil if there is none
	journal        *journal.Journal
	collector      *collector.Collector
	actuator       *actuator.Actuator
	planner        *planner
	loop           *loop.Loop
	recorder       *recording.Recorder // nil if nothing is recorded
	closers        []func()
	group          *standby.Group // nil if the daemon is alone
	tenure         *tenure
	standbyTrouble string // the last that was logged

	switchReads, nicCalls turnstile
	events                chan loop.Event
	nicEvents             chan loop.Event // apart, so that no switch's answer queues behind a thousand of theirs
	commands              chan command
	stopped               chan struct{}

	status    atomic.Pointer[loop.Status]
	latest    atomic.Pointer[latestTick]
	reports   reportLog
	proposals *proposalLog
	audit     *auditLog
	ideals    console.Ideals
	whatIfs   console.WhatIfs
	explainer *explainer
	desk      *desk
	metrics   *metrics
}

// Open takes the state folder and starts collecting. Nothing is decided until Run.
func Open(ctx context.Context, options Options) (*Daemon, error) {
	d := &Daemon{options: options, events: make(chan loop.Event), nicEvents: make(chan loop.Event), commands: make(chan command), stopped: make(chan struct{}), explainer: newExplainer()}
	d.switchReads, d.nicCalls = make(turnstile, switchReadsAtOnce), make(turnstile, nicCallsAtOnce)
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
	if err := d.connectScheduler(ctx); err != nil {
		return err
	}
	if d.state, err = openStateFolder(d.options.State); err != nil {
		return err
	}
	d.closers = append(d.closers, d.state.close)
	if err := d.openDesk(); err != nil {
		return err
	}
	if err := d.listenForSFlow(); err != nil {
		return err
	}
	if err := d.openHistory(ctx); err != nil {
		return err
	}

	// A sample that was taken just before a change can arrive a little after it.
	settings := loop.Config{
		Topology: c.Topology, Apply: d.options.Apply, Settle: c.Sample + c.Sample/4, Tolerance: c.Tolerance,
		LatchAfter: c.LatchAfter, Modes: c.Modes, Protected: c.Protected, Maintenance: c.Maintenance, Limits: c.Limits, Demands: d.recalled, Twin: d.recallKnowledge(),
		Standby: c.Standby != nil && d.options.Apply, // a daemon in shadow mode must not keep the lease from one that writes
	}
	settings.LatencyWeight = loop.Weight{Value: c.Tuning[dcqcn.Name].LatencyWeight, Given: c.Tuning[dcqcn.Name].HasLatencyWeight}
	if d.journal, settings.Last, err = journal.Open(d.options.State, c.Topology); err != nil {
		return err
	}
	if d.proposals, err = recallProposals(d.options.State, c.Topology); err != nil {
		return err
	}
	d.audit = openAuditLog(d.options.State, d.options.Log)
	d.keepSavings()
	if d.actuator, err = actuator.New(c.Topology, slices.Concat(detected(ctx, c.Devices), c.CircuitSwitches)); err != nil {
		return err
	}
	d.closers, settings.Abilities = append(d.closers, func() { _ = d.actuator.Close() }), d.actuator.Abilities()
	setup := recording.Header{Started: time.Now(), Loop: settings, Sample: c.Sample, HasJobs: d.scheduler != nil, ChangeCost: c.ChangeCost, Seed: d.options.Seed, Tuning: c.Tuning}
	if err := d.startCollector(setup); err != nil {
		return err
	}
	if settings.Standby {
		if err := d.joinGroup(ctx); err != nil {
			return err
		}
	}
	d.planner = &planner{setup: setup, store: modelstore.In(d.options.State), log: d.options.Log, recorder: d.recorder}
	d.planner.refresh()
	d.loop, d.metrics = loop.New(settings), newMetrics(d)
	d.status.Store(new(d.loop.Status()))
	return nil
}

// Close releases everything. The devices keep their settings.
func (d *Daemon) Close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}
