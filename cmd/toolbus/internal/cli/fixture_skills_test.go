package cli_test

import (
	"context"
	"fmt"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

// skilled offers skills, two of them under one name, and sends other bytes for one file than its entry says.
func skilled() mcp.Handler {
	skill := func(name, description string) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, "---\nname: %s\ndescription: %+q\nlicense: %+[2]q\n---\nSteps of %[1]s.\n", name, description)}
	}
	s := server.New("skilled", skills.From(fstest.MapFS{
		"git/SKILL.md":             skill("git", "Commit well."),
		"git/notes/a b.txt":        {Data: []byte("spaced")},
		"git/notes/stale.txt":      {Data: []byte("listed")},
		"billing/refunds/SKILL.md": skill("refunds", garble),
		"support/refunds/SKILL.md": skill("refunds", "Calm a customer."),
	}))
	s.Add(server.Resource("note://all/today", func(context.Context, struct{}) (string, error) { return "no skill", nil }))
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Name == "skill://git/notes/stale.txt" || req.Name == "skill://git/unlisted.txt" {
			return mcp.NewResult(mcp.ResourceResult{Contents: []mcp.ResourceContents{{URI: req.Name, Text: "edited"}}})
		}
		return s.ServeMCP(ctx, req)
	})
}
