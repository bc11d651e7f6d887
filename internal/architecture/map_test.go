package architecture

import (
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

func TestTheMapHasEveryInternalPackageAndNoOther(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Under internal/\n")
	section, _, _ = strings.Cut(section, "\n## ")
	unfound := map[string]bool{}
	for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(section, -1) {
		unfound[name[1]] = true
	}
	for _, s := range sources(t, token.NewFileSet()) {
		folder, isInternal := strings.CutPrefix(s.folder, "internal/")
		if !isInternal || strings.Contains(folder, "/") && strings.HasSuffix(folder, "test") {
			continue
		}
		if _, named := unfound[folder]; !named {
			t.Errorf("docs/architecture.md does not say what `%s` is for", folder)
		}
		unfound[folder] = false
	}
	for name, isUnfound := range unfound {
		if isUnfound {
			t.Errorf("docs/architecture.md names `%s`, which is not under internal/", name)
		}
	}
}
