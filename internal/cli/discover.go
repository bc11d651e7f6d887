package cli

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/scenario"
	"github.com/autopilot/autopilot/internal/survey"
	"github.com/autopilot/autopilot/internal/yamlfile"
)

type discovery struct {
	Switches int      `json:"switches"`
	Hosts    int      `json:"hosts"`
	Cables   int      `json:"cables"`
	Notes    []string `json:"notes"`
	// Miscabling is null if there is no intended topology.
	Miscabling []survey.Miscabling `json:"miscabling"`
}

func discoverCommand(c *console) *cobra.Command {
	var duration fabric.Seconds
	var out string
	defaultRate := fabric.BitRate(100e9)
	command := &cobra.Command{
		Use:   "discover CONFIG",
		Short: "Build a topology from LLDP, or find miscabling against the intended one",
		Long: "Ask each switch whom it hears over LLDP. Nothing is written to them.\n\n" +
			"If the configuration has no topology, -o writes it again with the one that was found.\n" +
			"If it has one, every difference is listed and gives status 3, and -o writes what was found as a scenario.",
		Example: "  autopilot discover devices.yaml -o daemon.yaml",
		Args:    oneFile("configuration"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			settings, text, err := loadDevices(args[0])
			if err != nil {
				return err
			}
			if err := checkOutput(out, args); err != nil {
				return err
			}
			settings.Devices = settings.Switches()
			taken, err := takeSurvey(ctx, settings, duration)
			if err != nil {
				return err
			}
			topology, notes := taken.Discover(defaultRate)
			found := discovery{len(topology.Nodes) - len(topology.Hosts), len(topology.Hosts), len(topology.Links) / 2, append([]string{}, notes...), nil}
			if !settings.Uncabled {
				found.Miscabling, text = taken.Miscabling(), []byte("version: 1\n")
			} else if out != "" && filepath.Dir(out) != filepath.Dir(args[0]) {
				found.Notes = append(found.Notes, "relative paths in "+out+" start at its own folder")
			}
			if out != "" && found.Cables > 0 {
				if err := writeWithTopology(out, text, topology); err != nil {
					return err
				}
			}
			return c.showDiscovery(found, taken.Unreached())
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&out, "output", "o", "", "write what was found to this `file`")
	flags.Var(secondsFlag(&duration), "duration", "how long to listen (default 3s to 8s)")
	flags.Var(&checkedFlag{kind: "rate", text: "100Gbps", set: func(text string) error { return defaultRate.UnmarshalText([]byte(text)) }}, "default-rate", "for a port that gives no speed")
	return command
}

// writeWithTopology adds to a document's own text, which keeps its comments.
func writeWithTopology(path string, text []byte, topology *fabric.Topology) error {
	key := map[string]*scenario.TopologySpec{"topology": scenario.DescribeCabling(topology)}
	text = bytes.TrimSpace(text)
	added, err := yamlfile.Encode(key)
	if body, inBraces := bytes.CutSuffix(text, []byte("}")); inBraces && text[0] == '{' {
		added, err = yamlfile.EncodeJSON(key)
		text, added = append(bytes.TrimRight(body, ", \t\r\n"), ','), bytes.TrimPrefix(added, []byte("{"))
	}
	if err != nil {
		return input.Place{File: path}.Wrap(err)
	}
	return writeOutput(path, bytes.Join([][]byte{text, added}, []byte("\n")))
}

func (c *console) showDiscovery(found discovery, unreached []string) error {
	if c.asJSON {
		if err := printJSON(c, found); err != nil {
			return err
		}
	}
	c.say("Found %s, %s and %s.\n", english.Count(found.Switches, "switch"), english.Count(found.Hosts, "host"), english.Count(found.Cables, "cable"))
	for _, note := range found.Notes {
		c.say("  %s\n", printable(note))
	}
	rows := [][]string{{"SWITCH", "PORT", "WHAT", "INTENDED", "FOUND"}}
	for _, m := range found.Miscabling {
		rows = append(rows, []string{m.Device, m.Port, m.Kind, m.Intended, m.Found})
	}
	if len(rows) > 1 && !c.asJSON {
		c.table(rows)
	}
	switch {
	case unreached != nil:
		return fmt.Errorf("%s did not answer, so cables may be missing; `autopilot doctor` says more", english.List(unreached, 8))
	case found.Cables == 0:
		return fmt.Errorf("no switch tells of a neighbour, so nothing was written; turn LLDP on")
	case len(found.Miscabling) > 0:
		return limitError{fmt.Errorf("%s not as intended", english.Count(len(found.Miscabling), "port"))}
	case found.Miscabling != nil:
		c.say("All is cabled as intended.\n")
	}
	return nil
}
