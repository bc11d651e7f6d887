// Package journal is the durable record of every write and of all that a restart must know.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/named"
)

const (
	// Version 1: one JSON object per line, each with the whole undo that is owed and all holds.
	version  = 1
	fileName = "journal.jsonl"
	// A journal of this size is set aside under another name, so that starting stays quick.
	maxBytes = 64 << 20
)

// Holds are what keeps the policies from changing things until a person says otherwise.
type Holds struct {
	Paused  bool     `json:"paused,omitempty"`
	Latched []string `json:"latched,omitempty"` // policies
	Yielded []string `json:"yielded,omitempty"` // switches on which somebody else has changed our entries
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
}

// A Record is an entry as it is stored, with names in place of indices.
type Record struct {
	Version int          `json:"version"`
	ID      uint64       `json:"id"`
	Time    time.Time    `json:"time"`
	Step    string       `json:"step"`
	Policy  string       `json:"policy,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Change  []named.Edit `json:"change,omitempty"`
	Owed    []named.Edit `json:"owed,omitempty"`
	Holds
}

// A Journal is not safe for concurrent use.
type Journal struct {
	topology  *fabric.Topology
	path      string
	sizeBytes int64 // of its whole entries
}

// Read returns the records in a folder, which a daemon may be appending to.
func Read(folder string) ([]Record, error) {
	records, _, err := read(filepath.Join(folder, fileName))
	return records, err
}

// read drops a last line that is unfinished, since nothing was written on its word.
func read(path string) (records []Record, sizeBytes int64, err error) {
	text, err := os.ReadFile(path)
	place := input.Place{File: path}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, place.Errorf("cannot read the journal (%v); run as the daemon's user", errors.Unwrap(err))
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	for line := range bytes.Lines(text) {
		place.Line++
		var record Record
		if err := json.Unmarshal(line, &record); err != nil {
			return nil, 0, place.Errorf("the journal is damaged (%v), so nothing will be written; restore it from a backup, or move it away to start from what the switches hold", err)
		}
		if record.Version != version {
			return nil, 0, place.Errorf("the journal has version %d and this autopilot reads %d; upgrade autopilot", record.Version, version)
		}
		records = append(records, record)
	}
	return records, int64(len(text)), nil
}

// Open opens the journal in a folder that the caller has to itself. It also returns
// where to go on from: the highest ID so far, the undo that is still owed, and the holds.
func Open(folder string, topology *fabric.Topology) (journal *Journal, last Entry, err error) {
	journal = &Journal{topology: topology, path: filepath.Join(folder, fileName)}
	records, sizeBytes, err := read(journal.path)
	if journal.sizeBytes = sizeBytes; err != nil || len(records) == 0 {
		return journal, last, err
	}
	for _, record := range records {
		last.ID, last.Holds = max(last.ID, record.ID), record.Holds
	}
	if last.Owed, err = named.Change(topology, records[len(records)-1].Owed); err != nil {
		place := input.Place{File: journal.path, Line: len(records)}
		return nil, last, place.Errorf("an undo is owed, but %w; run once with the earlier configuration, or move the journal away", err)
	}
	return journal, last, nil
}

// Append returns once the entry is on disk.
func (j *Journal) Append(e Entry) error {
	line, err := json.Marshal(Record{
		version, e.ID, e.Time.UTC(), e.Step, e.Policy, e.Reason, named.Edits(j.topology, e.Change), named.Edits(j.topology, e.Owed), e.Holds,
	})
	if err == nil {
		err = j.write(append(line, '\n'), e.Time)
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

func (j *Journal) write(line []byte, now time.Time) error {
	if j.sizeBytes > maxBytes {
		return j.rotate(line, now)
	}
	if err := writeAt(j.path, line, j.sizeBytes); err != nil {
		return err
	}
	j.sizeBytes += int64(len(line))
	return nil
}

// rotate starts a new file with line. At every moment the journal's name leads to the latest whole entry.
func (j *Journal) rotate(line []byte, now time.Time) error {
	next, archive := j.path+".next", j.path+"."+now.UTC().Format("20060102T150405.000000000")
	if err := writeAt(next, line, 0); err != nil {
		return err
	}
	if err := os.Link(j.path, archive); err != nil {
		return err
	}
	if err := os.Rename(next, j.path); err != nil {
		return err
	}
	j.sizeBytes = int64(len(line))
	return syncFolder(j.path)
}

// writeAt makes line the end of the file, which also drops whatever an earlier failure left there.
func writeAt(path string, line []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = file.Truncate(offset); err == nil {
		_, err = file.WriteAt(line, offset)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil || offset > 0 {
		return err
	}
	return syncFolder(path)
}

// syncFolder makes a file's name durable.
func syncFolder(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
