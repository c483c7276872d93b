package input

import (
	"strconv"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// appendTo appends p as JSON Schema 2020-12.
func (p *place) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	if !p.isOpen {
		return append(p.appendDescription(dst), '}')
	}
	sh := p.shape
	if sh.isForbidden {
		return append(dst, `"not":{}}`...)
	}
	dst = p.appendTypes(dst)
	dst = p.appendDescription(dst)
	if p.use != asOutput {
		dst = p.appendEnum(dst)
		dst = appendKeywords(dst, sh.hints)
		if sh.rules != nil {
			dst = appendKeywords(dst, sh.rules.keywords)
		}
	}
	dst = p.appendMembers(dst)
	dst = p.appendItems(dst)
	return append(p.appendUnions(dst), '}')
}

// allowsNull reports whether p takes null whatever its schema says.
func (p *place) allowsNull() bool {
	if p.role == asAlternative {
		return p.parent.allowsNull()
	}
	if p.parent == nil && p.use == asOutput { // for a response with no JSON
		return p.shape.types != objectType
	}
	isMember := p.role == asProperty || p.role == asOthers
	return isMember && (p.parent.use == asPatch || p.use == asOutput)
}

func (p *place) appendTypes(dst []byte) []byte {
	all := p.shape.types
	if all == 0 {
		return dst
	}
	if p.allowsNull() {
		all |= nullType
	}
	dst = appendName(dst, "type")
	isList := all&(all-1) != 0 && all != numberType
	if isList {
		dst = append(dst, '[')
	}
	for name := range all.each {
		dst = rawjson.AppendQuote(appendComma(dst), name)
	}
	if isList {
		dst = append(dst, ']')
	}
	return dst
}

// appendDescription appends as much of the description as p was given, and a note of what is cut.
func (p *place) appendDescription(dst []byte) []byte {
	if p.isOpen && p.omitted == 0 {
		if p.description == nil {
			return dst
		}
		return append(appendName(dst, "description"), p.description...)
	}
	dst = appendName(dst, "description")
	if p.description == nil {
		dst = append(dst, `"(`...)
	} else {
		dst = append(dst, p.description[:len(p.description)-1]...)
		dst = append(dst, " ("...)
	}
	if p.isOpen {
		dst = strconv.AppendInt(dst, int64(p.omitted), 10)
		return append(dst, ` more properties are cut)"`...)
	}
	for name := range (p.shape.likelyTypes() &^ nullType).each {
		dst = append(append(dst, name...), ", "...)
	}
	return append(dst, `schema cut)"`...)
}

func (p *place) appendEnum(dst []byte) []byte {
	if p.shape.enum == nil {
		return dst
	}
	dst = append(appendName(dst, "enum"), '[')
	for _, value := range p.shape.enum {
		dst = append(appendComma(dst), value...)
	}
	if p.allowsNull() && !p.shape.allows(null) {
		dst = append(appendComma(dst), null...)
	}
	return append(dst, ']')
}

func (p *place) appendMembers(dst []byte) []byte {
	sh := p.shape
	properties := p.partsIn(asProperty)
	if len(properties) > 0 || p.role == asRoot && sh.types == objectType {
		dst = append(appendName(dst, "properties"), '{')
		for i := range properties {
			dst = properties[i].appendTo(appendName(dst, properties[i].name))
		}
		dst = append(dst, '}')
	}
	if p.use != asPatch && p.use != asOutput {
		dst = p.appendRequired(dst)
	}
	// What is not shown must not fall under the rule for other members.
	if len(properties) < len(sh.properties) {
		return dst
	}
	if others := p.partsIn(asOthers); len(others) > 0 {
		return others[0].appendTo(appendName(dst, "additionalProperties"))
	}
	if sh.isClosed && p.use != asPatch && p.use != asOutput {
		dst = append(appendName(dst, "additionalProperties"), "false"...)
	}
	return dst
}

func (p *place) appendRequired(dst []byte) []byte {
	start := len(dst)
	dst = append(appendName(dst, "required"), '[')
	empty := len(dst)
	for _, name := range p.shape.required {
		if !p.hides(name) {
			dst = rawjson.AppendQuote(appendComma(dst), name)
		}
	}
	if len(dst) == empty {
		return dst[:start]
	}
	return append(dst, ']')
}

// hides reports whether p, or a schema of which it is an alternative, has a property of this name that is no input.
func (p *place) hides(name string) bool {
	// The properties of an open place have been read.
	if n := p.shape.find(name); n != nil && n.shape.Load().isHidden(p.use) {
		return true
	}
	return p.role == asAlternative && p.parent.hides(name)
}

func (p *place) appendItems(dst []byte) []byte {
	if prefix := p.partsIn(asPrefix); len(prefix) > 0 {
		dst = appendList(appendName(dst, "prefixItems"), prefix)
	}
	if items := p.partsIn(asItems); len(items) > 0 {
		return items[0].appendTo(appendName(dst, "items"))
	}
	if p.shape.types&arrayType != 0 { // Model APIs refuse an array with no items.
		dst = append(appendName(dst, "items"), "{}"...)
	}
	return dst
}

func (p *place) appendUnions(dst []byte) []byte {
	alternatives := p.partsIn(asAlternative)
	switch len(p.shape.unions) {
	case 0:
		return dst
	case 1:
		return appendList(appendName(dst, "anyOf"), alternatives)
	}
	dst = append(appendName(dst, "allOf"), '[')
	for _, union := range p.shape.unions {
		dst = append(appendComma(dst), `{"anyOf":`...)
		dst = append(appendList(dst, alternatives[:len(union)]), '}')
		alternatives = alternatives[len(union):]
	}
	return append(dst, ']')
}

func (p *place) partsIn(r role) []place {
	start := 0
	for start < len(p.parts) && p.parts[start].role < r {
		start++
	}
	end := start
	for end < len(p.parts) && p.parts[end].role == r {
		end++
	}
	return p.parts[start:end]
}

func appendList(dst []byte, places []place) []byte {
	dst = append(dst, '[')
	for i := range places {
		dst = places[i].appendTo(appendComma(dst))
	}
	return append(dst, ']')
}

func appendKeywords(dst []byte, keywords []keyword) []byte {
	for _, k := range keywords {
		dst = append(appendName(dst, k.name), k.value...)
	}
	return dst
}

// appendName starts a member of the object that dst ends in.
func appendName(dst []byte, name string) []byte {
	return append(rawjson.AppendQuote(appendComma(dst), name), ':')
}

// appendComma appends a comma if dst ends in a value.
func appendComma(dst []byte) []byte {
	switch dst[len(dst)-1] {
	case '{', '[', ':':
		return dst
	}
	return append(dst, ',')
}
