package main

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/gosource"
)

// A table has the content of a doctable.Table, by the same keys.
type table struct {
	funcs, fields map[string]string
	constants     map[string][]gosource.Constant
}

func newTable() table {
	return table{map[string]string{}, map[string]string{}, map[string][]gosource.Constant{}}
}

// source returns a file of the package root that declares the table.
func (t table) source(root *pkg, variable string) ([]byte, error) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n\npackage %s\n\n", header, root.Name)
	fmt.Fprintf(&b, "import (\ntoolbusserver %q\ntoolbustable %q\n)\n\n", serverPath, serverPath+"/doctable")
	fmt.Fprintf(&b, "// %s is an option for server.New.\nvar %[1]s = toolbustable.Table{\n", variable)
	if root.Name == "main" {
		fmt.Fprintf(&b, "Main: %q,\n", root.ImportPath)
	}
	writeTexts(&b, "Funcs", t.funcs)
	writeTexts(&b, "Fields", t.fields)
	b.WriteString("Constants: map[string][]toolbusserver.Constant{\n")
	for _, key := range slices.Sorted(maps.Keys(t.constants)) {
		fmt.Fprintf(&b, "%q: {\n", key)
		for _, constant := range t.constants[key] {
			fmt.Fprintf(&b, "{Name: %q, Value: %q},\n", constant.Name, constant.Value)
		}
		b.WriteString("},\n")
	}
	b.WriteString("},\n}.Docs()\n")
	return format.Source(b.Bytes())
}

func writeTexts(b *bytes.Buffer, name string, texts map[string]string) {
	fmt.Fprintf(b, "%s: map[string]string{\n", name)
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		if texts[key] != "" {
			fmt.Fprintf(b, "%q: %q,\n", key, texts[key])
		}
	}
	b.WriteString("},\n")
}
