package cli

import (
	"flag"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/autopilot/autopilot/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite commands.txt")

// visibleCommands lists a command and all that help shows under it.
func visibleCommands(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		if !child.Hidden {
			all = append(all, visibleCommands(child)...)
		}
	}
	return all
}

// formOf gives a flag's shorthand, the kind of its value and its default.
func formOf(f *pflag.Flag) string {
	form := ""
	if f.Shorthand != "" {
		form = ", -" + f.Shorthand
	}
	kind, _ := pflag.UnquoteUsage(f)
	if kind != "" {
		form += " " + kind
	}
	if kind != "" && f.DefValue != "" && f.DefValue != "[]" {
		form += " = " + f.DefValue
	}
	return form
}

func TestCommandsAndFlagsAreListed(t *testing.T) {
	var lines []string
	for _, command := range visibleCommands(rootCommand(&console{})) {
		lines = append(lines, strings.TrimSuffix(command.UseLine(), " [flags]"))
		flags := command.LocalFlags()
		flags.SortFlags = true
		flags.VisitAll(func(f *pflag.Flag) { lines = append(lines, command.CommandPath()+": --"+f.Name+formOf(f)) })
	}
	if diff := testenv.ListingDiff(t, "commands.txt", lines, *update); diff != "" {
		t.Errorf("the commands differ from commands.txt, from which nothing may go. After an addition, run `go test ./internal/cli -run Listed -update`:\n%s", diff)
	}
}

func TestCommonFlagsAreTheSameEverywhere(t *testing.T) {
	common := map[string]string{
		"output": ", -o file", "html": " file", "csv": " file", "set": " PATH=VALUE", "settings": " file", "force": "",
		"seed": " uint = 1", "state": " folder = autopilot-state", "daemon": " URL = http://127.0.0.1:9480",
		"wait": " time = 20s", "duration": " time", "from": " time = 7d", "to": " time = 0s", "log-format": " text|json = text",
	}
	exceptions := map[string]string{
		"autopilot campaign --seed":       " number",      // the file has the default
		"autopilot campaign --state":      " folder",      // its own, and not a daemon's
		"autopilot models compare --seed": " uint = 1001", // data that no training has seen
	}
	for _, command := range visibleCommands(rootCommand(&console{})) {
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			name := command.CommandPath() + " --" + f.Name
			want, isCommon := common[f.Name]
			if exception, ok := exceptions[name]; ok {
				want = exception
			}
			if isCommon && formOf(f) != want || !isCommon && f.Shorthand != "" {
				t.Errorf("%s is %q, want %q", name, formOf(f), want)
			}
		})
	}
}

func TestEveryCommandHasExamplesThatItAccepts(t *testing.T) {
	for _, command := range visibleCommands(rootCommand(&console{})) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			line, _, _ = strings.Cut(line, " #")
			line, _, _ = strings.Cut(line, " >")
			found, args, err := rootCommand(&console{}).Find(strings.Fields(line)[1:])
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
	}
}
