package doccomment

import (
	"go/ast"
	"reflect"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/gosource"
)

type structDecl struct {
	pkg    *pkg
	fields []fieldDecl
}

type fieldDecl struct {
	name, tag string
	typ       ast.Expr
	doc       *ast.CommentGroup
}

func fieldsOf(decl *ast.StructType) []fieldDecl {
	var fields []fieldDecl
	for _, f := range decl.Fields.List {
		field := fieldDecl{name: typeName(f.Type), typ: f.Type, doc: gosource.FieldComment(f)}
		if f.Tag != nil {
			field.tag, _ = strconv.Unquote(f.Tag.Value) // The parser has checked it.
		}
		if len(f.Names) == 0 {
			fields = append(fields, field)
		}
		for _, name := range f.Names {
			field.name = name.Name
			fields = append(fields, field)
		}
	}
	return fields
}

// declares reports whether d can be the declaration of t, which has its name.
func (d structDecl) declares(t reflect.Type) bool {
	pkgName, _, _ := strings.Cut(t.String(), ".")
	if t.NumField() != len(d.fields) || t.Name() != "" && !d.pkg.mayBe(t.PkgPath(), pkgName) {
		return false
	}
	for i, decl := range d.fields {
		f := t.Field(i)
		if f.Name != decl.name || string(f.Tag) != decl.tag || isOtherType(decl.typ, f.Type) {
			return false
		}
	}
	return true
}

// isOtherType reports whether expr is plainly not t. Only the predeclared names
// tell, since any other may be an alias or a type parameter.
func isOtherType(expr ast.Expr, t reflect.Type) bool {
	ident, ok := expr.(*ast.Ident)
	if !ok {
		return false
	}
	for kind := reflect.Bool; kind <= reflect.String; kind++ {
		if ident.Name == kind.String() && (kind < reflect.Array || kind == reflect.String) {
			return t.String() != ident.Name
		}
	}
	return false
}

func (x *index) fieldDoc(owner reflect.Type, goFieldName string) string {
	if owner == nil || owner.Kind() != reflect.Struct {
		return ""
	}
	name, _, _ := strings.Cut(owner.Name(), "[")
	var texts []string
	for _, decl := range x.structs[name] {
		if !decl.declares(owner) {
			continue
		}
		for _, f := range decl.fields {
			if f.name == goFieldName {
				texts = append(texts, gosource.Describe(f.name, f.doc))
			}
		}
	}
	return agreed(texts)
}
