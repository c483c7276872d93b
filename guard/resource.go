package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// namedByURI gives a request its URI for a Name, as a read has it, so that approvals and the audit log go by that.
func namedByURI(req *mcp.Request) *mcp.Request {
	named := *req
	named.Name = req.Params.Text("uri")
	return &named
}

// subjectOf counts a request for a skill's entry, or for a directory, as a read of its URI.
func subjectOf(server string, req *mcp.Request) subject {
	if req.Method == mcp.MethodGetSkill || req.Method == mcp.MethodReadDirectory {
		return subject{server, mcp.MethodReadResource, req.Params.Text("uri")}
	}
	return subject{server, req.Method, req.Name}
}

// listSkills leaves out the skills whose SKILL.md a rule denies, since an entry holds a part of that file.
func (h *handler) listSkills(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := redact.RefuseMarks(h.next).ServeMCP(ctx, req)
	policy := h.guard.policy.Load()
	if err != nil || len(policy.rules) == 0 || res.Fields.Get("skills") == nil {
		return res, err
	}
	open := slices.DeleteFunc(slices.Collect(rawjson.Elements(res.Fields.Get("skills"))), func(skill []byte) bool {
		uri := rawjson.String(rawjson.Get(skill, "uri"))
		return policy.action(mcp.CallerFrom(ctx), subject{h.Name, mcp.MethodReadResource, uri}) == Deny
	})
	page := *res
	page.Fields = res.Fields.With("skills", rawjson.Array(open))
	return &page, nil
}

// mustStayIntact reports whether a result is a page that its client will draw, or a file that it will check against a digest.
func (h *handler) mustStayIntact(ctx context.Context, req *mcp.Request, res *mcp.Result) bool {
	if req.Method != mcp.MethodReadResource {
		return false
	}
	if strings.HasPrefix(req.Name, mcp.PageScheme) && req.DrawsPages() {
		for content := range rawjson.Elements(res.Fields.Get("contents")) {
			if rawjson.String(rawjson.Get(content, "mimeType")) == mcp.PageMIMEType {
				return true
			}
		}
	}
	return h.pinned != nil && h.pinned.HasDigest(ctx, req.Name)
}
