package redact

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A pass cleans one message, and notes what it did.
type pass struct {
	secrets *mask.Index
	mask    string
	reveal  bool // tag characters

	hid, revealed bool
	exposed       map[string]bool // texts that hold a secret, and are left since they are sent back
}

func (p *pass) text(text string) string { return p.textAt(text, data) }

func (p *pass) textAt(text string, at place) string {
	if p.reveal { // First, since tags can spell a secret.
		if revealed := mask.RevealTags(text); revealed != text {
			p.revealed = true
			text = revealed
			at = data // It can no longer be sent back.
		}
	}
	hidden := p.secrets.Hide(text, p.mask)
	switch {
	case hidden == text:
	case at == verbatim, at == link && !isWebAddress(text), at == preset && p.exposed[text]:
		if p.exposed == nil {
			p.exposed = map[string]bool{}
		}
		p.exposed[text] = true
		return text
	default:
		p.hid = true
	}
	return hidden
}

func isWebAddress(uri string) bool {
	scheme, _, _ := strings.Cut(uri, ":")
	return strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http")
}

// object returns o itself if it is clean.
func (p *pass) object(o mcp.Object, at place) (_ mcp.Object, changed bool) {
	for i, m := range o {
		value, differs := p.json(m.Value, at.member(m.Name))
		name := p.text(m.Name)
		if !differs && name == m.Name {
			continue
		}
		if !changed {
			o = slices.Clone(o)
			changed = true
		}
		for name != m.Name && o.Get(name) != nil {
			name += "'"
		}
		o[i] = mcp.Member{Name: name, Value: value}
	}
	return o, changed
}

// json rewrites only the strings and numbers that need it.
func (p *pass) json(raw []byte, at place) (clean []byte, changed bool) {
	if !p.suspects(raw) {
		return raw, false
	}
	var suspects []scalar
	for s := range scalars(raw, at) {
		if !p.suspects(raw[s.start:s.end]) {
			continue
		}
		suspects = append(suspects, s)
		if s.place == verbatim { // Ahead of the rest, since a default may come before its enum.
			p.textAt(s.text(raw), verbatim)
		}
	}
	var copied, names int
	for _, s := range suspects {
		text := s.text(raw)
		cleaned := p.textAt(text, s.place)
		if cleaned == text {
			continue
		}
		if s.isName {
			names++
			if names > 1 { // The names in an object must stay distinct.
				cleaned = fmt.Sprintf("%s (%d)", cleaned, names)
			}
		}
		clean = rawjson.AppendQuote(append(clean, raw[copied:s.start]...), cleaned)
		copied = s.end
	}
	if clean == nil {
		return raw, false
	}
	return slices.Concat(clean, raw[copied:]), true
}

// suspects is false for nearly all JSON that needs no change, and for none that does.
func (p *pass) suspects(raw []byte) bool {
	return p.reveal && mayHoldTag(raw) || p.secrets.MayHold(raw)
}

// mayHoldTag looks for a tag's first byte in UTF-8, and for its high surrogate.
func mayHoldTag(raw []byte) bool {
	if bytes.IndexByte(raw, 0xF3) >= 0 {
		return true
	}
	for {
		i := rawjson.Index(raw, `\u`)
		if i < 0 {
			return false
		}
		raw = raw[i+len(`\u`):]
		if len(raw) >= 4 && raw[0]|0x20 == 'd' && raw[1]|0x20 == 'b' && raw[2] == '4' {
			return true
		}
	}
}

// A scalar is a string or a number in some JSON.
type scalar struct {
	start, end int
	place      place
	isName     bool // of a member
}

func (s scalar) text(raw []byte) string {
	if raw[s.start] == '"' {
		return rawjson.String(raw[s.start:s.end])
	}
	return string(raw[s.start:s.end])
}

// scalars yields each string and number in valid JSON, whose own place is at.
func scalars(raw []byte, at place) iter.Seq[scalar] {
	return func(yield func(scalar) bool) {
		var objects []place // those that are open
		for i := 0; i < len(raw); {
			s := scalar{start: i, end: scalarEnd(raw, i), place: at}
			if s.end == i {
				if raw[i] == '{' {
					objects = append(objects, at)
				} else if raw[i] == '}' && len(objects) > 0 {
					at = objects[len(objects)-1]
					objects = objects[:len(objects)-1]
				}
				i++
				continue
			}
			i = s.end
			s.isName = len(objects) > 0 && bytes.HasPrefix(bytes.TrimLeft(raw[i:], " \t\r\n"), []byte(":"))
			if s.isName {
				object := objects[len(objects)-1]
				s.place = data
				if object.keepsNames() {
					s.place = verbatim
				}
				at = data
				if object != data {
					at = object.member(s.text(raw))
				}
			}
			if !yield(s) {
				return
			}
		}
	}
}

// scalarEnd returns the end of the string or number that starts at i, or i if none does.
func scalarEnd(raw []byte, i int) int {
	switch c := raw[i]; {
	case c == '"':
		for i++; i < len(raw) && raw[i] != '"'; i++ {
			if raw[i] == '\\' {
				i++
			}
		}
		return min(i+1, len(raw))
	case c == '-' || '0' <= c && c <= '9':
		for i < len(raw) && strings.IndexByte("0123456789+-.eE", raw[i]) >= 0 {
			i++
		}
	}
	return i
}
