package recording

import (
	"bufio"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
	"github.com/autopilot/autopilot/models"
	"github.com/autopilot/autopilot/policy"
)

// An Outcome is what the loop made of a recording.
type Outcome struct {
	Reports []loop.Report
	// Difference describes the first report that is not as recorded, or is empty. The decisions end there, since the switches' answers no longer fit.
	Difference string
	// CutShort means that the file has no proper end, as when its daemon was killed.
	CutShort bool
}

// An ArbiterMaker is given the models by kind.
type ArbiterMaker func(Header, map[string]*models.File) *policy.Arbiter

type replayer struct {
	Outcome
	header     Header
	assembler  *assembly.Assembler
	loop       *loop.Loop
	newArbiter ArbiterMaker
	arbiter    *policy.Arbiter

	batch     reading.Batch
	jobs      []fabric.Job
	snapshot  *fabric.Snapshot
	situation *policy.Situation // of the plan under way
	matched   int               // reports that were found in the recording
}

// Replay assembles the recorded telemetry again, and has a new loop and arbiter decide on it. Only the
// answers of the switches, the journal and people are taken from the file. Each batch is also given to hear,
// past a difference too.
func Replay(file io.Reader, newArbiter ArbiterMaker, hear func(*reading.Batch)) (Outcome, error) {
	return replay(file, newArbiter, func(r *replayer, f *frame) bool {
		if f.Kind == heard {
			hear(&r.batch)
		}
		return true
	})
}

// Follow shows each snapshot that the daemon's loop was given, with the time since the start, for as long as see wants more.
// It goes on past a difference. The status then stands still, but for the settings, which are always those that the switches gave.
func Follow(file io.Reader, newArbiter ArbiterMaker, see func(time.Duration, loop.Observed, *loop.Status) (more bool)) (Outcome, error) {
	var settings fabric.Settings
	return replay(file, newArbiter, func(r *replayer, f *frame) bool {
		if f.State != nil && f.State.Known {
			settings = settings.Holding(f.State.Node, f.State.Settings)
		}
		if f.Kind != observed && f.Kind != ticked {
			return true
		}
		status := r.loop.Status()
		status.Settings = settings
		return see(f.At, loop.Observed{Snapshot: r.snapshot, Tick: f.Kind == ticked}, &status)
	})
}

func replay(file io.Reader, newArbiter ArbiterMaker, played func(*replayer, *frame) (more bool)) (outcome Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil { // indices that do not fit the topology, which only damage that the checksum missed can bring
			err = fmt.Errorf("the recording is damaged (%v); record again", cause)
		}
	}()
	decoder, header, err := open(file)
	if err != nil {
		return outcome, err
	}
	r := &replayer{header: header, assembler: assembly.New(header.Loop.Topology, header.Devices, header.Sample), loop: loop.New(header.Loop), newArbiter: newArbiter}
	for more := true; more; {
		var f frame
		if err := decoder.Decode(&f); errors.Is(err, io.EOF) {
			r.expectNoMore()
			break
		} else if r.CutShort = errors.Is(err, io.ErrUnexpectedEOF); r.CutShort {
			break
		} else if err != nil {
			return r.Outcome, fmt.Errorf("the recording is damaged (%w); record again", err)
		}
		r.play(&f, header.Started.Add(f.At))
		more = played(r, &f)
	}
	if r.Difference != "" && header.Release != thisRelease() {
		r.Difference += fmt.Sprintf("; it was recorded by autopilot %.60q, whose policies may decide otherwise", header.Release)
	}
	return r.Outcome, nil
}

func open(file io.Reader) (decoder *gob.Decoder, header Header, err error) {
	buffered := bufio.NewReader(file)
	if line, _ := buffered.ReadSlice('\n'); string(line) != firstLine {
		return nil, header, fmt.Errorf("the recording begins %.40q, and this autopilot reads version 1; upgrade autopilot", line)
	}
	unpacker, err := gzip.NewReader(buffered)
	if err == nil {
		decoder = gob.NewDecoder(unpacker)
		err = decoder.Decode(&header)
	}
	if err == nil {
		header.Loop.Topology, err = rebuilt(header.Loop.Topology)
	}
	if err != nil {
		return nil, header, fmt.Errorf("the recording's header is damaged (%w); record again", err)
	}
	return decoder, header, nil
}

func (r *replayer) play(f *frame, at time.Time) {
	switch f.Kind {
	case heard:
		if r.batch.Decode(f.Batch) == nil {
			r.assembler.Add(&r.batch, at)
		}
	case listed:
		r.jobs = f.Jobs
		fallthrough
	case relisted:
		r.assembler.SetJobs(r.jobs, at)
	case snapped:
		if r.snapshot = r.assembler.Snapshot(at); !r.header.HasJobs {
			r.snapshot.Jobs.Quality = fabric.Fresh
		}
	default:
		if r.Difference == "" {
			r.decide(f, at)
		}
	}
}

func (r *replayer) decide(f *frame, at time.Time) {
	switch f.Kind {
	case modelled:
		inUse := map[string]*models.File{}
		for kind, text := range f.Models {
			inUse[kind], _ = models.Decode(text) // one that cannot be read shows as a difference
		}
		r.arbiter = r.newArbiter(r.header, inUse)
	case reported:
		r.compare(orZero(f.Decision))
	case observed, ticked:
		r.step(at, loop.Observed{Snapshot: r.snapshot, Tick: f.Kind == ticked})
	case planned:
		if r.situation == nil {
			r.Difference = "the daemon made a plan where the replay makes none"
			return
		}
		decision, err := r.arbiter.Decide(*r.situation)
		answer := loop.Planned{Epoch: r.situation.Epoch, Decision: decision, Err: err}
		r.situation = nil
		r.step(at, answer)
	default:
		r.step(at, f.event())
	}
}

func (r *replayer) step(at time.Time, event loop.Event) {
	if r.expectNoMore(); r.Difference != "" {
		return
	}
	for _, effect := range r.loop.Step(at, event) {
		switch e := effect.(type) {
		case loop.Report:
			r.Reports = append(r.Reports, e)
		case loop.Plan:
			r.situation = &e.Situation
		}
	}
}

func (r *replayer) expectNoMore() {
	if r.Difference == "" && r.matched < len(r.Reports) {
		r.Difference = fmt.Sprintf("only the replay says %q", r.Reports[r.matched].Text)
	}
}

func (r *replayer) compare(recorded Decision) {
	if r.matched == len(r.Reports) {
		r.Difference = fmt.Sprintf("only the daemon said %q", recorded.Text)
		return
	}
	again := r.Reports[r.matched]
	text := again.Text
	if r.header.Release != thisRelease() { // which may have other words for the same decision
		text = recorded.Text
	}
	if r.matched++; fmt.Sprint(Decision{again.Kind, again.ID, text, again.Change}) != fmt.Sprint(recorded) { // which takes nil for empty, as gob does
		r.Difference = fmt.Sprintf("the daemon said %q, and the replay says %q or has other edits", recorded.Text, again.Text)
	}
}
