package pin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// definitionLevels is how deep a definition is laid out: far enough to give each parameter a line.
const definitionLevels = 3

// encode returns a lock file. It keeps each record's text as it is.
func encode(stored records) []byte {
	size := 64
	version := firstVersion
	for name, r := range stored {
		size += len(name) + len(r.text) + 16
		version = max(version, r.version())
	}
	content := fmt.Appendf(make([]byte, 0, size), "{\n\t\"version\": %d,\n\t\"servers\": {", version)
	for i, name := range slices.Sorted(maps.Keys(stored)) {
		content = append(appendName(appendLine(content, i, 2), name), stored[name].text...)
	}
	return append(content, "\n\t}\n}\n"...)
}

// record lays the pins out, sorted.
func (p pins) record() *record {
	var members, late mcp.Object
	if instructions := p.definitions[instructionsKind][""]; instructions != nil {
		members = members.With(kinds[instructionsKind].member, instructions)
	}
	if instructions := p.definitions[instructionsKind][appInstructions]; instructions != nil {
		members = members.With(appInstructionsMember, instructions)
	}
	for _, k := range append([]kind{promptKind, templateKind, toolKind}, addedKinds...) {
		var definitions mcp.Object
		var alternatives, lateNames [][]byte
		for _, name := range slices.Sorted(maps.Keys(p.definitions[k])) {
			definitions = append(definitions, mcp.Member{Name: name, Value: p.definitions[k][name]})
			alternatives = append(alternatives, p.alternatives[k][name]...)
			if p.late[k][name] {
				lateNames = append(lateNames, rawjson.Quote(name))
			}
		}
		if definitions != nil {
			members = members.With(kinds[k].member, definitions.JSON())
		}
		if all := slices.Concat(alternatives, lateNames); len(all) > 0 {
			late = late.With(kinds[k].member, rawjson.Array(all))
		}
	}
	if late != nil {
		members = members.With(lateMember, late.JSON())
	}
	if members == nil {
		return newRecord([]byte("{}"))
	}
	size := 0
	for _, m := range members {
		size += len(m.Value)
	}
	text := append(make([]byte, 0, size+size/4), '{') // The rest is for the layout.
	for i, m := range members {
		levels := 1 + definitionLevels
		if m.Name == lateMember { // Its definitions lie one level deeper.
			levels++
		}
		text = appendLayout(appendName(appendLine(text, i, 3), m.Name), m.Value, 3, levels, safetext.AppendVisible)
	}
	return newRecord(append(appendLine(text, 0, 2), '}'))
}

// appendLayout appends compact JSON with a line for each member of its outer levels, and for each object in an array there.
func appendLayout(dst, value []byte, indent, levels int, appendText func(dst, text []byte) []byte) []byte {
	isObject := rawjson.Kind(value) == '{'
	if levels == 0 || len(value) <= len("{}") || !isObject && string(value[:2]) != "[{" {
		return appendText(dst, value)
	}
	dst, count := append(dst, value[0]), 0
	for name, member := range rawjson.Members(value) {
		dst = appendLayout(appendName(appendLine(dst, count, indent+1), string(name)), member, indent+1, levels-1, appendText)
		count++
	}
	for element := range rawjson.Elements(value) {
		dst = appendLayout(appendLine(dst, count, indent+1), element, indent+1, levels-1, appendText)
		count++
	}
	return append(appendLine(dst, 0, indent), value[len(value)-1])
}

// appendLine starts the line of the item with that index.
func appendLine(dst []byte, index, indent int) []byte {
	if index > 0 {
		dst = append(dst, ',')
	}
	return append(append(dst, '\n'), strings.Repeat("\t", indent)...)
}

func appendName(dst []byte, name string) []byte {
	return append(safetext.AppendVisible(dst, rawjson.Quote(name)), ": "...)
}
