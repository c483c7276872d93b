// Package doccomment turns a program's doc comments into the descriptions of
// its tools, resources, prompts and their fields.
//
// Comments are not compiled, so the program embeds its own source:
//
//	//go:embed *.go
//	var source embed.FS
//
//	s := server.New("shop", doccomment.From(source))
//
// Anyone who has the binary can read the files that it embeds. To avoid that, or to
// reach other packages and modules, generate the descriptions with the command toolbus-docs.
package doccomment

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/gosource"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/internal/symbol"
)

// From reads the Go files in source and its folders. A function, method or
// struct that they do not declare gets no description, nor does a closure.
// If there is no Go file, or one does not parse, the result's Err says so.
func From(source fs.FS) server.Docs {
	x := &index{funcs: map[string][]funcDecl{}, structs: map[string][]structDecl{}, packages: map[folder]*pkg{}}
	if err := x.read(source); err != nil {
		return server.Docs{Func: x.funcDoc, Field: x.fieldDoc, Err: fmt.Errorf("doc comments: %w", err)}
	}
	// If the caller is in the source, it tells the import path of its package.
	var caller [1]uintptr
	runtime.Callers(2, caller[:])
	frame, _ := runtime.CallersFrames(caller[:]).Next()
	at := symbol.At(frame)
	for name := at.Name; name != ""; name = name[:max(strings.LastIndexByte(name, '.'), 0)] { // Out of closures.
		for _, decl := range x.funcs[name] {
			if decl.holds(at) {
				decl.pkg.path = at.PkgPath
			}
		}
	}
	for _, p := range x.packages {
		p.enums = gosource.Enums(p.files)
		p.files = nil
	}
	return server.Docs{Func: x.funcDoc, Field: x.fieldDoc, Constants: x.constants}
}

// An index holds the declarations in the source. It does not change once From returns.
type index struct {
	funcs    map[string][]funcDecl   // by Name or Receiver.Name
	structs  map[string][]structDecl // by name, which is "" if anonymous
	packages map[folder]*pkg
}

// A folder may hold two packages, of which one is its tests.
type folder struct{ dir, name string }

type pkg struct {
	folder
	path  string      // the import path, if known
	files []*ast.File // until enums is set
	enums map[string][]gosource.Constant
}

// mayBe reports whether p can be the package with this import path, and with
// this name unless that is "".
func (p *pkg) mayBe(importPath, name string) bool {
	switch {
	case p.path != "":
		return p.path == importPath
	case importPath == "main":
		return p.name == "main"
	case name != "" && name != p.name:
		return false
	}
	return p.dir == "." || strings.HasSuffix("/"+strings.TrimSuffix(importPath, "_test"), "/"+p.dir)
}

func (x *index) read(source fs.FS) error {
	files := token.NewFileSet()
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		text, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(files, name, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		x.add(files, file, folder{path.Dir(name), file.Name.Name})
		return nil
	})
	if err == nil && len(x.packages) == 0 {
		return errors.New("the source has no Go files; embed them with //go:embed *.go")
	}
	return err
}

func (x *index) add(files *token.FileSet, file *ast.File, in folder) {
	if x.packages[in] == nil {
		x.packages[in] = &pkg{folder: in}
	}
	p := x.packages[in]
	p.files = append(p.files, file)
	names := map[ast.Expr]string{}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			name := node.Name.Name
			if node.Recv != nil && len(node.Recv.List) > 0 {
				name = typeName(node.Recv.List[0].Type) + "." + name
			}
			start, end := files.Position(node.Pos()), files.Position(node.End())
			x.funcs[name] = append(x.funcs[name], funcDecl{p, path.Base(start.Filename), start.Line, end.Line, node.Name.Name, node.Doc})
		case *ast.TypeSpec:
			if !node.Assign.IsValid() {
				names[node.Type] = node.Name.Name
			}
		case *ast.StructType:
			x.structs[names[node]] = append(x.structs[names[node]], structDecl{p, fieldsOf(node)})
		}
	}
}

// typeName returns the T of *pkg.T[K], as a receiver or an embedded field has it.
func typeName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.StarExpr:
		return typeName(expr.X)
	case *ast.ParenExpr:
		return typeName(expr.X)
	case *ast.IndexExpr:
		return typeName(expr.X)
	case *ast.IndexListExpr:
		return typeName(expr.X)
	}
	return ""
}

// agreed returns the text that all matching declarations have, or "" if they differ.
func agreed(texts []string) string {
	if texts = slices.Compact(texts); len(texts) != 1 {
		return ""
	}
	return texts[0]
}
