package telemetry

import (
	"strings"
	"sync"
)

// other stands for a value that is unknown, or one too many.
const other = "_OTHER"

const (
	maxNames         = 1000
	maxUnprovenNames = 100 // first seen in a request that failed
	maxCodes         = 32
	maxNameBytes     = 128
	maxURIBytes      = 512
)

// A vocabulary is the values that one attribute of a metric has taken.
type vocabulary struct {
	mu    sync.RWMutex
	words map[string]bool
	used  map[int]int // by the size of the allowance
}

// admit returns word if it is known or fits an allowance of that size, and else other.
// Allowances are apart, so that made-up names cannot crowd out real ones.
func (v *vocabulary) admit(word string, allowance int) string {
	v.mu.RLock()
	known := v.words[word]
	v.mu.RUnlock()
	if known {
		return word
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.words == nil {
		v.words, v.used = map[string]bool{}, map[int]int{}
	}
	if !v.words[word] {
		if v.used[allowance] == allowance {
			return other
		}
		v.words[word] = true
		v.used[allowance]++
	}
	return word
}

// public returns the start of a peer's text without secrets, and as valid UTF-8, which exporters demand.
// It holds on to none of the message.
func (s *side) public(text string, limit int) string {
	if s.Redact != nil { // Before the cut, which could leave the start of a secret.
		text = s.Redact(text)
	}
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}

// publicURI leaves out the parts of a URI that carry credentials or content.
func (s *side) publicURI(uri string) string {
	scheme, rest, ok := strings.Cut(uri, ":")
	if !ok {
		return other
	}
	if !strings.HasPrefix(rest, "/") { // As in data: and mailto:.
		rest = ""
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		if strings.Contains(rest[end:], "@") { // The cut may be inside a password.
			end = 0
		}
		rest = rest[:end]
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && !strings.HasPrefix(rest, "///") {
		rest = "//" + rest[at+1:]
	}
	return s.public(scheme+":"+rest, maxURIBytes)
}
