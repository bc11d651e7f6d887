package cli

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/campaign"
	"github.com/autopilot/autopilot/internal/config"
	webconsole "github.com/autopilot/autopilot/internal/console"
	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/parallel"
	"github.com/autopilot/autopilot/internal/web"
)

const (
	defaultState  = "autopilot-state"
	defaultListen = "127.0.0.1:9480"
)

func runCommand(c *console) *cobra.Command {
	var options daemon.Options
	var listen, record string
	var campaigns []string
	logFormat := "text"
	command := &cobra.Command{
		Use:   "run CONFIG",
		Short: "Run the daemon beside a fabric",
		Long: "Run the daemon beside a fabric, until it is stopped.\n\n" +
			"Without --apply it writes nothing: it only says what it would do and what that would gain.\n" +
			"SIGHUP or `autopilot reload` has it read the configuration again. With --json it prints its last status when it stops.",
		Example: "  autopilot run daemon.yaml --state state --apply",
		Args:    oneFile("configuration"),
		RunE: c.action(func(ctx context.Context, args []string) (err error) {
			if options.Config, err = config.Load(args[0]); err != nil {
				return err
			}
			if options.Campaigns, err = loadCampaigns(campaigns); err != nil {
				return err
			}
			if options.Record, err = createOutput(record); err != nil {
				return err
			}
			defer discardIfEmpty(record)
			options.Log = c.logger(slog.LevelInfo, logFormat == "json")
			return runDaemon(ctx, c, options, args[0], listen)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.Apply, "apply", false, "write changes to the switches")
	flags.StringVar(&options.State, "state", defaultState, "the `folder` for the journal and the API token")
	flags.StringVar(&listen, "listen", defaultListen, "the `address` of the console, the metrics and the API")
	flags.StringVar(&record, "record", "", "keep all that goes into the decisions in this new `file`, for replay")
	flags.StringArrayVar(&campaigns, "campaign", nil, "show a campaign in the console, given as `FILE=FOLDER` with its --state; may be repeated")
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the policies' searches and training")
	flags.Var(choiceFlag(&logFormat, "text", "json"), "log-format", "the form of the log on standard error")
	return command
}

func loadCampaigns(pairs []string) (campaigns []webconsole.Campaign, _ error) {
	for _, pair := range pairs {
		path, folder, _ := strings.Cut(pair, "=")
		if path == "" || folder == "" {
			return nil, input.Flag("--campaign").Errorf("%q lacks the file or the folder; write it like ecn.yaml=ecn-state", pair)
		}
		loaded, err := campaign.Load(path)
		if err != nil {
			return nil, err
		}
		campaigns = append(campaigns, webconsole.Campaign{Campaign: loaded, Folder: folder})
	}
	return campaigns, nil
}

func runDaemon(ctx context.Context, c *console, options daemon.Options, path, listen string) error {
	server, err := web.Listen(listen)
	if err != nil {
		return err
	}
	defer server.Close()
	if os.Getenv("GOGC") == "" {
		const gcPercent = 50 // the heap is mostly series that live as long as the daemon, so the usual doubling would be wasted
		defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	}
	defer parallel.LeaveRoom()()
	options.URL = server.URL()
	service := daemon.NewService(options, func() (*config.Config, error) { return config.Load(path) })
	c.onHangup.Store(new(func() { _ = service.Reload() })) // it logs a refusal
	status, err := service.Run(ctx, server)
	if err != nil {
		return err
	}
	options.Log.Info("stopped; the switches keep their settings")
	if c.asJSON {
		return printJSON(c, status)
	}
	return nil
}
