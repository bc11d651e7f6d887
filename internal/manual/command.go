package manual

import (
	"regexp"
	"slices"
	"strings"
)

// A Command is something that a page has the reader type into a shell.
type Command struct {
	Passage
	Note   string // the comment at the end of its first line
	Shown  string // what it prints, if a fenced block of `text` follows it directly
	Inline bool   // it stands in a sentence or a table
}

// Indented blocks also hold outputs, paths and YAML, so a command is known by its first word.
var programs = []string{"autopilot", "cat", "chmod", "curl", "echo", "for", "gnmi_cli", "go", "grep", "kill", "sleep", "source", "sudo", "unshare", "wait"}

var (
	comment     = regexp.MustCompile(`\s+# (.*)$`)
	word        = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s;'"])+|;`)
	placeholder = regexp.MustCompile(`^\[|^[A-Z]+(\.\.\.)?$`)
)

func isCommand(line string) bool {
	program, _, _ := strings.Cut(line, " ")
	return slices.Contains(programs, program)
}

func newCommand(line Passage) Command {
	command := Command{Passage: line}
	if found := comment.FindStringSubmatch(line.Text); found != nil {
		command.Text, command.Note = strings.TrimSuffix(line.Text, found[0]), found[1]
	}
	return command
}

// goesOnWith reports whether the next line of a block still belongs to the command.
func (c Command) goesOnWith(line string) bool {
	if strings.Contains(c.Text, "<<'EOF'") {
		return !strings.HasSuffix(c.Text, "\nEOF")
	}
	return strings.HasPrefix(line, " ") || line == "done"
}

// Calls gives the arguments of each call of a program in the command, also in loops, pipes and `sh -c`.
func (c Command) Calls(program string) [][]string {
	var calls [][]string
	words, inCall := word.FindAllString(c.Text, -1), false
	for i, w := range words {
		unquoted := strings.NewReplacer("'", "", `"`, "").Replace(w)
		switch {
		case !inCall && i > 0 && words[i-1] == "-c":
			calls = append(calls, Command{Passage: Passage{Text: w[1 : len(w)-1]}}.Calls(program)...)
		case !inCall && (w == program || w == "./"+program):
			calls, inCall = append(calls, nil), true
		case slices.Contains([]string{";", "&", "&&", "|", ">", "2>", "2>>"}, w):
			inCall = false
		case inCall:
			calls[len(calls)-1] = append(calls[len(calls)-1], unquoted)
		}
	}
	return calls
}

// Placeholder is the first word, such as FILE or [--apply], that the reader has to replace. It is empty if the command is complete.
func (c Command) Placeholder() string {
	for _, args := range slices.Concat(c.Calls("autopilot"), c.Calls("go")) {
		if i := slices.IndexFunc(args, placeholder.MatchString); i >= 0 {
			return args[i]
		}
	}
	return ""
}
