// Package cli holds the commands: their flags, their output and their exit status.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/input"
)

// Exit statuses.
const (
	exitDone      = 0
	exitFailed    = 1
	exitBadInput  = 2
	exitOverLimit = 3
)

// A console is where a command writes, and in which form.
type console struct {
	stdout, stderr io.Writer
	asJSON         bool
	started        bool // the command line was accepted
	// onHangup, once it is set, is what SIGHUP does in place of stopping the command.
	onHangup atomic.Pointer[func()]
}

// Main runs a command line and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &console{stdout: stdout, stderr: stderr}
	root := rootCommand(c)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	if !c.started {
		_, _ = fmt.Fprintf(stderr, "autopilot: %s; see `%s --help`\n", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
		return exitBadInput
	}
	_, _ = fmt.Fprintf(stderr, "autopilot: %v\n", err)
	if _, isInput := errors.AsType[*input.Error](err); isInput {
		return exitBadInput
	}
	if _, overLimit := errors.AsType[limitError](err); overLimit {
		return exitOverLimit
	}
	return exitFailed
}

func rootCommand(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "autopilot",
		Short:         "A self-driving control loop for GPU fabrics and WANs",
		Example:       "  autopilot demo",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&c.asJSON, "json", false, "print one JSON object on standard output, and nothing else")
	group := func(title string, commands ...func(*console) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, build := range commands {
			command := build(c)
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("To start:", demoCommand, labCommand, importCommand, exportCommand, initCommand, validateCommand, schemaCommand)
	group("Questions for the twin:", simulateCommand, whatIfCommand, calibrateCommand, estimateCommand, suggestCommand, whyCommand)
	group("Choosing:", teCommand, tuneCommand, interleaveCommand, placeCommand, embedCommand, colocateCommand,
		aggregateCommand, cacheCommand, orderCommand, circuitsCommand, parallelizeCommand)
	group("Searching and learning:", campaignCommand, workerCommand, trainCommand, modelsCommand)
	group("Beside a fabric:", doctorCommand, discoverCommand, runCommand, agentCommand, collectCommand, recordCommand, replayCommand)
	addControlCommands(root, c)
	root.AddCommand(versionCommand(c))
	return root
}

// action wraps a command's body, so that its errors are told apart from those of the command line.
func (c *console) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c.started = true
		ctx, stop := c.heedHangups(command.Context())
		defer stop()
		return body(ctx, args)
	}
}

// oneFile accepts exactly one argument.
func oneFile(kind string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give one %s file, not %d", kind, len(args))
		}
		return nil
	}
}

// say prints for a person. Under --json that goes to standard error.
func (c *console) say(format string, args ...any) {
	out := c.stdout
	if c.asJSON {
		out = c.stderr
	}
	_, _ = fmt.Fprintf(out, format, args...) // there is nowhere to report a closed terminal
}

// remark prints notes that are no part of a command's result.
func (c *console) remark(notes []string) {
	for _, note := range notes {
		_, _ = fmt.Fprintln(c.stderr, printable(note))
	}
}

// table prints rows of cells in columns.
func (c *console) table(rows [][]string) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // a strings.Builder never fails
	c.say("%s", text.String())
}

func printJSON[T any](c *console, value T) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// logger writes structured lines to standard error.
func (c *console) logger(level slog.Level, asJSON bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if asJSON {
		return slog.New(slog.NewJSONHandler(c.stderr, options))
	}
	return slog.New(slog.NewTextHandler(c.stderr, options))
}
