package doccomment

import (
	"go/ast"
	"path"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/gosource"
	"github.com/toolbus-mcp/toolbus/server/internal/symbol"
)

type funcDecl struct {
	pkg         *pkg
	file        string
	first, last int // lines
	name        string
	doc         *ast.CommentGroup
}

func (d funcDecl) holds(at symbol.Location) bool {
	if at.File == "" {
		return d.pkg.mayBe(at.PkgPath, usualName(at.PkgPath))
	}
	return at.File == d.file && d.first <= at.Line && at.Line <= d.last && d.pkg.mayBe(at.PkgPath, "")
}

// usualName returns the name that a package has by convention: foo for go-foo/v2 or foo.v3.
func usualName(importPath string) string {
	dir, name := path.Split(importPath)
	if version, ok := strings.CutPrefix(name, "v"); ok && version != "" && strings.Trim(version, "0123456789") == "" {
		name = path.Base(dir)
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "go-"), ".")
	return strings.ReplaceAll(name, "-", "")
}

func (x *index) funcDoc(fn any) string {
	at := symbol.Of(fn)
	var texts []string
	for _, decl := range x.funcs[at.Name] {
		if decl.holds(at) {
			texts = append(texts, gosource.Describe(decl.name, decl.doc))
		}
	}
	return agreed(texts)
}
