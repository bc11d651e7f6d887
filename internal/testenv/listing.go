package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// ListingDiff compares lines with a file in the repository's root, which it first rewrites if asked to.
func ListingDiff(t testing.TB, name string, lines []string, rewrite bool) string {
	t.Helper()
	path := filepath.Join(Root(t), name)
	if rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	listed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return cmp.Diff(strings.Split(strings.TrimSpace(string(listed)), "\n"), lines)
}
