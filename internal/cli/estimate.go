package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/estimation"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

const leastSample, mostSample fabric.Seconds = 0.005, 3600

type estimateOutput struct {
	Jobs    []jobEstimateOutput    `json:"jobs"`
	Demands []demandEstimateOutput `json:"demands"`
	// PeakUtilization is null for jobs.
	PeakUtilization *peakEstimateOutput `json:"mlu"`
}

// An estimator is the command, and what it has seen so far.
type estimator struct {
	*console
	source, outputPath, csvPath string
	duration, sample            fabric.Seconds
	seed                        uint64

	last    recording.Sight
	jobs    estimation.Watcher
	demands demandWatcher
}

func estimateCommand(c *console) *cobra.Command {
	e := &estimator{console: c}
	command := &cobra.Command{
		Use:   "estimate RECORDING|CONFIG",
		Short: "Tell from port counters what the jobs really do, or what a WAN's demands are",
		Long: "Estimate each job's period, volume and compute time, beside what the job list says. With no jobs, estimate the\n" +
			"demands from link loads. Given a daemon's configuration, it watches the switches first, and writes nothing to them.",
		Example: "  autopilot estimate night.rec -o estimated.yaml --csv times.csv\n" +
			"  autopilot estimate daemon.yaml --duration 2min --sample-interval 100ms",
		Args: oneFile("recording or configuration"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			e.source = args[0]
			return e.run(ctx)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&e.outputPath, "output", "o", "", "write a scenario with the estimated jobs or demands to this `file`, as JSON if it ends in .json")
	flags.StringVar(&e.csvPath, "csv", "", "write the jobs' periods to this `file`, for calibrate --measured")
	flags.Var(secondsFlag(&e.duration), "duration", "how long to watch a configuration's switches, unless it is interrupted (default: 240 samples)")
	flags.Var(secondsFlag(&e.sample), "sample-interval", "in place of the configuration's")
	flags.Uint64Var(&e.seed, "seed", 1, "the seed of the other matrices that bound each demand")
	return command
}

func (e *estimator) run(ctx context.Context) error {
	place := input.Place{File: e.source}
	if err := checkOutputs([]string{e.source}, e.outputPath, e.csvPath); err != nil {
		return err
	}
	file, err := os.Open(e.source)
	if err != nil {
		return place.Errorf("cannot read this file (%v); check the path", errors.Unwrap(err))
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(len(recording.Signature)); string(start) != recording.Signature {
		recorded, err := e.record(ctx)
		if err != nil {
			return err
		}
		defer recorded.Close()
		buffered.Reset(recorded)
		ctx = context.WithoutCancel(ctx) // an interruption only ends the watching
	} else if e.duration+e.sample > 0 {
		return place.Errorf("this is a recording, and --duration and --sample-interval are for watching; leave them out, or give a configuration")
	}
	cutShort, err := recording.Samples(buffered, func(sight recording.Sight) error {
		e.last = sight
		e.jobs.Add(sight.Snapshot, sight.Settings)
		e.demands.add(sight)
		return ctx.Err()
	})
	if err != nil {
		return cmp.Or(ctx.Err(), place.Wrap(err))
	}
	if cutShort {
		e.warn("the recording has no proper end, and is read as far as it goes")
	}
	if len(e.last.Jobs.Value) > 0 {
		return e.showJobs()
	}
	return e.showDemands()
}

// record watches the switches, and gives a recording that has no name.
func (e *estimator) record(ctx context.Context) (*os.File, error) {
	const usualSamples = 240
	text, err := input.Read(e.source, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, err
	}
	settings, err := config.Parse(e.source, text)
	switch {
	case err != nil:
		return nil, err
	case e.sample == 0:
	case e.sample < leastSample || e.sample > mostSample:
		return nil, input.Flag("--sample-interval").Errorf("it is %v; give %v to 1h", e.sample, leastSample)
	case settings.Collectors != nil || settings.GnmicSubject != "":
		return nil, input.Flag("--sample-interval").Errorf("other collectors take the samples; set the interval there, or remove `collectors` or `gnmic`")
	default:
		settings.Sample = e.sample.Duration()
		settings.Interval = max(settings.Interval, settings.Sample)
	}
	// No policy needs to run, and a daemon that watches the same switches is not to hear their samples twice.
	if settings.Modes, settings.Standby = nil, nil; settings.Collectors == nil && settings.GnmicSubject == "" {
		settings.BusURL, settings.BusTLS, settings.BusLogin = yamlfile.At[string]{}, nil, fabric.Login{}
	}
	written, err := os.CreateTemp("", "autopilot-estimate")
	if err != nil {
		return nil, err
	}
	defer os.Remove(written.Name())
	defer written.Close()
	duration := cmp.Or(e.duration.Duration(), usualSamples*settings.Sample)
	e.warn("watching for %v, with a sample every %v; an interruption estimates from what there is", duration.Round(time.Millisecond), settings.Sample)
	heard, err := recordDaemon(ctx, daemon.Options{Config: settings, Seed: e.seed, Record: written, Log: e.logger(slog.LevelError, false)}, duration)
	if err == nil && !heard {
		err = errors.New("no switch sent anything; `autopilot doctor` says why")
	}
	if err != nil {
		return nil, err
	}
	return os.Open(written.Name())
}

// save writes the fabric as it was last seen, with a workload.
func (e *estimator) save(jobs scenario.JobList, demands fabric.Demands) error {
	text, err := scenario.Present{Topology: e.last.Topology, Capacity: e.last.Capacities(), Settings: e.last.Settings, Jobs: jobs, Demands: demands}.MarshalJSON()
	if err != nil {
		return err
	}
	s, err := scenario.Parse(e.outputPath, text)
	if err != nil {
		return err
	}
	return writeScenario(s, e.outputPath)
}
