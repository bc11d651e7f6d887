package actuator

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
	// Version 1: one JSON object per line, each with the whole undo that is owed.
	journalVersion = 1
	journalName    = "journal.jsonl"
	// A journal of this size is set aside under another name, so that starting stays quick.
	maxJournalBytes = 64 << 20
)

// An Entry is one step in the life of a change.
type Entry struct {
	ID     uint64 // the same for all the steps of one change
	Time   time.Time
	Step   string
	Policy string
	Reason string
	Change fabric.Change // what is about to be written, if anything
	Owed   fabric.Change // what a restart must write if this entry is the last
}

type storedEntry struct {
	Version int          `json:"version"`
	ID      uint64       `json:"id"`
	Time    time.Time    `json:"time"`
	Step    string       `json:"step"`
	Policy  string       `json:"policy,omitempty"`
	Reason  string       `json:"reason,omitempty"`
	Change  []named.Edit `json:"change,omitempty"`
	Owed    []named.Edit `json:"owed,omitempty"`
}

// A Journal is the durable record of all writes. It is not safe for concurrent use.
type Journal struct {
	topology  *fabric.Topology
	path      string
	sizeBytes int64 // of its whole entries
}

// OpenJournal opens the journal in a folder that the caller has to itself. It also
// returns the highest ID so far and the undo that is still owed. A last line
// that a crash left unfinished is dropped, since nothing was written on its word.
func OpenJournal(folder string, topology *fabric.Topology) (journal *Journal, lastID uint64, owed fabric.Change, err error) {
	journal = &Journal{topology: topology, path: filepath.Join(folder, journalName)}
	text, err := os.ReadFile(journal.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, owed, err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	journal.sizeBytes = int64(len(text))
	var last storedEntry
	place := input.Place{File: journal.path}
	for line := range bytes.Lines(text) {
		place.Line++
		last = storedEntry{}
		if err := json.Unmarshal(line, &last); err != nil {
			return nil, 0, owed, place.Errorf("the journal is damaged (%v); restore it from a backup, or move it away to start from what the switches hold", err)
		}
		if last.Version != journalVersion {
			return nil, 0, owed, place.Errorf("the journal has version %d and this autopilot reads %d; upgrade autopilot", last.Version, journalVersion)
		}
		lastID = max(lastID, last.ID)
	}
	if owed, err = named.Change(topology, last.Owed); err != nil {
		return nil, 0, owed, place.Errorf("an undo is owed, but %w; run once with the earlier configuration, or move the journal away", err)
	}
	return journal, lastID, owed, nil
}

// Append returns once the entry is on disk.
func (j *Journal) Append(e Entry) error {
	line, err := json.Marshal(storedEntry{
		journalVersion, e.ID, e.Time.UTC(), e.Step, e.Policy, e.Reason, named.Edits(j.topology, e.Change), named.Edits(j.topology, e.Owed),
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
	if j.sizeBytes > maxJournalBytes {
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
