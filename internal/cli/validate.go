package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
)

type validated struct {
	Path     string    `json:"path"`
	Kind     string    `json:"kind"`
	Problems []problem `json:"problems"`
	Complete bool      `json:"complete"`
}

type problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func validateCommand(c *console) *cobra.Command {
	var kindName string
	command := &cobra.Command{
		Use:   "validate FILE...",
		Short: "List all the problems of scenarios, configurations, campaigns and the other files that you write",
		Long: "Check files as the commands that use them would, without running anything or reaching any device.\n" +
			"A file's keys tell its kind, which is one of " + kindNames(documentKinds) + ".",
		Example: "  autopilot validate examples/rings.yaml examples/daemon.yaml examples/campaigns/ecn.yaml",
		Args:    someFiles("check"),
		RunE: c.action(func(_ context.Context, paths []string) error {
			given := documentKindNamed(documentKinds, kindName)
			if given == nil && kindName != "" {
				return input.Flag("--kind").Errorf("there is no kind %.40q; give one of %s", kindName, kindNames(documentKinds))
			}
			var files []validated
			count := 0
			for _, path := range paths {
				files = append(files, c.validate(path, given))
				count += len(files[len(files)-1].Problems)
			}
			if c.asJSON {
				if err := printJSON(c, map[string][]validated{"files": files}); err != nil {
					return err
				}
			}
			if count > 0 {
				return input.Place{}.Errorf("found %s", english.Count(count, "problem"))
			}
			return nil
		}),
	}
	command.Flags().StringVar(&kindName, "kind", "", "take the files for this `kind`, whatever their keys suggest")
	return command
}

func (c *console) validate(path string, given *documentKind) validated {
	kind, text, err := readDocument(path, given)
	out, problems := validated{Path: path, Kind: kind.name, Problems: []problem{}, Complete: true}, []error{err}
	if err == nil {
		problems, out.Complete = kind.problems(path, text)
	}
	for _, err := range problems {
		own := problem{File: path, Message: err.Error()}
		if fault, isInput := errors.AsType[*input.Error](err); isInput && fault.Place.File != "" {
			own = problem{fault.Place.File, max(fault.Place.Line, 0), fault.Err.Error()}
		}
		out.Problems = append(out.Problems, own)
		c.say("%s\n", printable(fmt.Sprint(input.Place{File: own.File, Line: own.Line}, ": ", own.Message)))
	}
	if len(problems) == 0 {
		c.say("%s: %s\n", printable(path), kind.verdict)
	} else if !out.Complete {
		c.say("%s: there may be more, once these are mended\n", printable(path))
	}
	return out
}

// someFiles accepts one argument or more.
func someFiles(verb string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("give the files to %s", verb)
		}
		return nil
	}
}
