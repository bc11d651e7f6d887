package cli

import "github.com/spf13/cobra"

func teCommand(c *console) *cobra.Command {
	command := &cobra.Command{
		Use:     "te",
		Short:   "Traffic engineering: route demand matrices for the least peak utilisation",
		Example: "  autopilot te solve --topology examples/wan-links.csv --demands examples/wan-demands.csv",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(teBacktestCommand(c), teSolveCommand(c))
	return command
}
