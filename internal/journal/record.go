package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/named"
)

// Version 1: one JSON object per line, each with all that a restart must know. Its last member is the CRC-32 of the text before it.
const (
	version     = 1
	checksumKey = `,"crc32":`
)

// Holds are what keeps the policies from changing things until a person says otherwise.
type Holds struct {
	Paused  bool     `json:"paused,omitempty"`
	Latched []string `json:"latched,omitempty"` // policies
	Yielded []string `json:"yielded,omitempty"` // switches on which somebody else has changed our settings
}

// A Drain is an element that is to carry nothing, and the turns that make it so.
type Drain struct {
	ID      uint64
	Element string
	Change  fabric.Change
}

// An Entry is one step in the life of a change, or a change of the holds.
type Entry struct {
	ID     uint64 // the same for all the steps of one change
	Time   time.Time
	Step   string
	Policy string
	Reason string
	Change fabric.Change // what is about to be written, if anything

	Owed   fabric.Change // what a restart must write if this entry is the last
	Holds  Holds
	Drains []Drain
	Turned fabric.Change // from the knobs' original values to ours
}

// A Record is an entry as it is stored, with names in place of indices.
type Record struct {
	Version  int           `json:"version"`
	Lineage  int64         `json:"lineage"`        // when the first entry that it descends from was made, in Unix nanoseconds
	Term     uint64        `json:"term,omitempty"` // of the leader that wrote it
	Sequence uint64        `json:"sequence"`
	ID       uint64        `json:"id"`
	LastID   uint64        `json:"last_id"`
	Time     time.Time     `json:"time"`
	Step     string        `json:"step"`
	Policy   string        `json:"policy,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Change   []named.Edit  `json:"change,omitempty"`
	Owed     []named.Edit  `json:"owed,omitempty"`
	Drains   []drainRecord `json:"drains,omitempty"`
	Turned   []named.Edit  `json:"turned,omitempty"`
	Holds
}

type drainRecord struct {
	ID      uint64       `json:"id"`
	Element string       `json:"element"`
	Change  []named.Edit `json:"change"`
}

func recordOf(topology *fabric.Topology, e Entry) Record {
	r := Record{
		Version: version, ID: e.ID, Time: e.Time.UTC(), Step: e.Step, Policy: e.Policy, Reason: e.Reason,
		Change: named.Edits(topology, e.Change), Owed: named.Edits(topology, e.Owed), Turned: named.Edits(topology, e.Turned), Holds: e.Holds,
	}
	for _, drain := range e.Drains {
		r.Drains = append(r.Drains, drainRecord{drain.ID, drain.Element, named.Edits(topology, drain.Change)})
	}
	return r
}

// binds reports whether forgetting the record would lose an undo or a person's word.
func (r *Record) binds() bool {
	moved := slices.ContainsFunc(r.Turned, func(e named.Edit) bool { return e.From != nil && e.To != nil && *e.From != *e.To })
	return len(r.Owed)+len(r.Drains)+len(r.Latched)+len(r.Yielded) > 0 || r.Paused || moved
}

// state gives the part of a record that outlasts its step.
func (r *Record) state(topology *fabric.Topology) (Entry, error) {
	var misfit error
	resolve := func(edits []named.Edit) fabric.Change {
		change, err := named.Change(topology, edits)
		if err != nil {
			misfit = fmt.Errorf("an undo is on record, but %w; run `autopilot release` under the earlier configuration, or move the journal away", err)
		}
		return change
	}
	e := Entry{ID: r.LastID, Holds: r.Holds, Owed: resolve(r.Owed), Turned: resolve(r.Turned)}
	for _, drain := range r.Drains {
		e.Drains = append(e.Drains, Drain{drain.ID, drain.Element, resolve(drain.Change)})
	}
	return e, misfit
}

func sealed(body []byte) []byte {
	return fmt.Appendf(bytes.Clone(body), "%s%d}\n", checksumKey, crc32.ChecksumIEEE(body))
}

func (r *Record) encode() ([]byte, error) {
	text, err := json.Marshal(r)
	return sealed(bytes.TrimSuffix(text, []byte("}"))), err
}

func decode(line []byte) (r Record, err error) {
	if err = json.Unmarshal(line, &r); r.Version > version {
		return r, fmt.Errorf("the journal has version %d and this autopilot reads %d; upgrade autopilot", r.Version, version)
	}
	body := line[:max(bytes.LastIndex(line, []byte(checksumKey)), 0)]
	if err == nil && !bytes.Equal(bytes.TrimSpace(sealed(body)), bytes.TrimSpace(line)) {
		err = errors.New("the line does not match its checksum")
	}
	if err != nil {
		return r, fmt.Errorf("the journal is damaged (%w), so nothing will be written; restore it from a backup, or move it away to start from what the switches hold", err)
	}
	return r, nil
}
