//go:build unix

package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func isGuide(page Page) bool {
	return page.Name == "README.md" || strings.HasPrefix(page.Name, "docs/guide-")
}

func TestTheCommandsRun(t *testing.T) {
	installed := install(t)
	var sessions sync.WaitGroup
	// Guides mostly wait for a lab, so they all go at once. The other pages compute, so few do.
	turns := make(chan struct{}, 3)
	for _, page := range pages(t) {
		page.Commands = slices.DeleteFunc(page.Commands, func(c Command) bool { return c.Inline })
		if len(page.Commands) == 0 || page.Name == "docs/figures.md" {
			continue
		}
		sessions.Go(func() {
			t.Run(page.Name, func(t *testing.T) {
				if isGuide(page) {
					followGuide(installed, installed.openShell(t), page)
					return
				}
				turns <- struct{}{}
				defer func() { <-turns }()
				tryReference(installed, installed.openShell(t), page)
			})
		})
	}
	sessions.Wait()
}

// followGuide types every command, but for those that need the checkout.
func followGuide(installed installation, s *shell, page Page) {
	for _, line := range page.Others {
		s.t.Errorf("%s: %q is not known as a command; put output in a block of `text`", line.Place, line.Text)
	}
	mayRetry := false
	for _, command := range page.Commands {
		command.Text = strings.Replace(command.Text, "go run ./cmd/autopilot", "autopilot", 1)
		switch name := installed.commandOf(command); {
		case strings.HasPrefix(command.Text, "go "):
		case strings.HasPrefix(command.Text, "sleep "): // no fixed time suits every machine
			mayRetry = true
		case name == "lab" || name == "run":
			if !inBackground.MatchString(command.Text) {
				s.t.Errorf("%s: the reader could type nothing after this; end it with &", command.Place)
			}
			s.start(command, name)
			mayRetry = false
		default:
			s.expect(command, mayRetry)
			mayRetry = false
		}
	}
}

// tryReference runs the commands that are quick and need nothing of the reader's. With -v it says why it leaves out each of the others.
func tryReference(installed installation, s *shell, page Page) {
	started := map[string]bool{}
	for _, command := range page.Commands {
		name := installed.commandOf(command)
		needsDaemon := slices.Contains(installed.flags[name], "--daemon") || name != "lab" && strings.Contains(command.Text, "127.0.0.1:948")
		reason := s.whyNot(command, name)
		switch {
		case reason != "":
		case needsDaemon && !started["run"]:
			reason = "it needs a daemon"
		case name == "lab" || name == "run":
			s.start(command, name)
			started[name] = true
		case name == "campaign":
			command.Text += " --budget 2"
			fallthrough
		default:
			s.expect(command, false)
		}
		if reason != "" {
			s.t.Logf("%s: not run, as %s", command.Place, reason)
		}
	}
}

func (i installation) commandOf(command Command) string {
	if calls := command.Calls("autopilot"); len(calls) > 0 {
		return commandOf(i.flags, calls[0])
	}
	return ""
}

// slow are the beginnings of commands that take more than a few seconds.
var slow = []string{
	"autopilot demo", "autopilot train", "autopilot tune", "autopilot colocate measure", "autopilot colocate --goal", "autopilot embed --random",
	"autopilot place replay", "autopilot whatif examples/trees.yaml", "autopilot order", "autopilot whatif examples/replicas.yaml",
	"autopilot whatif examples/tmdml.yaml", "autopilot campaign examples/campaigns/tmdml.yaml",
}

var (
	fileName    = regexp.MustCompile(`^[\w/.-]+\.(yaml|json|csv|log|rec|conf|txt)$`)
	outputFlags = []string{"-o", "--csv", "--config-out", "--routes", "--splits"}
)

// whyNot says what keeps a command of a reference page from being run, if anything does.
func (s *shell) whyNot(command Command, name string) string {
	switch {
	case strings.HasPrefix(command.Text, "curl "):
		return ""
	case !strings.HasPrefix(command.Text, "autopilot "):
		return "it needs another program"
	case command.Placeholder() != "":
		return "it is a synopsis"
	case name == "agent":
		return "it serves this host on a fixed port"
	case name == "models revert":
		return "it needs a model that the reader has promoted"
	case slices.ContainsFunc(slow, func(start string) bool { return strings.HasPrefix(command.Text, start) }):
		return "it is slow"
	}
	args := command.Calls("autopilot")[0]
	for i, arg := range args {
		if fileName.MatchString(arg) && !slices.Contains(outputFlags, args[i-1]) && !exists(s.folder, arg) {
			return "it needs the reader's " + arg
		}
	}
	return ""
}

// expect runs a command, and holds it to the status in its note and to the output that the page shows.
func (s *shell) expect(command Command, mayRetry bool) {
	s.t.Helper()
	wantStatus := 0
	_, _ = fmt.Sscanf(command.Note, "exits with status %d", &wantStatus) // most notes say something else
	for deadline := time.Now().Add(patience); ; time.Sleep(retryPause) {
		output, status := s.enter(command.Text)
		missing := firstMissing(command.Shown, output)
		switch {
		case status == wantStatus && missing == "":
			return
		case mayRetry && time.Now().Before(deadline):
		case status != wantStatus:
			s.t.Fatalf("%s: %s exits with status %d\n%s", command.Place, command.Text, status, output)
		default:
			s.t.Fatalf("%s: %s does not print %q\n%s", command.Place, command.Text, missing, output)
		}
	}
}

var variable = regexp.MustCompile(`\.\.\.| +|\d+(\.\d+)?(ms|us|s\b)?`)

// firstMissing finds a line that is shown and was not printed. Numbers and spacing may differ, and "..." stands for anything.
func firstMissing(shown, output string) string {
	for line := range strings.Lines(shown) {
		line = strings.TrimSpace(line)
		pattern, end := "", 0
		for _, span := range variable.FindAllStringIndex(line, -1) {
			wildcard, ok := map[byte]string{'.': `.*`, ' ': ` +`}[line[span[0]]]
			if !ok {
				wildcard = `[\d.]+(ms|us|s)?`
			}
			pattern, end = pattern+regexp.QuoteMeta(line[end:span[0]])+wildcard, span[1]
		}
		if !regexp.MustCompile(pattern + regexp.QuoteMeta(line[end:])).MatchString(output) {
			return line
		}
	}
	return ""
}

func TestShownOutputIsComparedByItsWords(t *testing.T) {
	const output = "language is slow: 1.02s\nspine4   kept   since it is faster\n"
	for shown, want := range map[string]string{
		"language is slow: 790.1ms\n\nspine1 kept ...\n": "",
		"language is not slow: 1.02s\n":                  "language is not slow: 1.02s",
		"...\nspine4   undone ...\n":                     "spine4   undone ...",
	} {
		if got := firstMissing(shown, output); got != want {
			t.Errorf("%q lacks %q, want %q", shown, got, want)
		}
	}
}
