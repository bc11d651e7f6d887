package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/capture"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/profile"
	"github.com/autopilot/autopilot/internal/recording"
	"github.com/autopilot/autopilot/internal/survey"
	"github.com/autopilot/autopilot/internal/telemetry/reading"
	"github.com/autopilot/autopilot/internal/telemetry/translate"
)

// maxShownFaults is how many unreadable messages are described. All are counted.
const maxShownFaults = 5

type replayOutput struct {
	Messages   int                 `json:"messages"`
	Deletes    int                 `json:"deletes"`
	Ports      []survey.Port       `json:"ports"`
	Forwarding []survey.Forwarding `json:"forwarding"`
	Rejected   uint64              `json:"rejected"`
	ByCause    map[string]uint64   `json:"by_cause"`
	// Decisions is null unless the capture is a recording of ours. Difference is empty if they are all as recorded.
	Decisions  []daemon.Report `json:"decisions"`
	Difference string          `json:"difference,omitempty"`

	digest survey.Digest
}

func replayCommand(c *console) *cobra.Command {
	var vendor string
	command := &cobra.Command{
		Use:   "replay CAPTURE",
		Short: "Read captured telemetry, or make a recording's decisions again",
		Long: "Read a capture as the collector would: protojson, prototext, gnmic's json or event format, or SONiC's counters.\n" +
			"A recording of autopilot's own also goes through the control loop again, and gives status 1 if a decision differs.",
		Example: "  autopilot replay night.rec\n  autopilot replay capture.jsonl --profile sonic --json",
		Args:    oneFile("capture"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			place := input.Place{File: args[0]}
			file, err := os.Open(args[0])
			if err != nil {
				return place.Errorf("cannot read this file (%v); check the path", errors.Unwrap(err))
			}
			defer file.Close()
			buffered, output := bufio.NewReader(file), &replayOutput{}
			if start, _ := buffered.Peek(len(recording.Signature)); string(start) == recording.Signature {
				err = place.Wrap(output.replayRecording(c, buffered))
			} else {
				err = output.replayCapture(ctx, c, args[0], buffered, vendor)
			}
			if err != nil {
				return err
			}
			return c.showReplay(output)
		}),
	}
	command.Flags().StringVar(&vendor, "profile", "", "read by this `profile` alone, and not by all the built-in ones")
	return command
}

func (o *replayOutput) replayRecording(c *console, file io.Reader) error {
	var tooMuch error
	outcome, err := recording.Replay(file, daemon.NewArbiter, func(batch *reading.Batch) {
		o.Messages++
		if o.digest.Tally.Add(&batch.Tally); tooMuch == nil {
			tooMuch = o.digest.Add(batch.Device, batch.Readings)
		}
	})
	if tooMuch != nil {
		c.warn("the ports are shown only up to where %v", tooMuch)
	}
	if outcome.CutShort {
		c.warn("the recording has no proper end, and is replayed as far as it goes")
	}
	o.Decisions, o.Difference = []daemon.Report{}, outcome.Difference
	for _, r := range outcome.Reports {
		o.Decisions = append(o.Decisions, daemon.Report{Time: r.Time, Kind: r.Kind, Change: r.ID, Policy: r.Policy, Text: r.Text})
	}
	return err
}

func (c *console) warn(format string, args ...any) {
	_, _ = fmt.Fprintf(c.stderr, "autopilot: %s\n", printable(fmt.Sprintf(format, args...)))
}

