// Package redact keeps the secrets that a server was given out of what it sends back.
//
// It stops accidents, such as an error that quotes a request or a tool that
// prints its environment. A server that means to leak can choose an encoding of its own.
package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// minSecret is the shortest value that is hidden. To hide every "1"
// because of ?v=1 would garble messages and protect nothing.
const minSecret = 6

// Secrets is a set of values to hide. The zero value is ready, and it is safe for concurrent use.
type Secrets struct {
	// Mask stands for a secret. It defaults to [redacted].
	Mask string

	mu      sync.Mutex
	needles map[string]string // see [needle]
	added   map[string]bool
	owned   map[string][]*needle  // further needles, by owner
	filled  atomic.Bool           // with any secret
	built   atomic.Pointer[index] // nil after a change
}

// Add hides values from now on. Of a header's value such as "Bearer X" it also hides X.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		s.add(strings.TrimSpace(value))
	}
}

// Set hides values in place of those that were last set for owner.
func (s *Secrets) Set(owner string, values ...string) {
	var own Secrets
	own.Add(values...)
	needles := newNeedles(own.needles) // Here and once, since each change has the index built anew.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owned == nil {
		s.owned = map[string][]*needle{}
	}
	if s.owned[owner] = needles; needles == nil {
		delete(s.owned, owner)
	}
	s.built.Store(nil)
	s.filled.Store(len(s.needles)+len(s.owned) > 0)
}

func (s *Secrets) add(value string) {
	if len(value) < minSecret || s.added[value] {
		return
	}
	if s.added == nil {
		s.added, s.needles = map[string]bool{}, map[string]string{}
	}
	s.added[value] = true
	s.needles[value] = ""
	s.needles[strings.ReplaceAll(value, " ", "+")] = "" // as in a query
	if decoded, _ := url.QueryUnescape(value); len(decoded) >= minSecret {
		s.needles[decoded] = ""
	}
	quoted := rawjson.Quote(value)
	for _, spelling := range []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value)} {
		s.addBase64(spelling)
	}
	s.built.Store(nil)
	s.filled.Store(true)

	scheme, credentials, _ := strings.Cut(value, " ")
	credentials = strings.TrimSpace(credentials)
	switch strings.ToLower(scheme) {
	case "basic":
		if pair, err := base64.StdEncoding.DecodeString(credentials); err == nil {
			user, password, _ := strings.Cut(string(pair), ":")
			s.add(cmp.Or(password, user)) // Some services take their key as the user.
		}
		fallthrough
	case "bearer", "token", "dpop", "apikey", "api-key", "key", "bot", "oauth", "ssws":
		s.add(credentials)
	}
}

// addBase64 adds the characters of base64 that depend on value alone, for each place in a group of three bytes.
// Their stand-in encodes as many asterisks, so that a blob stays valid and keeps its length.
func (s *Secrets) addBase64(value string) {
	for offset := range 3 {
		encode := func(encoding *base64.Encoding, text string) string {
			encoded := encoding.EncodeToString([]byte("  "[:offset] + text))
			return encoded[(offset*8+5)/6 : (offset+len(text))*8/6]
		}
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			if text := encode(encoding, value); !s.added[text] {
				s.needles[text] = encode(encoding, strings.Repeat("*", len(value)))
			}
		}
	}
}

// index returns nil if there are no secrets.
func (s *Secrets) index() *index {
	if x := s.built.Load(); x != nil || !s.filled.Load() {
		return x
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.built.Load() == nil && s.filled.Load() {
		needles := newNeedles(s.needles)
		for _, own := range s.owned {
			needles = append(needles, own...)
		}
		s.built.Store(newIndex(needles, cmp.Or(s.Mask, "[redacted]")))
	}
	return s.built.Load()
}

// Text returns text with each secret hidden.
func (s *Secrets) Text(text string) string { return s.pass(false).text(text) }

// JSON returns valid JSON with each secret hidden. If it holds none, that is raw itself.
func (s *Secrets) JSON(raw []byte) []byte {
	clean, _ := s.pass(false).json(raw)
	return clean
}

// A pass cleans one message.
type pass struct {
	secrets *index
	reveal  bool // tag characters
}

func (s *Secrets) pass(reveal bool) pass { return pass{s.index(), reveal} }

func (p pass) text(text string) string {
	if p.reveal { // First, since tags can spell a secret.
		text = safetext.RevealTags(text)
	}
	return p.secrets.hide(text)
}

// json rewrites only the strings and numbers that need it.
func (p pass) json(raw []byte) (clean []byte, changed bool) {
	if !p.suspects(raw) {
		return raw, false
	}
	copied, names := 0, 0
	for start, end := range scalars(raw) {
		token := raw[start:end]
		if !p.suspects(token) {
			continue
		}
		text := string(token)
		if token[0] == '"' {
			text = rawjson.String(token)
		}
		cleaned := p.text(text)
		if cleaned == text {
			continue
		}
		if bytes.HasPrefix(bytes.TrimLeft(raw[end:], " \t\r\n"), []byte(":")) {
			if names++; names > 1 { // The names in an object must stay distinct.
				cleaned = fmt.Sprintf("%s (%d)", cleaned, names)
			}
		}
		clean = rawjson.AppendQuote(append(clean, raw[copied:start]...), cleaned)
		copied = end
	}
	if clean == nil {
		return raw, false
	}
	return slices.Concat(clean, raw[copied:]), true
}

// suspects is false for nearly all JSON that needs no change, and for none that does.
func (p pass) suspects(raw []byte) bool {
	return p.reveal && mayHoldTag(raw) || p.secrets != nil && p.secrets.mayHold(view(raw))
}

// mayHoldTag looks for a tag's first byte in UTF-8, and for its high surrogate.
func mayHoldTag(raw []byte) bool {
	if bytes.IndexByte(raw, 0xF3) >= 0 {
		return true
	}
	for found := true; found; {
		if _, raw, found = bytes.Cut(raw, []byte(`\u`)); len(raw) >= 4 && raw[0]|0x20 == 'd' && raw[1]|0x20 == 'b' && raw[2] == '4' {
			return true
		}
	}
	return false
}

// scalars yields the bounds of each string and number in valid JSON.
func scalars(raw []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(raw); {
			start := i
			switch c := raw[i]; {
			case c == '"':
				for i++; i < len(raw) && raw[i] != '"'; i++ {
					if raw[i] == '\\' {
						i++
					}
				}
				i = min(i+1, len(raw))
			case c == '-' || '0' <= c && c <= '9':
				for i < len(raw) && strings.IndexByte("0123456789+-.eE", raw[i]) >= 0 {
					i++
				}
			default:
				i++
				continue
			}
			if !yield(start, i) {
				return
			}
		}
	}
}
