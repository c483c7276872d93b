package skills_test

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

func text(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }

func skillNamed(name string) *fstest.MapFile {
	return text("---\nname: " + name + "\ndescription: About " + name + ".\n---\nDo it.\n")
}

func library() fstest.MapFS {
	return fstest.MapFS{
		"README.md":                          text("in no skill"),
		"git/SKILL.md":                       skillNamed("git"),
		"billing/refunds/SKILL.md":           skillNamed("refunds"),
		"billing/refunds/empty.txt":          text(""),
		"billing/refunds/forms/a b#1%{é}.md": text("\ufeffkept\r\nas it is"),
		"billing/refunds/logo.png":           text("\x89PNG\x00\xff"),
		"billing/refunds/abroad/SKILL.md":    skillNamed("abroad"),
	}
}

func collect[T any](t *testing.T, all iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range all {
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}

// paths returns each skill's folder, and the paths of its files.
func paths(t *testing.T, h mcp.Handler) string {
	t.Helper()
	var lines []string
	for _, skill := range collect(t, client.New(h).Skills(t.Context())) {
		line := skill.Root() + ":"
		for _, f := range skill.Files {
			path, _ := skill.Path(f.URI)
			line += " " + path
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestSkillsAreListedAndRead(t *testing.T) {
	folder := library()
	mcptest.Run(t, server.New("s", skills.From(folder), server.Config{PageSize: 2}), func(t *testing.T, conn mcp.Handler) {
		want := "skill://billing/refunds: SKILL.md abroad/SKILL.md empty.txt forms/a b#1%{é}.md logo.png\n" +
			"skill://billing/refunds/abroad: SKILL.md\n" +
			"skill://git: SKILL.md"
		if got := paths(t, conn); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		c := client.New(conn)
		skill, err := c.Skill(t.Context(), "skill://billing/refunds/SKILL.md")
		if err != nil || skill.Description() != "About refunds." {
			t.Fatalf("got %+v, %v", skill, err)
		}
		for _, f := range skill.Files {
			res, err := c.ReadResource(t.Context(), f.URI)
			if err != nil {
				t.Fatal(err)
			}
			path, _ := skill.Path(f.URI)
			if err := f.Verify(res.Contents[0]); err != nil || !bytes.Equal(res.Contents[0].Bytes(), folder["billing/refunds/"+path].Data) {
				t.Errorf("%s: got %+v, %v", path, res.Contents, err)
			}
		}
		var children []string
		for _, r := range collect(t, c.ReadDirectory(t.Context(), skill.Root())) {
			children = append(children, r.Name+" "+r.MIMEType)
		}
		if want := []string{"refunds text/markdown", "abroad inode/directory", "empty.txt text/plain", "forms inode/directory", "logo.png image/png"}; !slices.Equal(children, want) {
			t.Errorf("got %q, want %q", children, want)
		}
	})
}
