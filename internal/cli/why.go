package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/diagnosis"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/recording"
)

// A question is why a job is slow.
type question struct {
	client
	job, recording string
	options        diagnosis.Options
	after          fabric.Seconds // the start of the recording
	date           time.Time
}

func whyCommand(c *console) *cobra.Command {
	var q question
	command := &cobra.Command{
		Use:   "why JOB",
		Short: "Say why a job is slow: the causes, what each costs, and the remedies",
		Long: "Ask a running daemon, or a recording, why a job has been slow of late. The causes are ranked by the seconds\n" +
			"that each adds to an iteration. Where the counters cannot tell two apart, it names the measurement that would.",
		Example: "  autopilot why language\n  autopilot why language --paths\n  autopilot why language --recording night.rec --at 3h20m",
		Args: func(command *cobra.Command, args []string) error {
			switch given := command.Flags().Changed; {
			case len(args) != 1 || args[0] == "":
				return errors.New("give the name of one job")
			case q.recording == "" && (given("at") || given("seed") || given("recording")):
				return errors.New("--at and --seed are for a recording; name its file with --recording")
			}
			return nil
		},
		RunE: c.action(func(ctx context.Context, args []string) error {
			q.job = args[0]
			report, err := q.ask(ctx, c)
			if err != nil {
				return err
			} else if c.asJSON {
				return printJSON(c, report)
			}
			c.showWhy(&report)
			return nil
		}),
	}
	flags := command.Flags()
	q.addFlags(flags, "how long to wait for a daemon that has yet to measure enough")
	flags.StringVar(&q.recording, "recording", "", "ask about this `file`, from record or run --record, and not the daemon")
	flags.Var(&checkedFlag{kind: "time", set: q.setMoment}, "at", "when in the recording: after its start (90s), or a date (2026-01-31T03:20:00Z); by default the job's end")
	flags.BoolVar(&q.options.Paths, "paths", false, "also show the path that each of the job's flows is estimated to take")
	flags.Uint64Var(&q.options.Seed, "seed", 1, "the seed of the estimates, for a recording")
	command.MarkFlagsMutuallyExclusive("daemon", "recording")
	return command
}

func (q *question) setMoment(text string) (err error) {
	if q.date, err = time.Parse(time.RFC3339, text); err != nil && secondsFlag(&q.after).Set(text) != nil {
		return errors.New("give a time after the start, such as 90s, or a date, such as 2026-01-31T03:20:00Z")
	}
	return nil
}

func (q *question) ask(ctx context.Context, c *console) (diagnosis.Report, error) {
	if q.recording == "" {
		query := url.Values{"job": {q.job}, "paths": {strconv.FormatBool(q.options.Paths)}}
		report, err := callJSON[diagnosis.Report](ctx, &q.client, "why?"+query.Encode(), nil)
		if err == nil && report.Verdict == "" {
			err = input.Place{File: q.url}.Errorf("its answer is not a daemon's; give the address that `autopilot run` listens on")
		}
		return report, err
	}
	place := input.Place{File: q.recording}
	past, err := q.recall(ctx, c)
	if err != nil || ctx.Err() != nil {
		return diagnosis.Report{}, errors.Join(place.Wrap(err), ctx.Err())
	}
	report, err := diagnosis.Explain(ctx, past, q.job, q.options)
	if ctx.Err() == nil {
		err = place.Wrap(err)
	}
	return report, err
}

// recall reads the recording up to the moment that was asked for, or else gives the last at which the job ran.
func (q *question) recall(ctx context.Context, c *console) (past diagnosis.Past, err error) {
	file, err := os.Open(q.recording)
	if err != nil {
		return past, fmt.Errorf("cannot read this file (%w); check the path", errors.Unwrap(err))
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(len(recording.Signature)); string(start) != recording.Signature {
		return past, errors.New("this is not a recording; make one with `autopilot record`, without --raw")
	}
	var history diagnosis.History
	var last time.Duration
	timed, reached := q.after > 0 || !q.date.IsZero(), false
	outcome, err := recording.Follow(buffered, daemon.NewArbiter, func(since time.Duration, seen loop.Observed, status *loop.Status) bool {
		if reached = q.after > 0 && since > q.after.Duration() || !q.date.IsZero() && seen.Snapshot.Time.After(q.date); reached {
			return false
		}
		history.Observe(seen.Snapshot, seen.Tick, diagnosis.Known(status))
		if last = since; timed || history.Past().Lists(q.job) || !past.Lists(q.job) {
			past = history.Past()
		}
		return ctx.Err() == nil
	})
	if outcome.CutShort {
		c.warn("the recording has no proper end, and is read as far as it goes")
	}
	if err == nil && timed && !reached {
		err = fmt.Errorf("the recording ends %v after its start; give an earlier --at, or none", last.Truncate(time.Millisecond))
	}
	return past, err
}
