package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/survey"
)

const maxRawBytes = 4 << 30

func recordCommand(c *console) *cobra.Command {
	var out string
	var raw bool
	duration, seed := fabric.Seconds(60), uint64(1)
	command := &cobra.Command{
		Use:   "record CONFIG -o FILE",
		Short: "Record a fabric's telemetry and the decisions of a daemon in shadow mode",
		Long: "Run a daemon in shadow mode for a while, and keep all that goes into its decisions, for replay.\n" +
			"`autopilot run --record FILE` does the same for a daemon that writes.",
		Example: "  autopilot record daemon.yaml --duration 8h -o night.rec\n  autopilot record devices.yaml --raw -o capture.jsonl",
		Args:    oneFile("configuration"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			settings, text, err := loadDevices(args[0])
			if err == nil && !raw {
				settings, err = config.Parse(args[0], text)
			}
			if err != nil {
				return err
			}
			file, err := createOutput(out)
			if file == nil {
				return cmp.Or(err, input.Flag("--output").Errorf("there is nowhere to record to; give -o FILE"))
			}
			defer discardIfEmpty(out)
			var heard bool
			if raw {
				heard, err = recordRaw(ctx, settings, file, duration.Duration())
			} else {
				heard, err = recordDaemon(ctx, daemon.Options{Config: settings, Seed: seed, Record: file, Log: c.logger(slog.LevelInfo, false)}, duration.Duration())
			}
			switch {
			case err != nil:
				return err
			case !heard:
				return errors.New("no switch sent anything; `autopilot doctor` says why")
			case c.asJSON:
				return printJSON(c, map[string][]string{"written": {out}})
			}
			c.say("Recorded. To see it: autopilot replay %s\n", out)
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&out, "output", "o", "", "the new `file`")
	flags.Var(secondsFlag(&duration), "duration", "how long to record, unless it is interrupted (default 1min)")
	flags.BoolVar(&raw, "raw", false, "keep the switches' own messages instead, as lines of protojson; this needs no topology")
	flags.Uint64Var(&seed, "seed", seed, "the seed of the policies' searches and training")
	return command
}

func recordDaemon(ctx context.Context, options daemon.Options, duration time.Duration) (heard bool, err error) {
	if options.State, err = os.MkdirTemp("", "autopilot-record"); err != nil {
		return false, err
	}
	defer os.RemoveAll(options.State)
	options.Config.History, options.Config.SFlow = nil, nil // those are the real daemon's
	d, err := daemon.Open(ctx, options)
	if err != nil {
		return false, err
	}
	defer d.Close()
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	d.Run(ctx)
	return d.Readings() > 0, nil
}

// recordRaw names each message's device in its prefix's target.
func recordRaw(ctx context.Context, c *config.Config, file *os.File, duration time.Duration) (heard bool, err error) {
	ctx, full := context.WithCancel(ctx)
	defer full()
	var mutex sync.Mutex
	writer, written := bufio.NewWriter(file), 0
	_, err = survey.Take(ctx, c.Topology, c.Devices, survey.Options{Sample: c.Sample, Duration: duration, Raw: func(device string, message []byte) {
		var response gnmi.SubscribeResponse
		if proto.Unmarshal(message, &response) != nil || response.GetUpdate() == nil {
			return
		}
		notification := response.GetUpdate()
		notification.Prefix = cmp.Or(notification.GetPrefix(), &gnmi.Path{})
		notification.Prefix.Target = device
		line, _ := protojson.Marshal(&response) // it has just been decoded
		mutex.Lock()
		defer mutex.Unlock()
		if _, err := writer.Write(append(line, '\n')); err != nil || written > maxRawBytes {
			full()
		}
		written += len(line)
	}})
	return written > 0, errors.Join(err, writer.Flush(), file.Close())
}