func (o *replayOutput) replayCapture(ctx context.Context, c *console, path string, file io.Reader, name string) (err error) {
	vendor := profile.Any()
	if name != "" {
		if vendor, err = profile.LoadAt(name, input.Flag("--profile")); err != nil {
			return err
		}
	}
	translators, faults := map[string]*translate.Translator{}, []error{}
	unnamed := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	device := unnamed
	for message, err := range capture.Read(path, file) {
		if errors.Is(err, capture.ErrNotCapture) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		} else if err != nil {
			o.digest.Tally[reading.BadMessage]++
			faults = append(faults, err)[:min(len(faults)+1, maxShownFaults)]
			continue
		}
		if message.Source != "" && !strings.HasSuffix(message.Source, "_DB") { // a target may go missing, and SONiC's are its databases
			device = message.Source
		} else if len(translators) > 1 {
			device = unnamed
		}
		if translators[device] == nil {
			translators[device] = translate.New(vendor, nil, vendor.Telemetry)
		}
		o.Messages++
		if readings := translators[device].Response(message.Response, time.Time{}); len(readings) > 0 || len(translators) > survey.MaxDevices {
			if err := o.digest.Add(device, readings); err != nil {
				return input.Place{File: path}.Wrap(err)
			}
		}
	}
	if o.Messages == 0 && len(faults) > 0 {
		return faults[0]
	}
	for _, fault := range faults {
		c.warn("%v", fault)
	}
	for _, translator := range translators {
		o.Deletes += translator.Deletes
		o.digest.Tally.Add(&translator.Tally)
	}
	return nil
}

func (c *console) showReplay(o *replayOutput) error {
	var tally reading.Tally
	o.Ports, o.Forwarding, tally = o.digest.Summary()
	o.Rejected, o.ByCause = tally.Rejected(), tally.ByName()
	if c.asJSON {
		if err := printJSON(c, o); err != nil {
			return err
		}
	} else {
		c.tabulateReplay(o)
	}
	if o.Difference != "" {
		return fmt.Errorf("the replay parts from the recording: %s", printable(o.Difference))
	}
	return nil
}

func meanRate(rates []*float64) (text string, unknown int) {
	sum := 0.0
	for _, rate := range rates {
		if rate == nil {
			unknown++
		} else {
			sum += *rate
		}
	}
	if unknown == len(rates) {
		return "-", unknown
	}
	return fabric.BitRate(sum / float64(len(rates)-unknown)).String(), unknown
}

func orDash[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

func (c *console) tabulateReplay(o *replayOutput) {
	const maxRows = 40
	rows := [][]string{{"DEVICE", "PORT", "STATUS", "OUT OCTETS", "MEAN OUT", "MEAN IN", "INTERVALS", "UNKNOWN", "OTHER VALUES"}}
	for _, p := range o.Ports[:min(len(o.Ports), maxRows)] {
		out, unknown := meanRate(p.OutBps)
		in, _ := meanRate(p.InBps)
		rows = append(rows, []string{p.Device, p.Port, orDash(p.OperStatus), orDash(p.OutOctets), out, in, fmt.Sprint(len(p.OutBps)), fmt.Sprint(unknown), fmt.Sprint(len(p.Numbers) + len(p.Names))})
	}
	if len(o.Ports) > 0 {
		c.table(rows)
	}
	c.say("%s with %s and %s; %d rejected. --json has every value.\n", english.Count(o.Messages, "message"), english.Count(len(o.Ports), "port"), english.Count(o.Deletes, "delete"), o.Rejected)
	if len(o.ByCause) > 0 {
		c.say("Rejected or odd: %s.\n", tallyText(o.ByCause))
	}
	for _, f := range o.Forwarding {
		c.say("%s tells of %s and %d adjacencies.\n", printable(f.Device), english.Count(len(f.Routes), "route"), len(f.Adjacencies))
	}
	if o.Decisions == nil {
		return
	}
	rows = [][]string{{"TIME (UTC)", "KIND", "WHAT AND WHY"}}
	for _, r := range o.Decisions {
		rows = append(rows, []string{r.Time.UTC().Format(time.TimeOnly), string(r.Kind), r.Text})
	}
	if c.say("\n"); len(rows) > 1 {
		c.table(rows)
	}
	if o.Difference == "" {
		c.say("The replay makes the same %s as the daemon did.\n", english.Count(len(o.Decisions), "report"))
	}
}
