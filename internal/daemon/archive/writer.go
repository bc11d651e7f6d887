package archive

import (
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/history"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/scenario"
)

const (
	// scenarioPeriod is how often an unchanged scenario is written again, since stores drop what is old.
	scenarioPeriod = 5 * time.Minute

	waitingTicks   = 8
	waitingReports = 4096
)

// A Moment is the loop's status with the job list behind it. Nothing in it is ever modified.
type Moment struct {
	*loop.Status
	Jobs *scenario.JobList // nil without a scheduler
}

// Present is the fabric without its demands, and false if too little of it is known.
func (m Moment) Present() (scenario.Present, bool) {
	s := m.Snapshot
	if s == nil || !anySwitch(s.Topology, s.Reporting) || !anySwitch(s.Topology, m.Known) || s.Jobs.Quality == fabric.Unknown {
		return scenario.Present{}, false
	}
	present := scenario.Present{Topology: s.Topology, Capacity: s.Capacities(), Settings: m.Settings, Twin: scenario.DescribeCalibration(m.Twin.Calibration, m.Twin.Error)}
	if m.Jobs != nil {
		present.Jobs = *m.Jobs
	}
	return present, true
}

func anySwitch(topology *fabric.Topology, byNode []bool) bool {
	for node, is := range byNode {
		if is && topology.Nodes[node].IsSwitch() {
			return true
		}
	}
	return false
}

// A Writer records in the background. Only Close ever waits. One goroutine calls Note and Report.
type Writer struct {
	recorder        *history.Recorder
	log             *slog.Logger
	interval, every time.Duration

	latest  atomic.Pointer[Moment]
	changed chan struct{}
	ticks   chan *loop.Status
	reports chan loop.Report
	closing chan struct{}
	done    chan struct{}
	skipped atomic.Int64

	// The rest belongs to the background.
	sampled    *loop.Status
	reportedAt time.Time
	written    writtenScenario
	encoder    scenario.PresentEncoder
}

type writtenScenario struct {
	scenario.Present
	jobs    *scenario.JobList
	time    time.Time
	dropped int64 // what the queue had lost by then
}

// NewWriter samples once in every, which is a whole number of control intervals. The store stays the caller's.
func NewWriter(store history.Store, interval, every time.Duration, log *slog.Logger) *Writer {
	w := &Writer{
		recorder: history.NewRecorder(store, log), log: log, interval: interval, every: every,
		changed: make(chan struct{}, 1), ticks: make(chan *loop.Status, waitingTicks), reports: make(chan loop.Report, waitingReports),
		closing: make(chan struct{}), done: make(chan struct{}),
	}
	go w.run()
	return w
}

func offer[T any](queue chan<- T, item T) bool {
	select {
	case queue <- item:
		return true
	default:
		return false
	}
}

// Note takes the state after an event. A daemon that stands by records nothing.
func (w *Writer) Note(m Moment) {
	before := w.latest.Swap(&m)
	if !m.Leading {
		return
	}
	ticked := m.Ticks > 0 && (before == nil || before.Ticks != m.Ticks)
	if !ticked || (m.Ticks-1)%int(w.every/w.interval) != 0 {
		offer(w.changed, struct{}{})
	} else if !offer(w.ticks, m.Status) {
		w.skipped.Add(1)
	}
}

// Report takes a decision, an outcome or an observation.
func (w *Writer) Report(r loop.Report) {
	if !offer(w.reports, r) {
		w.skipped.Add(1)
	}
}

// Stats gives the recorder's counts, and the samples and reports that came too fast to be made into points.
func (w *Writer) Stats() (stats history.Stats, skipped int64) {
	return w.recorder.Stats(), w.skipped.Load()
}

// Close writes what waits, as far as the store takes it in a few seconds.
func (w *Writer) Close() error {
	close(w.closing)
	<-w.done
	return w.recorder.Close()
}

func (w *Writer) run() {
	defer close(w.done)
	for closing := w.closing; closing != nil || len(w.ticks)+len(w.reports)+len(w.changed) > 0; {
		select {
		case <-closing:
			closing = nil
		case status := <-w.ticks:
			w.sample(status)
			w.cover(true)
		case <-w.changed:
			w.cover(false)
		case r := <-w.reports:
			// A store would merge two reports of one kind and time.
			if at := r.Time.Round(0); at.After(w.reportedAt) || w.reportedAt.Sub(at) > time.Millisecond {
				w.reportedAt = at
			} else {
				w.reportedAt = w.reportedAt.Add(time.Nanosecond)
			}
			w.recorder.Record([]history.Point{reportPoint(&r, w.reportedAt)})
		}
	}
}

func (w *Writer) sample(status *loop.Status) {
	now := status.Snapshot
	s, earlier := sheet{time: now.Time}, now
	// After a gap, a mean would be over some other time than the one that it is filed under.
	if w.sampled != nil && time.Duration(status.Ticks-w.sampled.Ticks)*w.interval == w.every {
		earlier = w.sampled.Snapshot
		s.addDemands(now, earlier, w.every)
	}
	s.addLinks(now, earlier)
	s.addControl(status)
	w.sampled = status
	w.recorder.Record(s.points)
}

// cover writes the scenario if that is due, and then, or if a sample was taken, a point that says which scenario holds now.
func (w *Writer) cover(sampled bool) {
	m, now, last := w.latest.Load(), time.Now(), &w.written
	present, known := m.Present()
	if !known || !m.Leading {
		return
	}
	stats := w.recorder.Stats()
	due := last.Topology == nil || last.jobs != m.Jobs || !slices.Equal(last.Capacity, present.Capacity) ||
		(sampled || m.Activity != "writing") && !reflect.DeepEqual(last.Settings, present.Settings) || // not once for each switch of a change
		sampled && (now.Sub(last.time).Abs() >= scenarioPeriod || stats.QueueFull > last.dropped && stats.Failing == nil)
	if due {
		text, err := w.encoder.Encode(present)
		if err != nil {
			w.log.Error("the scenario cannot be recorded", "error", err)
			return
		}
		*last = writtenScenario{present, m.Jobs, now, stats.QueueFull}
		w.recorder.Record([]history.Point{textPoint(now, scenarios, textKey, string(text))})
	}
	if due || sampled {
		p := textPoint(now, coverage, scenarioTimeKey, last.time.UTC().Format(time.RFC3339Nano))
		p.Numbers = numbers{{Key: intervalKey, Value: w.every.Seconds()}}
		w.recorder.Record([]history.Point{p})
	}
}
