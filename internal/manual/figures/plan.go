package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/autopilot/autopilot/internal/english"
	"github.com/autopilot/autopilot/internal/manual"
)

// usualAllowance is for a command whose note gives none.
const usualAllowance = time.Minute

var (
	allowanceInNote = regexp.MustCompile(`allow (\w+)`)
	sharedFile      = regexp.MustCompile(`\.\./shared/[\w/.-]+`)
)

// A measurement is one command of the page.
type measurement struct {
	manual.Command
	name string // of its output, such as "telemetry-2"
}

// measurements leaves out what stands above the first section, which is this program's own command.
func measurements(page manual.Page) []measurement {
	var all []measurement
	counts := map[string]int{}
	for _, command := range page.Commands {
		if command.Section != "" {
			counts[command.Section]++
			all = append(all, measurement{command, fmt.Sprintf("%s-%d", manual.Anchor(command.Section), counts[command.Section])})
		}
	}
	return all
}

// choose keeps the sections whose headings contain one of the names, or all if there is none.
func choose(all []measurement, names []string) ([]measurement, error) {
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("%s comes after a section; put flags first", name)
		}
		if !slices.ContainsFunc(all, func(m measurement) bool { return m.isIn(name) }) {
			return nil, fmt.Errorf("no section of %s with a command has %q in its heading; -list shows them", pageName, name)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(m measurement) bool { return len(names) > 0 && !slices.ContainsFunc(names, m.isIn) }), nil
}

func (m measurement) isIn(section string) bool {
	return strings.Contains(manual.Anchor(m.Section), manual.Anchor(section))
}

func (m measurement) allowance() time.Duration {
	if found := allowanceInNote.FindStringSubmatch(m.Note); found != nil {
		if allowed, err := time.ParseDuration(found[1]); err == nil {
			return allowed
		}
	}
	return usualAllowance
}

// obstacle says why the command cannot run here, as far as its text tells. Tests find out the rest themselves.
func (m measurement) obstacle() string {
	if word := m.Placeholder(); word != "" {
		return "it needs your own " + word
	}
	if strings.Contains(m.Note, "as root") && os.Geteuid() != 0 {
		return "it needs root"
	}
	for _, name := range sharedFile.FindAllString(m.Text, -1) {
		if _, err := os.Stat(name); err != nil {
			return "it needs " + name + ", which is not part of the repository"
		}
	}
	return ""
}

func printList(w io.Writer, chosen []measurement) {
	var text strings.Builder
	for i, m := range chosen {
		if i == 0 || m.Section != chosen[i-1].Section {
			fmt.Fprintf(&text, "%s\n", m.Section)
		}
		fmt.Fprintf(&text, "  %3.0f min  %s\n", m.allowance().Minutes(), m.Text)
		if obstacle := m.obstacle(); obstacle != "" {
			fmt.Fprintf(&text, "           would be skipped: %s\n", obstacle)
		}
	}
	_, _ = fmt.Fprintf(w, "%s\n%s\n", text.String(), outlook(chosen))
}

// outlook says how much there is to do.
func outlook(chosen []measurement) string {
	var total time.Duration
	for _, m := range chosen {
		if m.obstacle() == "" {
			total += m.allowance()
		}
	}
	allowed := english.Count(int(total.Minutes()), "minute")
	if total >= 2*time.Hour {
		allowed = english.Count(int(total.Round(time.Hour).Hours()), "hour")
	}
	return fmt.Sprintf("%s. Allow roughly %s on two idle cores.", english.Count(len(chosen), "command"), allowed)
}
