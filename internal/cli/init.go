package cli

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/internal/english"
)

//go:embed starters
var starters embed.FS

// startable are the kinds that have a starter.
var startable = documentKinds[:4]

func oneKindOf(kinds []documentKind) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || documentKindNamed(kinds, args[0]) == nil {
			return errors.New("give one of " + kindNames(kinds))
		}
		return nil
	}
}

func schemaCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use: "schema KIND", Short: "Print the JSON Schema of a kind of file, for editors", Args: oneKindOf(documentKinds),
		Long:    "Print the JSON Schema of a kind of file, for editors. KIND is one of " + kindNames(documentKinds) + ".",
		Example: "  autopilot schema scenario > scenario.schema.json",
		RunE: c.action(func(_ context.Context, args []string) error {
			_, err := c.stdout.Write(documentKindNamed(documentKinds, args[0]).schema())
			return err
		}),
	}
}

func initCommand(c *console) *cobra.Command {
	var output string
	var force bool
	command := &cobra.Command{
		Use: "init scenario|config|campaign|agent", Short: "Write a commented file to start from, and its schema for editors", Args: oneKindOf(startable),
		Example: "  autopilot init scenario\n  autopilot init config -o daemon.yaml",
		RunE: c.action(func(_ context.Context, args []string) error {
			kind := documentKindNamed(startable, args[0])
			return c.initialize(kind, cmp.Or(output, kind.name+".yaml"), force)
		}),
	}
	command.Flags().StringVarP(&output, "output", "o", "", "the `file` to write (default: the kind's name, with .yaml)")
	command.Flags().BoolVar(&force, "force", false, forceUsage)
	return command
}

// initialize leaves alone what else it would write, if that exists: a schema, and the scenario that a campaign measures.
func (c *console) initialize(kind *documentKind, path string, force bool) error {
	if err := checkNewOutputs(force, nil, path); err != nil {
		return err
	}
	var written []string
	write := func(kind *documentKind, path string) error {
		schemaName := kind.name + ".schema.json"
		schemaPath := filepath.Join(filepath.Dir(path), schemaName)
		if _, err := os.Lstat(schemaPath); err != nil || force {
			if err := writeOutput(schemaPath, kind.schema()); err != nil {
				return err
			}
			written = append(written, schemaPath)
		}
		text, err := starters.ReadFile("starters/" + kind.name + ".yaml")
		written = append(written, path)
		return cmp.Or(err, writeOutput(path, append([]byte("# yaml-language-server: $schema="+schemaName+"\n"), text...)))
	}
	measured := filepath.Join(filepath.Dir(path), "scenario.yaml")
	if _, err := os.Lstat(measured); kind.name == "campaign" && err != nil && filepath.Clean(path) != measured {
		if err := write(documentKindNamed(startable, "scenario"), measured); err != nil {
			return err
		}
	}
	if err := write(kind, path); err != nil {
		return err
	}
	if c.asJSON {
		return printJSON(c, map[string][]string{"written": written})
	}
	c.say("Wrote %s.\n", printable(english.List(written, len(written))))
	return nil
}
