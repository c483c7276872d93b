// Package doctable holds doc comments that were read before the program was built.
// The command toolbus-docs writes a [Table], so there is no need to write one by hand:
//
//	//go:generate go run github.com/toolbus-mcp/toolbus/cmd/toolbus-docs
package doctable

import (
	"reflect"
	"strings"

	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/internal/symbol"
)

// A Table has descriptions and constants by name. Names start with an import path and a dot.
type Table struct {
	Main      string                       // the import path of package main, if the table is in that
	Funcs     map[string]string            // by path.Name or path.Receiver.Name
	Fields    map[string]string            // by path.Type.Field, or {Each,Field,}.Field in an anonymous struct
	Constants map[string][]server.Constant // by path.Type
}

// Docs returns the option to pass to [server.New].
func (t Table) Docs() server.Docs {
	return server.Docs{
		Func: func(fn any) string {
			at := symbol.Of(fn)
			return t.Funcs[t.qualify(at.PkgPath, at.Name)]
		},
		Field: func(owner reflect.Type, goFieldName string) string {
			return t.Fields[t.key(owner)+"."+goFieldName]
		},
		Constants: func(of reflect.Type) []server.Constant { return t.Constants[t.key(of)] },
	}
}

// qualify allows for package main, which has that path in a program and its import path in a test.
func (t Table) qualify(pkgPath, name string) string {
	if pkgPath == "main" {
		pkgPath = t.Main
	}
	return pkgPath + "." + name
}

func (t Table) key(of reflect.Type) string {
	if name, _, _ := strings.Cut(of.Name(), "["); name != "" || of.Kind() != reflect.Struct {
		return t.qualify(of.PkgPath(), name)
	}
	key := "{"
	for f := range of.Fields() {
		key += f.Name + ","
	}
	return key + "}"
}
