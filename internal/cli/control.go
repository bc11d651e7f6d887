package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/daemon"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/loop"
	"github.com/autopilot/autopilot/internal/named"
)

// A controller is a command that tells a running daemon what to do.
type controller struct {
	*console
	client
}

func addControlCommands(root *cobra.Command, c *console) {
	root.AddGroup(&cobra.Group{ID: "control", Title: "Commands for a running daemon:"})
	k, planPath, force := &controller{console: c}, "", false
	add := func(use, short, example string, args cobra.PositionalArgs, body func(context.Context, []string) error) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Example: "  autopilot " + example, Args: args, GroupID: "control", RunE: c.action(body)}
		k.addFlags(command.Flags(), "how long to wait for the daemon to be free, and then for the switches")
		command.Flags().StringVar(&k.state, "state", defaultState, "the daemon's `folder`, for its token unless "+tokenVariable+" is set")
		root.AddCommand(command)
		return command
	}
	add("plan", "Show the change that the daemon proposes, with its reason and forecast gain",
		"plan -o plan.json", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return k.plan(ctx, planPath)
		}).Flags().StringVarP(&planPath, "output", "o", "", "save the plan to this `file`, for apply")
	add("apply PLAN", "Approve a saved plan, unless the fabric has changed since",
		"apply plan.json --state state", oneFile("plan"), k.apply)
	add("rollback [CHANGE]", "Undo a change, by default the latest, and latch its policy off",
		"rollback 12 --state state", cobra.MaximumNArgs(1), k.rollback)
	add("drain ELEMENT", "Move all traffic off a switch (spine2) or cables (leaf1--spine2, leaf1:Ethernet9)",
		"drain spine2 --state state", oneElement, func(ctx context.Context, args []string) error {
			return k.drain(ctx, daemon.DrainRequest{Element: args[0], Force: force})
		}).Flags().BoolVar(&force, "force", false, "drain even if that uses up the headroom")
	add("undrain ELEMENT", "Return a drained element to service",
		"undrain spine2 --state state", oneElement, k.undrain)
	add("set ELEMENT KNOB=VALUE...", "Change a port's metric, a switch's ECN thresholds or a NIC's DCQCN, with the checks and the undo of any change",
		"set leaf1 ecn_min_bytes=150kB ecn_max_bytes=1.5MB ecn_percent=10\n  autopilot set leaf1:Ethernet5 metric=20\n  autopilot set h1 increase_interval_us=100",
		cobra.MinimumNArgs(2), k.set)
	add("release", "Pause, and hand every switch back to plain ECMP and its original settings",
		"release --state state", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			return k.undo(ctx, "release", []byte{}, "Every switch that the daemon has read is back to plain ECMP and its original settings. It is paused until `autopilot resume`.")
		})
	add("pause", "Make no new changes; withdrawals and undos go on",
		"pause --state state", cobra.NoArgs, k.tell("pause", "Paused until `autopilot resume`, also across restarts."))
	add("resume", "Lift the pause and all latches, and write again to switches that somebody else changed",
		"resume --state state", cobra.NoArgs, k.tell("resume", "Resumed."))
	add("reload", "Take up the configuration file as it is now, or keep the old one if that is refused",
		"reload --state state", cobra.NoArgs, k.reload)
	root.AddCommand(historyCommand(c))
}

func (k *controller) done(begun daemon.Begun, message string) error {
	if k.asJSON {
		return printJSON(k.console, begun)
	}
	k.say("%s\n", message)
	return nil
}

func (k *controller) tell(route, message string) func(context.Context, []string) error {
	return func(ctx context.Context, _ []string) error {
		begun, err := callJSON[daemon.Begun](ctx, &k.client, route, []byte{})
		if err != nil {
			return err
		}
		return k.done(begun, message)
	}
}

func (k *controller) plan(ctx context.Context, path string) error {
	plan, err := callJSON[daemon.Plan](ctx, &k.client, "plan", nil)
	if err == nil {
		err = checkOutput(path, nil)
	}
	if err == nil && path != "" { // a plan with no edits is saved too, or an older one in its place could be applied by mistake
		text, _ := json.MarshalIndent(plan, "", "  ") // it has just been read from JSON
		err = writeOutput(path, append(text, '\n'))
	}
	switch {
	case err != nil:
		return err
	case k.asJSON:
		return printJSON(k.console, plan)
	case len(plan.Edits) == 0 || plan.Forecast == nil:
		k.say("Nothing to do: %s.\n", plan.Reason)
		return nil
	}
	f := plan.Forecast
	k.say("%s proposes %s: %s.\nForecast %s: %.3g -> %.3g, a gain of %.1f%%.\n\n", plan.Policy, english.Count(len(plan.Edits), "edit"), plan.Reason, f.Objective, f.Before, f.After, 100*f.Gain)
	k.table(diffTable(plan.Edits))
	switch {
	case plan.Mode != loop.Approve:
		k.say("\nThe policy is in %s mode, so this plan cannot be applied by hand.\n", plan.Mode)
	case path != "":
		k.say("\nTo make this change: autopilot apply %s\n", path)
	default:
		k.say("\nTo make this change, save it with -o FILE and give that to `autopilot apply`.\n")
	}
	return nil
}

