package skillfile_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Whatever a server sends, a valid entry's files lie in its folder, and only content with a listed digest passes.
func FuzzEntry(f *testing.F) {
	main := mcp.NewSkillFile(root+"/SKILL.md", []byte(instructions))
	other := mcp.NewSkillFile(root+"/a%20b/c.md", []byte("text"))
	files, _ := json.Marshal([]mcp.SkillFile{main, other})
	start := `{"uri":"` + main.URI + `","frontmatter":` + fields + `,"resources":`
	f.Add(start+string(files)+"}", "a b/c.md", "text")
	f.Add(start+string(files)+"}", "SKILL.md", instructions)
	f.Add(start+`"dynamic"}`, root+"/%2e%2e/x", "")
	f.Fuzz(func(t *testing.T, entry, name, content string) {
		var skill mcp.Skill
		if json.Unmarshal([]byte(entry), &skill) != nil || skill.Validate() != nil {
			return
		}
		isListed := false
		for _, file := range skill.Files {
			if path, _ := skill.Path(file.URI); !skill.Dynamic && !filepath.IsLocal(strings.ReplaceAll(path, `\`, "/")) {
				t.Errorf("%q is at %q", file.URI, path)
			}
			isListed = isListed || file.Digest == mcp.NewSkillFile("", []byte(content)).Digest
		}
		result := &mcp.ResourceResult{Contents: []mcp.ResourceContents{{Text: content}}}
		if skillfile.Verify(skill, name, result) == nil && !skill.Dynamic && !isListed {
			t.Errorf("%q passed as %q of %s", content, name, entry)
		}
	})
}
