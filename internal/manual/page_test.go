package manual

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAPageIsTakenApart(t *testing.T) {
	const source = "# Title\n\n## Pins, in the `twin`\n\nSee [this](a.md#b).\n\n" +
		"    cat > f <<'EOF'\n    go: on\n\n    EOF\n    autopilot lab F\n      [--linux]\n    autopilot demo    # a note\n\n```text\nJOB\n```\n\n" +
		"    policies: []\n\n| A |\n| --- |\n| `go test -run 'A\\|B'` |\n"
	at := func(line, text string) Passage { return Passage{text, "p.md:" + line, "Pins, in the twin"} }
	want := Page{
		Name: "p.md", Anchors: []string{"title", "pins-in-the-twin"}, Links: []Passage{at("5", "a.md#b")},
		Spans: []Passage{at("3", "twin"), at("23", "go test -run 'A|B'")}, Others: []Passage{at("19", "policies: []")},
		Commands: []Command{
			{Passage: at("7", "cat > f <<'EOF'\ngo: on\n\nEOF")},
			{Passage: at("11", "autopilot lab F\n  [--linux]")},
			{Passage: at("13", "autopilot demo"), Note: "a note", Shown: "JOB\n"},
			{Passage: at("23", "go test -run 'A|B'"), Inline: true},
		},
	}
	if diff := cmp.Diff(want, parsePage("p.md", []byte(source))); diff != "" {
		t.Error(diff)
	}
}

func TestACommandThatAListSwallowsIsNoticed(t *testing.T) {
	for _, page := range append(pages(t), parsePage("made-up", []byte("- an item\n\n    autopilot demo\n"))) {
		i := slices.IndexFunc(page.Others, func(line Passage) bool { return isCommand(line.Text) })
		switch {
		case page.Name == "made-up" && i < 0:
			t.Error("it is not noticed")
		case page.Name != "made-up" && i >= 0:
			t.Errorf("%s: this is shown as part of the list above it; put a sentence between them", page.Others[i].Place)
		}
	}
}

func TestCallsAreFoundWhereverTheyStand(t *testing.T) {
	for text, want := range map[string][][]string{
		"autopilot run d.yaml 2> log &":                         {{"run", "d.yaml"}},
		"for s in 1 2; do autopilot embed --seed $s; done":      {{"embed", "--seed", "$s"}},
		`unshare -Urn sh -c 'ip link; autopilot why "a b"'`:     {{"why", "a b"}},
		"sudo ovs.sh ./autopilot plan && autopilot apply 'p q'": {{"plan"}, {"apply", "p q"}},
		"autopilot place replay --methods autopilot":            {{"place", "replay", "--methods", "autopilot"}},
		"curl autopilot-state/token":                            nil,
	} {
		if diff := cmp.Diff(want, Command{Passage: Passage{Text: text}}.Calls("autopilot")); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
