package catalog

import (
	"iter"
	"strings"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// skillSuffix ends the URI of every skill.
const skillSuffix = "/" + mcp.SkillFileName

// maxSkillDepth bounds the segments of a URI that are searched for a skill's directory.
const maxSkillDepth = 32

// SkillsAbove yields the URIs that a skill would have if a file or directory were part of it, outermost first.
func SkillsAbove(uri string) iter.Seq[string] {
	return func(yield func(string) bool) {
		end := 0
		for range maxSkillDepth {
			length := strings.IndexByte(uri[end:], '/')
			if length < 0 {
				yield(uri + skillSuffix)
				return
			}
			end += length
			if dir := uri[:end]; !strings.HasSuffix(dir, ":") && !strings.HasSuffix(dir, "/") && !yield(dir+skillSuffix) {
				return
			}
			end++
		}
	}
}
