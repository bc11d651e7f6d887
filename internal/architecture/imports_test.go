package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

const module = "github.com/autopilot/autopilot/"

// below stands for the packages under internal/ that are open to all; above are the others there.
const below = "internal (below)"

var (
	above = []string{"agent", "architecture", "backtest", "campaign", "cli", "colocate", "compat", "config", "console", "daemon", "demo", "diagnosis", "e2e", "interleave", "lab", "linuxlab", "loop", "modelstore", "netboa", "placing", "policyspec", "recording", "report", "soak", "survey"}

	// beside are the packages under internal/ that have the place of a public folder.
	beside = map[string]string{"learned": "models", "offline": "policy", "outage": "twin", "congestioncost": "twin", "tuning": "experiments", "aggregators": "experiments"}

	mayImport = map[string][]string{
		"fabric":      {},
		below:         {"fabric"},
		"models":      {"fabric", below},
		"collector":   {"fabric", below},
		"actuator":    {"fabric", below},
		"twin":        {"fabric", below, "models"},
		"policy":      {"fabric", below, "models", "twin"},
		"experiments": {"fabric", below, "models", "twin", "policy", "collector", "actuator"},
	}

	// Deciding code has no clock, socket or global state.
	deciding  = []string{"models", "internal/learned", "twin", "policy", "internal/loop", "internal/interleave", "internal/diagnosis", "internal/embedding", "internal/estimation", "internal/placing", "internal/engine", "internal/circuits", "internal/optical", "internal/parallelize", "internal/kvcache", "internal/ordering", "internal/transit", "internal/routing", "internal/regimes", "internal/hedge", "internal/mlu", "internal/neural", "internal/trafficgen", "internal/backtest", "internal/workload", "internal/training", "experiments", "internal/offline", "internal/outage", "internal/congestioncost", "internal/tuning", "internal/aggregators", "internal/lab/world"}
	impure    = []string{"net", "net/http", "os", "os/exec", "math/rand", "crypto/rand", "log", "log/slog"}
	clockUses = []string{"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.NewTimer", "time.NewTicker", "rand.N", "rand.IntN", "rand.Float64", "rand.Uint64", "rand.Perm", "rand.Shuffle"}
)

type source struct {
	folder string
	name   string
	file   *ast.File
}

// sources parses every file that is not a test.
func sources(t *testing.T, files *token.FileSet) []source {
	t.Helper()
	var all []source
	root := testenv.Root(t)
	err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
		name = filepath.ToSlash(strings.TrimPrefix(name, root+string(filepath.Separator)))
		all = append(all, source{path.Dir(name), name, file})
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("no sources: %v", err)
	}
	return all
}

func (s source) imports() []string {
	var paths []string
	for _, spec := range s.file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		paths = append(paths, imported)
	}
	return paths
}

func layerOf(folder string) string {
	parts := strings.Split(folder, "/")
	if parts[0] == "internal" && beside[parts[1]] != "" {
		return beside[parts[1]]
	}
	if parts[0] == "internal" && !slices.Contains(above, parts[1]) {
		return below
	}
	return parts[0]
}

func within(folder string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(folder+"/", root+"/") })
}

func isStandard(imported string) bool { return !strings.Contains(strings.Split(imported, "/")[0], ".") }

func TestImportOrder(t *testing.T) {
	for _, s := range sources(t, token.NewFileSet()) {
		layer := layerOf(s.folder)
		allowed, restricted := mayImport[layer]
		if !restricted && layer != "internal" && layer != "cmd" {
			t.Errorf("%s is in a folder that has no place in the import order", s.name)
		}
		for _, imported := range s.imports() {
			folder, ours := strings.CutPrefix(imported, module)
			switch {
			case layer == "fabric" && !isStandard(imported):
				t.Errorf("%s imports %s, but the vocabulary uses only the standard library", s.name, imported)
			case !ours:
			case restricted && layerOf(folder) != layer && !slices.Contains(allowed, layerOf(folder)):
				t.Errorf("%s imports %s, but %s may import only %v", s.name, folder, layer, allowed)
			case within(folder, "internal/lab") && within(s.folder, "internal/daemon", "internal/loop", "internal/config"):
				t.Errorf("%s imports %s, but the daemon reaches the lab only through the device protocols", s.name, folder)
			}
		}
	}
}

func TestDecidingCodeHasNoClockOrSocket(t *testing.T) {
	for _, s := range sources(t, token.NewFileSet()) {
		if !within(s.folder, deciding...) || strings.HasSuffix(s.folder, "test") {
			continue
		}
		for _, imported := range s.imports() {
			if slices.Contains(impure, imported) {
				t.Errorf("%s imports %s", s.name, imported)
			}
		}
		ast.Inspect(s.file, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && slices.Contains(clockUses, from.Name+"."+selector.Sel.Name) {
					t.Errorf("%s uses %s.%s; pass the time or a seed in", s.name, from.Name, selector.Sel.Name)
				}
			}
			return true
		})
	}
}
