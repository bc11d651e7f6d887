package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/bus"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/shard"
	"github.com/autopilot/autopilot/internal/telemetry/stream"
)

func collectCommand(c *console) *cobra.Command {
	logFormat := "text"
	command := &cobra.Command{
		Use:   "collect CONFIG",
		Short: "Stream a share of the switches' telemetry to NATS, for a daemon",
		Long: "Stream the switches' telemetry to NATS until stopped. All the processes that are given the same\n" +
			"configuration share its devices, and take over those of one that dies.",
		Example: "  autopilot collect daemon.yaml",
		Args:    oneFile("configuration"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			settings, _, err := loadDevices(args[0])
			if err != nil {
				return err
			}
			if settings.Collectors == nil {
				return input.Place{File: args[0]}.Errorf("the daemon of this configuration collects for itself; add `collectors: {group: NAME}` and `nats`")
			}
			if err := collect(ctx, settings, c.logger(slog.LevelInfo, logFormat == "json")); err != nil || !c.asJSON {
				return err
			}
			return printJSON(c, map[string]int{"devices": len(settings.Devices)})
		}),
	}
	command.Flags().Var(choiceFlag(&logFormat, "text", "json"), "log-format", "the form of the log on standard error")
	return command
}

func collect(ctx context.Context, c *config.Config, log *slog.Logger) error {
	conn, err := bus.Connect(c.BusURL.Value, c.BusTLS, c.BusLogin, log)
	if err != nil {
		return c.BusURL.Place.Errorf("NATS is unreachable (%v); start it, or correct the URL, `tls` or `login`", err)
	}
	defer conn.Close()
	options, devices := shard.Options{Group: c.Collectors.Group, Lease: c.Collectors.Lease, Log: log}, map[string]fabric.Device{}
	for _, device := range c.Devices {
		name := c.Topology.Nodes[device.Node].Name
		options.Targets, devices[name] = append(options.Targets, name), device
	}
	err = shard.Run(ctx, conn, options, func(ctx context.Context, name string) { stream.Publish(ctx, conn, name, devices[name], c.Sample, log) })
	if err != nil && ctx.Err() == nil {
		return c.Collectors.Place.Errorf("NATS cannot keep the collectors' shares (%v); start it with JetStream (nats-server -js), and allow this account streams", err)
	}
	return nil
}
