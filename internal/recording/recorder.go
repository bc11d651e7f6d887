package recording

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/models"
)

const (
	maxQueuedBytes = 64 << 20
	frameBytes     = 256 // roughly, apart from a batch
	flushEvery     = 200 * time.Millisecond
)

// A Recorder never keeps its callers waiting. If it cannot keep up it ends the recording, since one with a gap could not be replayed.
type Recorder struct {
	started time.Time
	stop    chan struct{}
	stopped chan error

	mutex       sync.Mutex
	queue       []frame
	queuedBytes int
	overrun     bool
	jobs        []fabric.Job
	hasListed   bool
}

// Start writes to a file, which Close closes.
func Start(file *os.File, header Header, log *slog.Logger) *Recorder {
	header.Release = thisRelease()
	r := &Recorder{started: header.Started, stop: make(chan struct{}), stopped: make(chan error, 1)}
	go func() {
		err := errors.Join(r.write(file, header), file.Close())
		if err != nil {
			err = fmt.Errorf("the recording ended early, and is whole up to there: %w", err)
			log.Warn(err.Error())
		}
		r.stopped <- err
	}()
	return r
}

func (r *Recorder) write(file *os.File, header Header) error {
	_, err := file.WriteString(firstLine)
	packer, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	encoder := gob.NewEncoder(packer)
	err = cmp.Or(err, encoder.Encode(header))
	for last := false; !last && err == nil; {
		select {
		case <-r.stop:
			last = true
		case <-time.After(flushEvery):
		}
		r.mutex.Lock()
		frames, overrun := r.queue, r.overrun
		r.queue, r.queuedBytes = nil, 0
		r.mutex.Unlock()
		for i := range frames {
			err = cmp.Or(err, encoder.Encode(&frames[i]))
		}
		size, _ := file.Seek(0, io.SeekCurrent) // a pipe has no size, and no limit
		if err = cmp.Or(err, packer.Flush()); err == nil && (overrun || size > maxFileBytes) {
			err = fmt.Errorf("the disk did not keep up, or the file reached %d GiB", maxFileBytes>>30)
		}
	}
	return errors.Join(err, packer.Close())
}

// Close writes what is left.
func (r *Recorder) Close() error {
	close(r.stop)
	return <-r.stopped
}

func (r *Recorder) add(f frame, at time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.queuedBytes += frameBytes + len(f.Batch); r.overrun || r.queuedBytes > maxQueuedBytes {
		r.overrun = true
		return
	}
	f.At = at.Sub(r.started)
	r.queue = append(r.queue, f)
}

// Heard implements assembly.Witness.
func (r *Recorder) Heard(batch []byte, at time.Time) {
	r.add(frame{Kind: heard, Batch: bytes.Clone(batch)}, at)
}

// Listed implements assembly.Witness, whose calls come one at a time.
func (r *Recorder) Listed(jobs []fabric.Job, at time.Time) {
	if r.hasListed && len(jobs) == len(r.jobs) && (len(jobs) == 0 || &jobs[0] == &r.jobs[0]) {
		r.add(frame{Kind: relisted}, at)
		return
	}
	r.jobs, r.hasListed = jobs, true
	r.add(frame{Kind: listed, Jobs: jobs}, at)
}

// Snapped implements assembly.Witness.
func (r *Recorder) Snapped(at time.Time) { r.add(frame{Kind: snapped}, at) }

// Modelled records the models, by kind, that the plans from now on are made with.
func (r *Recorder) Modelled(at time.Time, inUse map[string]*models.File) {
	texts := map[string][]byte{}
	for kind, model := range inUse {
		if model != nil {
			texts[kind], _ = model.Encode() // it was decoded
		}
	}
	r.add(frame{Kind: modelled, Models: texts}, at)
}

// Stepped records one step of the loop.
func (r *Recorder) Stepped(at time.Time, event loop.Event, effects []loop.Effect) {
	r.add(frameOf(event), at)
	for _, effect := range effects {
		if report, is := effect.(loop.Report); is {
			r.add(frame{Kind: reported, Decision: &Decision{report.Kind, report.ID, report.Text, report.Change}}, at)
		}
	}
}
