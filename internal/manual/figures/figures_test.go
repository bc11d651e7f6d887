package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/autopilot/autopilot/internal/manual"
	"github.com/autopilot/autopilot/internal/testenv"
)

func read(t *testing.T, root, name string) (manual.Page, []measurement) {
	t.Helper()
	page, err := manual.ReadPage(root, name)
	if err != nil {
		t.Fatal(err)
	}
	return page, measurements(page)
}

const madeUpPage = `# Figures

    go run ./internal/manual/figures

## Quick, in the twin

    echo 42
    echo '    a_test.go:7: needs the program influxd'; echo '--- SKIP: TestA'
    cat ../shared/absent.csv    # allow 3h
    go test -console URL

## Slow

    cat absent.csv; echo 43    # allow 2h
    echo 44
`

func madeUp(t *testing.T) []measurement {
	t.Helper()
	_, all := read(t, filepath.Dir(testenv.File(t, "page.md", madeUpPage)), "page.md")
	return all
}

func TestEachCommandIsMeasuredSkippedOrFailed(t *testing.T) {
	testenv.Program(t, "bash")
	folder := t.TempDir()
	var progress strings.Builder
	if err := measureAll(t.Context(), &progress, folder, madeUp(t)); err == nil {
		t.Error("a failure is not reported")
	}
	for name, wants := range map[string][]string{
		"summary.txt":             {"6 commands. Allow roughly 2 hours", "needs the program influxd\n", "needs ../shared/absent.csv", "needs your own URL", "2 measured, 3 skipped in whole or in part, 1 failed"},
		"quick-in-the-twin-1.txt": {"$ echo 42\n42\n"},
		"slow-2.txt":              {"\n44\n"},
	} {
		text, _ := os.ReadFile(filepath.Join(folder, name))
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, text)
			}
		}
	}
}

func TestSectionsAreChosenByAPartOfTheirHeading(t *testing.T) {
	all := madeUp(t)
	if chosen, err := choose(all, []string{"in the Twin"}); err != nil || len(chosen) != 4 {
		t.Errorf("got %d commands and %v, want 4", len(chosen), err)
	}
	if _, err := choose(all, []string{"slow", "lab"}); err == nil || !strings.Contains(err.Error(), `"lab"`) {
		t.Errorf("an unknown section gives %v", err)
	}
}

func TestEverySectionOfThePageHasItsCommand(t *testing.T) {
	page, all := read(t, testenv.Root(t), pageName)
	for _, anchor := range page.Anchors[1:] {
		if _, err := choose(all, []string{anchor}); err != nil {
			t.Error(err)
		}
	}
	for _, line := range page.Others {
		t.Errorf("%s: %q is not known as a command, and would not be run", line.Place, line.Text)
	}
	for _, m := range all {
		if found := allowanceInNote.FindStringSubmatch(m.Note); found != nil {
			if _, err := time.ParseDuration(found[1]); err != nil {
				t.Errorf("%s: %v; write it like `allow 20m`", m.Place, err)
			}
		}
	}
}
