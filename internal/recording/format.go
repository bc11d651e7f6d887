// Package recording keeps all that went into a daemon's decisions, so that they can be made again.
//
// A file is the line "autopilot recording 1" and then, compressed by gzip, a gob stream of a Header and frames.
// Gob finds fields by name and stores constants by number. So the fields of every type that these two reach, and the numbers
// of its constants, are a part of the format: testdata/v1.txt lists them, and a test fails if one goes or changes.
package recording

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/autopilot/autopilot/actuator"
	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/journal"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/policyspec"
)

// Signature begins every recording. Its version follows.
const Signature = "autopilot recording "

const (
	firstLine = Signature + "1\n"
	// maxFileBytes ends a recording that was left running.
	maxFileBytes = 4 << 30
)

// A Header is how the daemon was set up.
type Header struct {
	Started    time.Time
	Release    string // of the autopilot that recorded; another may decide otherwise
	Loop       loop.Config
	Devices    []fabric.NodeID
	Sample     time.Duration
	HasJobs    bool // whether there is a source of them
	ChangeCost float64
	Seed       uint64
	Tuning     map[string]policyspec.Settings
}

// The kinds of frame. Their names are stored.
const (
	heard, listed, relisted, snapped, reported                       = "heard", "listed", "relisted", "snapped", "reported"
	observed, ticked, planned, persisted, applied, wasRead           = "observed", "ticked", "planned", "persisted", "applied", "read"
	elected, deposed, stopping, modelled                             = "elected", "deposed", "stopping", "modelled"
	pause, resume, release, approval, rollback, drain, undrain, turn = "pause", "resume", "release", "approval", "rollback", "drain", "undrain", "set"
	reject                                                           = "reject"
)

// A frame is one input of the assembler or the loop, or one report. It has only the fields of its kind.
type frame struct {
	Kind string
	At   time.Duration // since the start

	Batch    []byte
	Jobs     []fabric.Job
	Entry    *journal.Entry
	State    *actuator.State // without its error
	Error    string
	Approval *loop.Approval
	Rollback *loop.Rollback
	Reject   *loop.Reject
	Drain    *loop.Drain
	Values   map[fabric.Knob]uint64
	Decision *Decision
	Models   map[string][]byte // their files, by kind
}

// A Decision is what is compared of a report.
type Decision struct {
	Kind   loop.Kind
	ID     uint64
	Text   string
	Change fabric.Change
}

// plain are the events that have no content.
var plain = map[string]loop.Event{deposed: loop.Deposed{}, stopping: loop.Stopping{}, pause: loop.Pause{}, resume: loop.Resume{}, release: loop.Release{}}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func stateFrame(kind string, state actuator.State) frame {
	text := textOf(state.Err)
	state.Err = nil
	return frame{Kind: kind, State: &state, Error: text}
}

// frameOf leaves out snapshots and decisions, which a replay makes anew.
func frameOf(event loop.Event) frame {
	switch e := event.(type) {
	case loop.Observed:
		return frame{Kind: map[bool]string{false: observed, true: ticked}[e.Tick]}
	case loop.Planned:
		return frame{Kind: planned}
	case loop.Persisted:
		return frame{Kind: persisted, Entry: &journal.Entry{ID: e.Entry.ID, Step: e.Entry.Step}, Error: textOf(e.Err)}
	case loop.Applied:
		return stateFrame(applied, e.State)
	case loop.WasRead:
		return stateFrame(wasRead, e.State)
	case loop.Elected:
		return frame{Kind: elected, Entry: &e.Last}
	case loop.Approval:
		return frame{Kind: approval, Approval: &e}
	case loop.Rollback:
		return frame{Kind: rollback, Rollback: &e}
	case loop.Reject:
		return frame{Kind: reject, Reject: &e}
	case loop.Drain:
		return frame{Kind: drain, Drain: &e}
	case loop.Undrain:
		return frame{Kind: undrain, Drain: &loop.Drain{Element: e.Element}}
	case loop.Set:
		return frame{Kind: turn, Values: e.Values}
	}
	for kind, same := range plain {
		if event == same {
			return frame{Kind: kind}
		}
	}
	panic(fmt.Sprintf("%T has no frame", event))
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// event is the inverse of frameOf, but for what is made anew. It is nil for a kind that is no event.
func (f *frame) event() loop.Event {
	state := orZero(f.State)
	if f.Error != "" {
		state.Err = errors.New(f.Error)
	}
	switch f.Kind {
	case persisted:
		return loop.Persisted{Entry: orZero(f.Entry), Err: state.Err}
	case applied:
		return loop.Applied{State: state}
	case wasRead:
		return loop.WasRead{State: state}
	case elected:
		return loop.Elected{Last: orZero(f.Entry)}
	case approval:
		return orZero(f.Approval)
	case reject:
		return orZero(f.Reject)
	case rollback:
		return orZero(f.Rollback)
	case drain:
		return orZero(f.Drain)
	case undrain:
		return loop.Undrain{Element: orZero(f.Drain).Element}
	case turn:
		return loop.Set{Values: f.Values}
	}
	return plain[f.Kind]
}

// thisRelease is what Go took from the module's tag or commit.
func thisRelease() string {
	if info, known := debug.ReadBuildInfo(); known {
		return info.Main.Version
	}
	return ""
}

// rebuilt gives a decoded topology its indices, and checks it on the way.
func rebuilt(stored *fabric.Topology) (t *fabric.Topology, err error) {
	t = &fabric.Topology{Balancing: stored.Balancing}
	nodes, links := len(stored.Nodes), len(stored.Links)
	if len(stored.CircuitSwitches) > 0 { // which come last, and bring their own cables
		nodes, links = int(stored.CircuitSwitches[0].Node), int(stored.CircuitSwitches[0].Ports[0].Links[0])
	}
	for id := 0; id < nodes && err == nil; id = len(t.Nodes) {
		if node := stored.Nodes[id]; node.IsSwitch() {
			_, err = t.AddSwitch(node.Name)
		} else if _, err = t.AddHost(stored.Hosts[node.Host].Name, stored.Hosts[node.Host].GPUs, len(stored.Hosts[node.Host].NICs)); err == nil {
			t.Hosts[len(t.Hosts)-1].GPURate = stored.Hosts[node.Host].GPURate
		}
	}
	for id := 0; id < links && err == nil; id += 2 {
		_, err = t.Connect(stored.Links[id], stored.Links[id+1])
	}
	for _, s := range stored.CircuitSwitches {
		for i := range s.Ports {
			s.Ports[i].Links = nil
		}
		err = cmp.Or(err, t.AddCircuitSwitch(stored.Nodes[s.Node].Name, *s))
	}
	for id := range t.Nodes {
		t.Nodes[id].Prefix, t.Nodes[id].Aggregator = stored.Nodes[id].Prefix, stored.Nodes[id].Aggregator
	}
	return t, err
}
