package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/journal"
)

func historyCommand(c *console) *cobra.Command {
	var state string
	last := 40
	command := &cobra.Command{
		Use:     "history [CHANGE]",
		Short:   "List what was written, undone and held, and why",
		Long:    "List the journal's latest steps, or one change's with its edits. It reads the state folder, so the daemon need not run.",
		GroupID: "control",
		Example: "  autopilot history --state state\n  autopilot history 12 --state state",
		Args:    cobra.MaximumNArgs(1),
		RunE: c.action(func(_ context.Context, args []string) error {
			if info, err := os.Stat(state); err != nil || !info.IsDir() {
				return input.Place{File: state}.Errorf("there is no such folder; give the daemon's as --state")
			}
			records, err := journal.Read(state)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				records = slices.DeleteFunc(records, func(r journal.Record) bool { return r.ID == 0 || strconv.FormatUint(r.ID, 10) != args[0] })
				if len(records) == 0 {
					return input.Place{File: state}.Errorf("the journal has no change %.40q; run `autopilot history` to see their numbers", args[0])
				}
			}
			return c.showHistory(records[max(len(records)-last, 0):], len(args) > 0)
		}),
	}
	command.Flags().StringVar(&state, "state", defaultState, "the daemon's `folder`")
	command.Flags().Var(countFlag(&last, 1_000_000), "last", "how many steps to show (default 40)")
	return command
}

func (c *console) showHistory(records []journal.Record, withEdits bool) error {
	if c.asJSON {
		return printJSON(c, map[string][]journal.Record{"steps": append([]journal.Record{}, records...)})
	}
	if len(records) == 0 {
		c.say("Nothing has been written.\n")
		return nil
	}
	rows := [][]string{{"TIME (UTC)", "CHANGE", "STEP", "POLICY", "WHAT AND WHY"}}
	for _, r := range records {
		id := "-"
		if r.ID > 0 {
			id = strconv.FormatUint(r.ID, 10)
		}
		rows = append(rows, []string{r.Time.Format(time.DateTime), id, strings.ReplaceAll(r.Step, "_", " "), cmp.Or(r.Policy, "-"), r.Reason})
	}
	if c.table(rows); withEdits && len(records[0].Change) > 0 {
		c.say("\n")
		c.table(diffTable(records[0].Change))
	}
	return nil
}
