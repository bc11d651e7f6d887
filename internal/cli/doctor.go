package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/autopilot/autopilot/fabric"
	"github.com/autopilot/autopilot/internal/config"
	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/input"
	"github.com/autopilot/autopilot/internal/survey"
)

// A survey samples at least this often, and by default lasts for surveySamples of that, or minSurvey.
const (
	surveySample  = 2 * time.Second
	surveySamples = 4
	minSurvey     = 3 * time.Second
)

var knobGroups = strings.NewReplacer(
	"ecn_max_bytes ecn_min_bytes ecn_percent", "ecn", "additive_step_mbps alpha_memory decrease_interval_us hyper_step_mbps increase_interval_us", "dcqcn")

// loadDevices reads a configuration that need not have a topology.
func loadDevices(path string) (*config.Config, []byte, error) {
	text, err := input.Read(path, input.Place{}, input.MaxDocumentBytes)
	if err != nil {
		return nil, nil, err
	}
	c, err := config.ParseDevices(path, text)
	return c, text, err
}

func takeSurvey(ctx context.Context, c *config.Config, duration fabric.Seconds) (*survey.Survey, error) {
	sample := min(c.Sample, surveySample)
	return survey.Take(ctx, c.Topology, c.Devices, survey.Options{Sample: sample, Duration: cmp.Or(duration.Duration(), max(surveySamples*sample, minSurvey))})
}

func doctorCommand(c *console) *cobra.Command {
	var duration fabric.Seconds
	command := &cobra.Command{
		Use:   "doctor CONFIG",
		Short: "Say what each switch and NIC offers, what it lacks and which policies can work",
		Long: "Listen to each device for a few seconds, and read its settings. Nothing is written.\n" +
			"The configuration needs only `version` and `devices`. The status is 1 if a device cannot be watched.",
		Example: "  autopilot doctor daemon.yaml",
		Args:    oneFile("configuration"),
		RunE: c.action(func(ctx context.Context, args []string) error {
			settings, _, err := loadDevices(args[0])
			if err != nil {
				return err
			}
			taken, err := takeSurvey(ctx, settings, duration)
			if err != nil {
				return err
			}
			return c.showFindings(taken.Diagnose(ctx, settings.CircuitSwitches, settings.Scheduler != nil))
		}),
	}
	command.Flags().Var(secondsFlag(&duration), "duration", "how long to listen (default 3s to 8s)")
	return command
}

func (c *console) showFindings(findings []survey.Finding) error {
	var unwell []string
	for _, f := range findings {
		if f.Problem != "" {
			unwell = append(unwell, f.Name)
		}
	}
	if !c.asJSON {
		c.tabulateFindings(findings)
	} else if err := printJSON(c, map[string][]survey.Finding{"devices": findings}); err != nil {
		return err
	}
	if unwell != nil {
		return fmt.Errorf("%s cannot be watched", english.List(unwell, 8))
	}
	return nil
}

func tallyText(counts map[string]uint64) string {
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", cause, counts[cause]))
	}
	return strings.Join(parts, ", ")
}

// tabulateFindings says each remark once, with all the devices that it is true of.
func (c *console) tabulateFindings(findings []survey.Finding) {
	rows := [][]string{{"DEVICE", "CONNECTS", "PROFILE", "PORTS", "NEIGHBOURS", "OLDEST COUNTER", "WRITABLE", "POLICIES"}}
	var remarks []string
	about := map[string][]string{}
	for _, f := range findings {
		remark := func(lead, text string) {
			if text != "" && about[lead+text] == nil {
				remarks = append(remarks, lead+text)
			}
			about[lead+text] = append(about[lead+text], f.Name)
		}
		if remark("PROBLEM: ", f.Problem); !f.Connects {
			rows = append(rows, []string{f.Name, "no", "-", "-", "-", "-", "-", "-"})
			continue
		}
		remark("offers ", strings.Join(slices.Sorted(maps.Keys(f.Offers)), ", "))
		remark("lacks ", strings.Join(f.Missing, ", "))
		for _, path := range slices.Sorted(maps.Keys(f.Refused)) {
			remark("refuses "+path+": ", f.Refused[path])
		}
		remark("rejected or odd: ", tallyText(f.Rejected))
		remark("settings cannot be read: ", strings.TrimPrefix(f.Unreadable, f.Name+": "))
		for _, note := range f.Notes {
			remark("", note)
		}
		var able []string
		for _, name := range slices.Sorted(maps.Keys(f.Policies)) {
			if remark("no "+name+", as ", f.Policies[name]); f.Policies[name] == "" {
				able = append(able, name)
			}
		}
		counters := f.Offers["out_octets"]
		heard := []string{fmt.Sprint(counters.Subjects), fmt.Sprint(f.Offers["neighbour"].Subjects), fmt.Sprintf("%.1fs", max(counters.AgeS, 0))}
		if f.CircuitSwitch {
			heard = []string{"-", "-", "-"}
		}
		rows = append(rows, []string{
			f.Name, "yes", f.Profile, heard[0], heard[1], heard[2],
			cmp.Or(knobGroups.Replace(strings.Join(f.Writable, " ")), "nothing"), cmp.Or(strings.Join(able, " "), "none"),
		})
	}
	c.table(rows)
	var last string
	slices.SortStableFunc(remarks, func(a, b string) int { return slices.Compare(about[a], about[b]) })
	for _, remark := range remarks {
		who := english.List(about[remark], 6)
		if len(about[remark]) == len(findings) && len(findings) > 1 {
			who = "All"
		}
		if who != last {
			c.say("\n%s:\n", who)
		}
		last = who
		c.say("  %s\n", printable(remark))
	}
}
