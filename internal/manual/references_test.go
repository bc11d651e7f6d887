package manual

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/cli"
	"github.com/autopilot/autopilot/internal/testenv"
)

func pages(t *testing.T) []Page {
	t.Helper()
	root := testenv.Root(t)
	names, _ := fs.Glob(os.DirFS(root), "docs/*.md")
	var all []Page
	for _, name := range append(names, "README.md") {
		page, err := ReadPage(root, name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, page)
	}
	return all
}

func exists(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

func TestLinksLeadSomewhere(t *testing.T) {
	all, anchors, indexed := pages(t), map[string][]string{}, map[string]bool{"README.md": true, "docs/README.md": true}
	for _, page := range all {
		anchors[page.Name] = page.Anchors
	}
	for _, page := range all {
		for _, link := range page.Links {
			file, anchor, _ := strings.Cut(link.Text, "#")
			target := page.Name
			if file != "" {
				target = path.Join(path.Dir(page.Name), file)
			}
			switch {
			case strings.Contains(file, "://"):
			case !exists(testenv.Root(t), target):
				t.Errorf("%s: there is no %s", link.Place, target)
			case anchor != "" && !slices.Contains(anchors[target], anchor):
				t.Errorf("%s: %s has no heading #%s", link.Place, target, anchor)
			case page.Name == "docs/README.md":
				indexed[target] = true
			}
		}
	}
	for _, page := range all {
		if !indexed[page.Name] {
			t.Errorf("docs/README.md does not list %s", page.Name)
		}
	}
}

func TestExamplesThatAreNamedExist(t *testing.T) {
	example := regexp.MustCompile(`\bexamples/[\w/.-]*\w`)
	for _, page := range pages(t) {
		passages := page.Spans
		for _, command := range page.Commands {
			passages = append(passages, command.Passage)
		}
		for _, passage := range passages {
			for _, name := range example.FindAllString(passage.Text, -1) {
				if !exists(testenv.Root(t), name) {
					t.Errorf("%s: there is no %s", passage.Place, name)
				}
			}
		}
	}
}

var (
	flagInHelp       = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	flagInWord       = regexp.MustCompile(`^\[?(--[a-z][\w-]*|-[a-z]\b)`)
	subcommandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
)

// help parses a command line, and runs nothing.
func help(args ...string) (text string, ok bool) {
	var out bytes.Buffer
	status := cli.Main(context.Background(), slices.Concat(args, []string{"--help"}), &out, &out)
	return out.String(), status == 0
}

// flagsByCommand has the flags of every command, under names like "te solve".
func flagsByCommand() map[string][]string {
	flags := map[string][]string{}
	var visit func(words ...string)
	visit = func(words ...string) {
		name := strings.Join(words, " ")
		text, _ := help(words...)
		_, text, _ = strings.Cut(text, "Usage:")
		for _, found := range flagInHelp.FindAllStringSubmatch(text, -1) {
			flags[name] = append(flags[name], found[1:]...)
		}
		for _, found := range subcommandInHelp.FindAllStringSubmatch(text, -1) {
			if found[1] != "autopilot" && found[1] != "help" {
				visit(slices.Concat(words, found[1:])...)
			}
		}
	}
	visit()
	return flags
}

// commandOf is the name of the command that some arguments call, or "" if there is none.
func commandOf(flags map[string][]string, args []string) string {
	for n := min(len(args), 2); n > 0; n-- {
		if name := strings.Join(args[:n], " "); flags[name] != nil {
			return name
		}
	}
	return ""
}

// foreignFlags belong to other programs.
var foreignFlags = []string{"--nodelist", "--distribution", "--local", "--partition"}

// hasNoValueYet reports whether a flag would refuse the argument here: a shell's variable, or a workload that only the reader has.
func hasNoValueYet(arg string) bool {
	return strings.Contains(arg, "$") || strings.HasSuffix(arg, ".txt")
}

func TestCommandsAndFlagsExist(t *testing.T) {
	flags := flagsByCommand()
	known := slices.Clone(foreignFlags)
	for _, own := range flags {
		known = append(known, own...)
	}
	checkFlags := func(p Passage, words []string, owner string, allowed []string) {
		for _, word := range words {
			if found := flagInWord.FindStringSubmatch(word); found != nil && !slices.Contains(allowed, found[1]) {
				t.Errorf("%s: %s has no flag %s", p.Place, owner, found[1])
			}
		}
	}
	for _, page := range pages(t) {
		for _, command := range page.Commands {
			for _, args := range command.Calls("autopilot") {
				name := commandOf(flags, args)
				if name == "" {
					t.Errorf("%s: there is no command %v", command.Place, args)
					continue
				}
				checkFlags(command.Passage, args, name, flags[name])
				if !command.Inline && command.Placeholder() == "" && !slices.ContainsFunc(args, hasNoValueYet) {
					if complaint, ok := help(args...); !ok {
						t.Errorf("%s: %s", command.Place, complaint)
					}
				}
			}
		}
		for _, span := range page.Spans {
			words := strings.Fields(span.Text)
			if name := commandOf(flags, words); name != "" {
				checkFlags(span, words, name, flags[name])
			} else if strings.HasPrefix(span.Text, "--") {
				checkFlags(span, words, "autopilot", known)
			}
		}
	}
}

func TestEveryCommandIsDocumented(t *testing.T) {
	flags, named := flagsByCommand(), map[string]bool{}
	for _, page := range pages(t) {
		for _, span := range page.Spans {
			named[commandOf(flags, strings.Fields(span.Text))] = true
		}
		for _, command := range page.Commands {
			for _, args := range command.Calls("autopilot") {
				named[commandOf(flags, args)] = true
			}
		}
	}
	for name := range flags {
		if !named[name] && name != "" && name != "te" && !strings.HasPrefix(name, "completion") {
			t.Errorf("no page names `autopilot %s`", name)
		}
	}
}
