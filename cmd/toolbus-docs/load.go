package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A pkg is a package as go list describes it.
type pkg struct {
	ImportPath, Name, Dir, Export string
	GoFiles, CgoFiles, Match      []string
	Module                        *struct {
		Path string
		Main bool
	}
	Error *struct{ Err string }

	syntax []*ast.File
}

// isNamed reports whether the command line names the package. The first pattern is the current folder.
func (p *pkg) isNamed() bool { return len(p.Match) > 1 || len(p.Match) == 1 && p.Match[0] != "." }

// A program is the package in the current folder, the named ones, and all that they import.
type program struct {
	root     *pkg
	packages map[string]*pkg
	files    *token.FileSet
	imports  types.Importer
}

func load(patterns []string) (*program, error) {
	const fields = "-json=ImportPath,Name,Dir,Export,GoFiles,CgoFiles,Match,Module,Error"
	list := exec.Command("go", append([]string{"list", "-e", "-deps", "-export", fields, "--", "."}, patterns...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	p := &program{packages: map[string]*pkg{}, files: token.NewFileSet()}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		listed := new(pkg)
		if err := decoder.Decode(listed); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		isRoot := slices.Contains(listed.Match, ".")
		// The current package cannot compile before its variable has been generated.
		if listed.Error != nil && (!isRoot || listed.Name == "") {
			return nil, fmt.Errorf("%s: %s", listed.ImportPath, listed.Error.Err)
		}
		if isRoot {
			p.root = listed
		}
		p.packages[listed.ImportPath] = listed
	}
	p.imports = importer.ForCompiler(p.files, "gc", func(path string) (io.ReadCloser, error) {
		if p.packages[path] == nil {
			return nil, fmt.Errorf("go list did not report %s", path)
		}
		return os.Open(p.packages[path].Export)
	})
	return p, nil
}

// parse reads a package's files, once.
func (p *program) parse(listed *pkg) ([]*ast.File, error) {
	if listed.syntax != nil {
		return listed.syntax, nil
	}
	for _, name := range slices.Concat(listed.GoFiles, listed.CgoFiles) {
		file, err := parser.ParseFile(p.files, filepath.Join(listed.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		listed.syntax = append(listed.syntax, file)
	}
	return listed.syntax, nil
}

// check finds the types in a package. Type errors are left for the compiler to report.
func (p *program) check(listed *pkg) (*types.Package, *types.Info, error) {
	syntax, err := p.parse(listed)
	if err != nil {
		return nil, nil, err
	}
	info := &types.Info{
		Types:     map[ast.Expr]types.TypeAndValue{},
		Uses:      map[*ast.Ident]types.Object{},
		Instances: map[*ast.Ident]types.Instance{},
	}
	config := types.Config{Importer: p.imports, FakeImportC: true, Error: func(error) {}}
	checked, _ := config.Check(listed.ImportPath, p.files, syntax, info)
	return checked, info, nil
}
