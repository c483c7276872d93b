// Package frontmatter reads the YAML at the top of a SKILL.md.
package frontmatter

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/yamljson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// These are the Python SDK's limits too. The format's own fields take under 2,000 characters.
	maxLength = 65_536
	maxDepth  = 32
)

var (
	fence = lazy.Regexp(`(?m)^---[ \t]*$`)

	// colonInText finds a field whose unquoted text has a colon that YAML takes for the start of a mapping.
	colonInText = lazy.Regexp(`(?m)^ *([\w-]+): +[^\s"'\[{|>&*!#][^#\n]*:(?: |$)`)
)

// Clean returns a text as people save it in UTF-8, with no byte order mark and with plain line ends.
func Clean(saved []byte) []byte {
	return bytes.ReplaceAll(files.Text(saved), []byte("\r\n"), []byte("\n"))
}

// Read returns the frontmatter of a Markdown file as JSON. A date stays the text that was written.
// Server and host must read it alike, so YAML that parsers disagree on is refused.
func Read(saved []byte) (mcp.Object, error) {
	text := Clean(saved)
	if !files.IsText(text) {
		return nil, errors.New("it is not text in UTF-8; save it as that")
	}
	fences := fence().FindAllIndex(text, 2)
	if len(fences) == 0 || fences[0][0] != 0 {
		return nil, errors.New("its first line must be ---, followed by its name and description in YAML")
	}
	if len(fences) == 1 {
		return nil, errors.New("its frontmatter has no end; add a line of --- after the last field")
	}
	yaml := text[fences[0][1]:fences[1][0]] // From the first line's end, so that errors count the file's lines.
	if utf8.RuneCount(yaml) > maxLength {
		return nil, fmt.Errorf("its frontmatter is over the limit of %d characters", maxLength)
	}
	json, err := yamljson.ConvertStrict(yaml, maxDepth)
	if err != nil {
		return nil, fmt.Errorf("its frontmatter %w%s", err, colonHint(yaml))
	}
	fields := mcp.Split(json)
	if fields == nil {
		return nil, errors.New(`its frontmatter must be fields such as "name: refunds", with a space after each colon`)
	}
	return fields, nil
}

func colonHint(yaml []byte) string {
	found := colonInText().FindSubmatch(yaml)
	if found == nil {
		return ""
	}
	return fmt.Sprintf("; the text of %q has a colon, so put it in quotes", found[1])
}
