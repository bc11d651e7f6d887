package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func teCommand(c *console) *cobra.Command {
	command := &cobra.Command{
		Use:     "te",
		Short:   "Traffic engineering: route demand matrices for the least peak utilisation",
		Example: "  autopilot te solve --topology examples/wan-links.csv --demands examples/wan-demands.csv",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return errors.New("give solve or backtest") },
	}
	command.AddCommand(teBacktestCommand(c), teSolveCommand(c))
	return command
}
