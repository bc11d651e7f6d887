package cli

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionOutput struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// version is what Go took from the module's tag or commit.
func version() string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return "unknown"
	}
	return cmp.Or(info.Main.Version, "unknown")
}

func versionCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  autopilot version --json",
		Args: cobra.NoArgs,
		RunE: c.action(func(context.Context, []string) error {
			out := versionOutput{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if c.asJSON {
				return printJSON(c, out)
			}
			c.say("autopilot %s, %s, %s\n", out.Version, out.Go, out.Platform)
			return nil
		}),
	}
}
