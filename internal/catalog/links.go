package catalog

import (
	"bytes"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxLinks is how many of a server's latest links are remembered, at least.
const maxLinks = 2048

// Links remember the URIs that a server has linked to, since it need not list them.
type Links struct {
	mu            sync.Mutex
	recent, older map[string]bool // by digest, since a URI may be long
}

// skillMark tells the URI of a skill from a link.
const skillMark = "skill "

var linkType = []byte(`"` + mcp.ContentLink + `"`)

// Learn takes the links in an array of content blocks.
func (s *Links) Learn(content []byte) {
	if rawjson.Index(content, string(mcp.ContentLink)) >= 0 {
		for block := range rawjson.Elements(content) {
			s.LearnBlock(block)
		}
	}
}

// LearnBlock takes one content block, if it is a link.
func (s *Links) LearnBlock(block []byte) {
	if !bytes.Equal(rawjson.Get(block, "type"), linkType) {
		return
	}
	s.add(rawjson.String(rawjson.Get(block, "uri")))
}

// LearnSkill takes the URI of a skill that the server has described, since it need not list those either.
func (s *Links) LearnSkill(uri string) { s.add(skillMark + uri) }

// HasSkill reports whether a skill is among the latest that the server has described.
func (s *Links) HasSkill(uri string) bool { return s.Has(skillMark + uri) }

// hasSkillWith reports whether a file or directory is part of one of those.
func (s *Links) hasSkillWith(uri string) bool {
	for skill := range SkillsAbove(uri) {
		if s.HasSkill(skill) {
			return true
		}
	}
	return false
}

func (s *Links) add(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recent == nil || len(s.recent) >= maxLinks {
		s.recent, s.older = map[string]bool{}, s.recent
	}
	s.recent[names.Digest(uri)] = true
}

// Has reports whether a URI is among the latest links.
func (s *Links) Has(uri string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recent != nil && (s.recent[names.Digest(uri)] || s.older[names.Digest(uri)])
}
