package recording

import (
	"errors"
	"fmt"
	"io"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/telemetry/assembly"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
)

// A Sight is the fabric after one round of samples.
type Sight struct {
	*fabric.Snapshot
	Settings fabric.Settings // as the switches were last seen to hold them
}

// Samples shows a recording's fabric once for each sample of its counters, which is more often than its daemon looked.
// It reports whether the file has no proper end.
func Samples(file io.Reader, see func(Sight) error) (cutShort bool, err error) {
	defer func() {
		if cause := recover(); cause != nil { // as in Replay
			err = fmt.Errorf("the recording is damaged (%v); record again", cause)
		}
	}()
	decoder, header, err := open(file)
	if err != nil {
		return false, err
	}
	type port struct{ device, name string }
	var batch reading.Batch
	var settings fabric.Settings
	var jobs []fabric.Job
	assembler, sampled, last := assembly.New(header.Loop.Topology, header.Devices, header.Sample), map[port]bool{}, header.Started
	look := func() error {
		clear(sampled)
		return see(Sight{assembly.ThroughCircuits(assembler.Snapshot(last), settings), settings})
	}
	for {
		var f frame
		if err := decoder.Decode(&f); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.Is(err, io.ErrUnexpectedEOF), look()
		} else if err != nil {
			return false, fmt.Errorf("the recording is damaged (%w); record again", err)
		}
		switch at := header.Started.Add(f.At); {
		case f.Kind == heard && batch.Decode(f.Batch) == nil:
			for _, r := range batch.Readings {
				if r.Metric == profile.OutOctets && sampled[port{batch.Device, r.Subject}] && err == nil {
					err = look() // before it replaces the last
				}
			}
			for _, r := range batch.Readings {
				if r.Metric == profile.OutOctets {
					sampled[port{batch.Device, r.Subject}] = true
				}
			}
			assembler.Add(&batch, at)
			last = at
		case f.Kind == listed:
			jobs = f.Jobs
			fallthrough
		case f.Kind == relisted:
			assembler.SetJobs(jobs, at)
		case (f.Kind == wasRead || f.Kind == applied) && f.State.Known:
			settings = settings.Holding(f.State.Node, f.State.Settings)
		}
		if err != nil {
			return false, err
		}
	}
}
