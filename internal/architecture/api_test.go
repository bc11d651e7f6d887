package architecture

import (
	"flag"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/autopilot/autopilot/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite api.txt")

func isPublic(folder string) bool {
	return !within(folder, "cmd") && !slices.Contains(strings.Split(folder, "/"), "internal")
}

// exported calls visit with each exported name of a file and the syntax of its type, which may be nil.
func exported(file *ast.File, visit func(name string, syntax ast.Expr)) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if d.Recv != nil {
				receiver = types.ExprString(d.Recv.List[0].Type)
			}
			if d.Name.IsExported() && receiver == "" {
				visit(d.Name.Name, d.Type)
			} else if d.Name.IsExported() && ast.IsExported(strings.TrimPrefix(receiver, "*")) {
				visit("("+receiver+")."+d.Name.Name, d.Type)
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				exportedSpec(d.Tok.String(), spec, visit)
			}
		}
	}
}

func exportedSpec(keyword string, spec ast.Spec, visit func(string, ast.Expr)) {
	each := func(prefix string, names []*ast.Ident, syntax ast.Expr) {
		for _, name := range names {
			if name.IsExported() {
				visit(prefix+name.Name, syntax)
			}
		}
	}
	switch s := spec.(type) {
	case *ast.ValueSpec:
		each(keyword+" ", s.Names, s.Type)
	case *ast.TypeSpec:
		if !s.Name.IsExported() {
			return
		}
		var members *ast.FieldList
		switch t := s.Type.(type) {
		case *ast.StructType:
			members = t.Fields
			visit(s.Name.Name+" struct", nil)
		case *ast.InterfaceType:
			members = t.Methods
			visit(s.Name.Name+" interface", nil)
		default:
			visit(s.Name.Name, t)
			return
		}
		for _, member := range members.List {
			if each(s.Name.Name+".", member.Names, member.Type); member.Names == nil && !isUnexported(member.Type) {
				visit(s.Name.Name+" embeds", member.Type)
			}
		}
	}
}

func isUnexported(syntax ast.Expr) bool {
	name, ok := syntax.(*ast.Ident)
	return ok && !name.IsExported()
}

func TestExportedAPIIsListed(t *testing.T) {
	var lines []string
	for _, s := range sources(t, token.NewFileSet()) {
		if !isPublic(s.folder) {
			continue
		}
		exported(s.file, func(name string, syntax ast.Expr) {
			if syntax != nil {
				name += " " + types.ExprString(syntax)
				checkOnlyOwnTypes(t, s, name, syntax)
			}
			lines = append(lines, s.folder+": "+name)
		})
	}
	slices.Sort(lines)
	if diff := testenv.ListingDiff(t, "api.txt", lines, *update); diff != "" {
		t.Errorf("the exported API differs from api.txt. If that is meant, run `go test ./internal/architecture -update`:\n%s", diff)
	}
}

func checkOnlyOwnTypes(t *testing.T, s source, name string, syntax ast.Expr) {
	ast.Inspect(syntax, func(node ast.Node) bool {
		selector, ok := node.(*ast.SelectorExpr)
		if ok && !slices.ContainsFunc(s.imports(), func(imported string) bool {
			folder, ours := strings.CutPrefix(imported, module)
			return path.Base(strings.TrimSuffix(imported, "/v2")) == types.ExprString(selector.X) && (isStandard(imported) || ours && isPublic(folder))
		}) {
			t.Errorf("%s exports %s, which has a third-party or internal type", s.name, name)
		}
		return true
	})
}
