package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/policy"
)

// A tenure is a time for which the daemon is in charge of the devices. Without a standby there is one, with term zero.
type tenure struct {
	term    uint64
	ctx     context.Context // it outlasts the daemon's, since stopping a write half-way would be worse than finishing
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func newTenure(term uint64) *tenure {
	t := &tenure{term: term}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// end abandons all calls to devices. No answer of theirs comes afterwards.
func (t *tenure) end() {
	t.cancel()
	t.workers.Wait()
}

// Run drives the loop until the context ends, and then until any write under way is done.
func (d *Daemon) Run(ctx context.Context) {
	ticker := time.NewTicker(d.options.Config.Interval)
	defer ticker.Stop()
	rounds, leaveGroup := d.contend()
	defer leaveGroup()
	d.tenure = newTenure(0)
	for done, stopping := ctx.Done(), false; !stopping || d.loop.Writing(); {
		select {
		case <-done:
			done, stopping = nil, true
			d.step(loop.Stopping{})
		case <-ticker.C:
			d.step(loop.Observed{Snapshot: d.collector.Snapshot(), Tick: true})
		case <-d.collector.StatusChanged():
			d.step(loop.Observed{Snapshot: d.collector.Snapshot()})
		case <-rounds:
			if d.deposeIfDue(); d.tenure.term == 0 && !stopping {
				d.standBy(ctx)
			}
		case c := <-d.commands:
			c.answer <- d.step(c.Command)
		case event := <-d.events:
			d.step(event)
		case event := <-d.nicEvents:
			d.step(event)
		}
	}
	close(d.stopped)
	d.tenure.end()
}

// step gives the loop an event, carries out its effects, and returns its answer if the event was a command.
func (d *Daemon) step(event loop.Event) (answer loop.Answer) {
	for queue := []loop.Event{event}; len(queue) > 0; queue = queue[1:] {
		// The process may have been frozen for any time since the last event, and so may the journal have taken.
		if d.deposeIfDue() && belongsToTenure(queue[0]) {
			continue
		}
		now := time.Now()
		effects := d.loop.Step(now, queue[0])
		if d.recorder != nil {
			d.recorder.Stepped(now, queue[0], effects)
		}
		for _, effect := range effects {
			switch e := effect.(type) {
			case loop.Report:
				d.report(e)
			case loop.Answer:
				answer = e
			case loop.Persist:
				// In line, which keeps entries in order. Every write waits for the journal's answer anyway.
				queue = append(queue, loop.Persisted{Entry: e.Entry, Err: d.journal.Append(e.Entry)})
			case loop.Read:
				d.call(e.Node, true, func(t *tenure) loop.Event { return loop.WasRead{State: d.read(t, e)} })
			case loop.Apply:
				d.call(e.Change.Devices()[0], false, func(t *tenure) loop.Event { return loop.Applied{State: d.apply(t, e)} })
			case loop.Plan:
				go d.plan(e.Situation) // it holds nothing that needs closing, so shutdown does not wait for it
			}
		}
	}
	d.status.Store(new(d.loop.Status()))
	d.remember(event)
	d.noteTick(event)
	if d.archive != nil {
		d.archive.Note(d.moment())
	}
	return answer
}

func belongsToTenure(event loop.Event) bool {
	switch event.(type) {
	case loop.Persisted, loop.WasRead, loop.Applied, loop.Elected:
		return true
	}
	return false
}

// call has a device called in the background. A write to a switch, which may be a withdrawal, waits for no other call.
func (d *Daemon) call(node fabric.NodeID, isRead bool, do func(*tenure) loop.Event) {
	t, answers, queue := d.tenure, d.events, turnstile(nil)
	if !d.options.Config.Topology.Nodes[node].IsSwitch() {
		answers, queue = d.nicEvents, d.nicCalls
	} else if isRead {
		queue = d.switchReads
	}
	t.workers.Go(func() {
		if queue != nil {
			defer queue.take(t.ctx)()
		}
		select {
		case answers <- do(t):
		case <-t.ctx.Done():
		}
	})
}

func (d *Daemon) read(t *tenure, read loop.Read) actuator.State {
	if read.Claim {
		return d.actuator.Claim(t.ctx, read.Node, t.term)
	}
	return d.actuator.Read(t.ctx, read.Node)
}

func (d *Daemon) apply(t *tenure, apply loop.Apply) actuator.State {
	began, write := time.Now(), d.actuator.Apply
	if apply.Probation {
		write = d.actuator.Try
	}
	state := write(t.ctx, apply.Change)
	d.metrics.writeSeconds.Observe(time.Since(began).Seconds())
	return state
}

func (d *Daemon) plan(situation policy.Situation) {
	began := time.Now()
	d.planner.refresh()
	decision, err := d.planner.arbiter.Decide(situation)
	if d.metrics.planSeconds.Observe(time.Since(began).Seconds()); err == nil {
		d.keepKnowledge(situation.Twin, decision.Twin.Knowledge)
	}
	select {
	case d.events <- loop.Planned{Epoch: situation.Epoch, Decision: decision, Err: err}:
	case <-d.stopped:
	}
}
