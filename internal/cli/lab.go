package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/lab"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/web"
)

type labOutput struct {
	URL     string      `json:"url"`
	Devices []labDevice `json:"devices"`
}

type labDevice struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

func labCommand(c *console) *cobra.Command {
	options := lab.Options{Speed: 1}
	var listen, configOut string
	var firstPort uint16
	command := &cobra.Command{
		Use:   "lab SCENARIO",
		Short: "Emulate a fabric whose switches speak gNMI",
		Long: "Emulate a scenario's fabric until it is stopped. Each switch is a gNMI target on a loopback port.\n" +
			"GET /truth on the --listen address shows what really happens, and /jobs is the scheduler's list.",
		Example: "  autopilot lab examples/rings.yaml --config-out daemon.yaml",
		Args:    oneFile("scenario"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			s, err := scenario.Load(args[0])
			if err != nil {
				return err
			}
			if err := checkOutput(configOut, s.Files); err != nil {
				return err
			}
			options.FirstPort = int(firstPort)
			return runLab(ctx, c, s, options, listen, configOut)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:9481", "the `address` of /truth and /jobs")
	flags.StringVar(&configOut, "config-out", "", "once the lab serves, write the daemon's configuration for it to this `file`")
	flags.Uint16Var(&firstPort, "first-port", 0, "give the switches consecutive ports from this one, so that a daemon finds them again after a restart")
	flags.Uint64Var(&options.Seed, "seed", 1, "the seed of the switches' hash")
	flags.Var(speedFlag(&options.Speed), "speed", "lab seconds per second")
	return command
}

func runLab(ctx context.Context, c *console, s *scenario.Scenario, options lab.Options, listen, configOut string) error {
	server, err := web.Listen(listen)
	if err != nil {
		return err
	}
	defer server.Close()
	l, err := lab.Start(s, options)
	if err != nil {
		return err
	}
	defer l.Close()
	server.Serve(l.Handler())
	if configOut != "" {
		text, err := l.DaemonConfig(server.URL())
		if err != nil {
			return err
		}
		if err := writeOutput(configOut, text); err != nil {
			return err
		}
	}
	output, rows := labOutput{URL: server.URL()}, [][]string{{"SWITCH", "GNMI"}}
	for _, device := range l.Devices() {
		name := s.Topology.Nodes[device.Node].Name
		output.Devices, rows = append(output.Devices, labDevice{name, device.Address}), append(rows, []string{name, device.Address})
	}
	if c.asJSON {
		if err := printJSON(c, output); err != nil {
			return err
		}
	} else {
		c.table(rows)
		c.say("\nServing %s. The truth is at %s/truth.\n", english.Count(len(output.Devices), "switch"), output.URL)
		if configOut != "" {
			c.say("To steer them: autopilot run %s --apply\n", configOut)
		}
	}
	<-ctx.Done()
	return nil
}
