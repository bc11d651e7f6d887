package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

var (
	testFunction = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark)\w+)\(`)
	testFlag     = regexp.MustCompile(`\bflag\.\w+\("([\w-]+)"`)
	goTestFlags  = []string{"-v", "-run", "-bench", "-benchtime", "-timeout", "-count"}
)

// declared lists the tests and benchmarks of some packages, and the flags that they take.
func declared(t *testing.T, packages []string) (functions, flags []string) {
	t.Helper()
	for _, folder := range packages {
		files, _ := filepath.Glob(filepath.Join(testenv.Root(t), folder, "*_test.go"))
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, found := range testFunction.FindAllSubmatch(source, -1) {
				functions = append(functions, string(found[1]))
			}
			for _, found := range testFlag.FindAllSubmatch(source, -1) {
				flags = append(flags, "-"+string(found[1]))
			}
		}
	}
	return functions, flags
}

// `go test` passes if a pattern matches nothing, so a renamed test would leave a figure without its method.
func TestGoTestCommandsMatchSomething(t *testing.T) {
	checked := 0
	for _, page := range pages(t) {
		for _, command := range page.Commands {
			for _, args := range command.Calls("go") {
				if args[0] == "test" && !slices.Contains(args, "./...") {
					checkGoTest(t, command.Place, args)
					checked++
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no page has a `go test` command")
	}
}

func checkGoTest(t *testing.T, place string, args []string) {
	packages := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "./") })
	for _, folder := range packages {
		if functions, _ := declared(t, []string{folder}); len(functions) == 0 {
			t.Errorf("%s: %s has no tests", place, folder)
		}
	}
	functions, flags := declared(t, packages)
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && !slices.Contains(goTestFlags, arg) && !slices.Contains(flags, arg) {
			t.Errorf("%s: the tests take no flag %s", place, arg)
		}
		kind := map[string]string{"-run": "Test", "-bench": "Benchmark"}[arg]
		if kind == "" || args[i+1] == "^$" {
			continue
		}
		topLevel, _, _ := strings.Cut(args[i+1], "/")
		for alternative := range strings.SplitSeq(topLevel, "|") {
			pattern := regexp.MustCompile(alternative)
			if !slices.ContainsFunc(functions, func(name string) bool { return strings.HasPrefix(name, kind) && pattern.MatchString(name) }) {
				t.Errorf("%s: %s %s matches nothing in %v", place, arg, alternative, packages)
			}
		}
	}
}
