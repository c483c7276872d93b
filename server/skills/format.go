package skills

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// textFields are the fields whose length the Agent Skills format limits, in characters.
var textFields = []struct {
	name     string
	limit    int
	required bool
}{
	{"name", 64, true},
	{"description", 1024, true},
	{"compatibility", 500, false},
}

// checkFields holds the frontmatter of a skill in a folder of that name to the Agent Skills format.
// Other fields pass as they are, since hosts add their own.
func checkFields(fields mcp.Object, folder string) error {
	for _, f := range textFields {
		value := fields.Get(f.name)
		text := rawjson.String(value)
		switch length := utf8.RuneCountInString(text); {
		case value == nil && !f.required:
		case !rawjson.IsNull(value) && rawjson.Kind(value) != '"':
			return fmt.Errorf("its %s must be text; put it in quotes", f.name)
		case strings.TrimSpace(text) == "":
			return fmt.Errorf("its frontmatter needs a line %q with text after it", f.name+":")
		case length > f.limit:
			return fmt.Errorf("its %s has %d characters, and the limit is %d", f.name, length, f.limit)
		}
	}
	name := fields.Text("name")
	if !validName(name) {
		return fmt.Errorf("its name, %q, must be the letters a to z and digits, with single hyphens between them", name)
	}
	if name != folder {
		return fmt.Errorf("its name, %q, must be that of its folder, %q; rename one of them", name, folder)
	}
	return nil
}

func validName(name string) bool {
	for word := range strings.SplitSeq(name, "-") {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
			return false
		}
	}
	return true
}
