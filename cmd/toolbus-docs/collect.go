package main

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/gosource"
)

const (
	libraryPath = "github.com/toolbus-mcp/toolbus"
	serverPath  = libraryPath + "/server"
	mcpPath     = libraryPath + "/mcp"
)

// A collector fills a table with what a program's features can reach.
type collector struct {
	*program
	table
	seen    map[types.Type]bool
	sources map[string]*source
	err     error
}

// A source is what one package's files say.
type source struct {
	comments map[place]string
	enums    map[string][]gosource.Constant
}

// A place is where a name is declared. Compiled packages keep no more of a position than this.
type place struct {
	file, name string
	line       int
}

func collect(p *program) (table, error) {
	c := &collector{program: p, table: newTable(), seen: map[types.Type]bool{}, sources: map[string]*source{}}
	for _, path := range slices.Sorted(maps.Keys(p.packages)) {
		listed := p.packages[path]
		isOwn := listed.Module != nil && listed.Module.Main && listed.Module.Path != libraryPath // A workspace may hold Toolbus.
		if listed != p.root && !isOwn && !listed.isNamed() {
			continue
		}
		checked, info, err := p.check(listed)
		if err != nil {
			return table{}, err
		}
		c.addFeatures(listed.syntax, info)
		if listed.isNamed() {
			c.addPackage(checked)
		}
	}
	return c.table, c.err
}

// addFeatures takes each function with a context that is used as a value, which finds a tool
// behind any wrapper, and the types in calls of package server's generic functions.
func (c *collector) addFeatures(files []*ast.File, info *types.Info) {
	called := map[ast.Node]bool{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.CallExpr:
				name := calleeName(node.Fun)
				called[name] = true
				if fn := info.Uses[name]; fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == serverPath {
					c.addServerCall(node, name, info)
				}
			case *ast.FuncLit:
				c.addHandler(info.TypeOf(node))
			case *ast.Ident:
				if fn, ok := info.Uses[node].(*types.Func); ok && !called[node] && c.addHandler(info.TypeOf(node)) {
					c.addFunc(fn)
				}
			}
		}
	}
}

func calleeName(expr ast.Expr) *ast.Ident {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr
	case *ast.SelectorExpr:
		return expr.Sel
	case *ast.IndexExpr:
		return calleeName(expr.X)
	case *ast.IndexListExpr:
		return calleeName(expr.X)
	}
	return nil
}

func (c *collector) addServerCall(call *ast.CallExpr, name *ast.Ident, info *types.Info) {
	for t := range info.Instances[name].TypeArgs.Types() {
		c.addType(t)
	}
	if name.Name != "Union" {
		return
	}
	for node := range ast.Preorder(call) {
		if variant, ok := node.(*ast.KeyValueExpr); ok {
			c.addType(info.TypeOf(variant.Value))
		}
	}
}

// addHandler takes the input and output of a function that can be a feature's, and reports whether it can.
func (c *collector) addHandler(t types.Type) bool {
	signature, ok := t.(*types.Signature)
	if !ok || signature.Params().Len() == 0 || signature.Results().Len() != 2 || signature.Params().At(0).Type().String() != "context.Context" {
		return false
	}
	for parameter := range signature.Params().Variables() {
		c.addType(parameter.Type())
	}
	c.addType(signature.Results().At(0).Type())
	return true
}

func (c *collector) addPackage(checked *types.Package) {
	for _, name := range checked.Scope().Names() {
		switch object := checked.Scope().Lookup(name).(type) {
		case *types.Func:
			c.addFunc(object)
			c.addHandler(object.Type())
		case *types.TypeName:
			c.addType(object.Type())
			if named, ok := object.Type().(*types.Named); ok {
				for method := range named.Methods() {
					c.addFunc(method)
				}
			}
		}
	}
}

func (c *collector) addFunc(fn *types.Func) {
	name := fn.Name()
	if receiver := fn.Signature().Recv(); receiver != nil {
		t := receiver.Type()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		named, ok := types.Unalias(t).(*types.Named)
		if !ok {
			return
		}
		name = named.Obj().Name() + "." + name
	}
	if fn.Pkg() != nil {
		c.funcs[fn.Pkg().Path()+"."+name] = c.comment(fn)
	}
}

func (c *collector) addType(t types.Type) {
	if t = types.Unalias(t); c.seen[t] {
		return
	}
	c.seen[t] = true
	switch t := t.(type) {
	case *types.Named:
		declared := t.Obj()
		if declared.Pkg() == nil {
			return
		}
		for argument := range t.TypeArgs().Types() {
			c.addType(argument)
		}
		key := declared.Pkg().Path() + "." + declared.Name()
		if constants := c.sourceOf(declared.Pkg()).enums[declared.Name()]; constants != nil {
			c.constants[key] = constants
		}
		if fields, ok := t.Origin().Underlying().(*types.Struct); ok {
			c.addFields(key, fields)
		} else {
			c.addType(t.Origin().Underlying())
		}
	case *types.Struct:
		key := "{"
		for f := range t.Fields() {
			key += f.Name() + ","
		}
		c.addFields(key+"}", t)
	case interface{ Elem() types.Type }:
		c.addType(t.Elem())
	}
}

func (c *collector) addFields(owner string, fields *types.Struct) {
	for i := range fields.NumFields() {
		f := fields.Field(i)
		if !f.Exported() && !f.Embedded() || reflect.StructTag(fields.Tag(i)).Get("json") == "-" {
			continue
		}
		key, text := owner+"."+f.Name(), c.comment(f)
		if other, taken := c.fields[key]; taken && other != text {
			text = "" // Two local or anonymous structs cannot be told apart, so neither is described.
		}
		c.fields[key] = text
		c.addType(f.Type())
	}
}

func (c *collector) comment(object types.Object) string {
	return c.sourceOf(object.Pkg()).comments[c.placeOf(object.Name(), object.Pos())]
}

func (c *collector) placeOf(name string, at token.Pos) place {
	position := c.files.Position(at)
	return place{filepath.Base(position.Filename), name, position.Line}
}

func (c *collector) sourceOf(of *types.Package) *source {
	if known := c.sources[of.Path()]; known != nil {
		return known
	}
	s := &source{comments: map[place]string{}}
	c.sources[of.Path()] = s
	listed := c.packages[of.Path()]
	if listed == nil || listed.ImportPath == serverPath || listed.ImportPath == mcpPath { // Their types are not in schemas.
		return s
	}
	files, err := c.parse(listed)
	c.err = errors.Join(c.err, err)
	s.enums = gosource.Enums(files)
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				s.comments[c.placeOf(node.Name.Name, node.Name.Pos())] = gosource.Describe(node.Name.Name, node.Doc)
			case *ast.Field:
				for _, name := range node.Names {
					s.comments[c.placeOf(name.Name, name.Pos())] = gosource.Describe(name.Name, gosource.FieldComment(node))
				}
			}
		}
	}
	return s
}