func diffTable(edits []named.Edit) [][]string {
	describe := func(ways []named.Way) string {
		var parts []string
		for _, way := range ways {
			if parts = append(parts, strings.Join(way.Ports, ">")); len(ways) > 1 {
				parts[len(parts)-1] += fmt.Sprintf(" x%d", way.Weight)
			}
		}
		return cmp.Or(strings.Join(parts, ", "), "ECMP")
	}
	rows := [][]string{{"DEVICE", "KIND", "FOR", "BEFORE", "AFTER"}}
	for _, edit := range edits {
		before, after := describe(edit.Before), describe(edit.After)
		if edit.From != nil && edit.To != nil {
			before, after = strconv.FormatUint(*edit.From, 10), strconv.FormatUint(*edit.To, 10)
		}
		if edit.Job != "" {
			before, after = edit.OldBranch.String(), edit.NewBranch.String()
		}
		rows = append(rows, []string{edit.Switch, edit.Kind, cmp.Or(edit.Destination, edit.Port, edit.Job, "-"), before, after})
	}
	return rows
}

func (k *controller) apply(ctx context.Context, args []string) error {
	text, err := input.Read(args[0], input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return err
	}
	begun, err := callJSON[daemon.Begun](ctx, &k.client, "apply", append([]byte{}, text...))
	if inputErr, isInput := errors.AsType[*input.Error](err); isInput && inputErr.Place.File == "" {
		inputErr.Place.File = args[0]
	}
	if err != nil {
		return err
	}
	return k.awaitChange(ctx, begun)
}

func (k *controller) awaitChange(ctx context.Context, begun daemon.Begun) error {
	var outcome daemon.Report
	ended, err := poll(ctx, k.wait, func() (bool, error) {
		recent, err := callJSON[map[string][]daemon.Report](ctx, &k.client, "reports", nil)
		for _, report := range recent["reports"] { // the earliest, which is the last here, tells of the write
			if report.Change == begun.Change && report.Kind != loop.Rewired {
				outcome = report
			}
		}
		return outcome.Kind != "", err
	})
	switch {
	case err != nil:
		return err
	case !ended:
		return fmt.Errorf("change %d was accepted, but its write has not ended; see `autopilot history`", begun.Change)
	case outcome.Kind != loop.Changed:
		return fmt.Errorf("change %d is being undone: %s", begun.Change, outcome.Text)
	}
	return k.done(begun, fmt.Sprintf("Change %d is written and read back. The daemon undoes it if it measures worse.", begun.Change))
}

func (k *controller) rollback(ctx context.Context, args []string) error {
	body := []byte{}
	if len(args) > 0 {
		id, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil || id == 0 {
			return input.Place{}.Errorf("%.40q is not the number of a change; see `autopilot history`", args[0])
		}
		body = fmt.Appendf(nil, `{"change": %d}`, id)
	}
	return k.undo(ctx, "rollback", body, "The change is undone. If a policy made it, that is latched off until `autopilot resume`.")
}

// undo sends a command that makes an undo owed, and waits until it is paid.
func (k *controller) undo(ctx context.Context, route string, body []byte, message string) error {
	begun, err := callJSON[daemon.Begun](ctx, &k.client, route, body)
	if err != nil {
		return err
	}
	var status daemon.Status
	paid, err := poll(ctx, k.wait, func() (_ bool, err error) {
		status, err = callJSON[daemon.Status](ctx, &k.client, "status", nil)
		return len(status.Owed) == 0, err
	})
	switch {
	case err != nil:
		return err
	case !paid:
		return fmt.Errorf("the undo has not reached %s; the daemon goes on trying, also after a restart", english.List(status.Owed, 8))
	}
	if at := slices.IndexFunc(status.Devices, func(d daemon.DeviceStatus) bool { return !d.Readable }); at >= 0 && route == "release" {
		return fmt.Errorf("%s cannot be read, so it may still hold entries; run this again when it answers", status.Devices[at].Name)
	}
	return k.done(begun, message)
}
