package pin

import (
	"context"
	"encoding/base64"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// listResources leaves out what the scan blocks, and a policy that is wider than its page's pin.
// Resources come and go like files, so they are not pinned.
func (p *Pinned) listResources(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := p.next.ServeMCP(ctx, req)
	if err != nil || rawjson.Kind(res.Fields.Get("resources")) != '[' {
		return res, err
	}
	s := p.view(ctx)
	var clean [][]byte
	var blocked []string
	altered := false
	for resource := range rawjson.Elements(res.Fields.Get("resources")) {
		if _, blocks := scan.Blocks(resource); blocks {
			blocked = append(blocked, p.lock.redactions.hideText(rawjson.String(rawjson.Get(resource, "uri"))))
			continue
		}
		if rawjson.Get(resource, "_meta") != nil {
			if err := s.loadOwn(ctx); err != nil {
				return nil, err
			}
		}
		if p.asksForMore(s, resource) {
			s.policies.Store(nil) // The page's next read must see it, and say why the page is withheld.
			resource = mcp.Split(resource).Without("_meta").JSON()
			altered = true
			s.narrowed.Store(true)
		}
		clean = append(clean, resource)
	}
	if blocked == nil && !altered {
		return res, nil
	}
	s.log.names("the scan blocked resources, which are not listed", "resource", blocked)
	return withResources(res, clean), nil
}

func withResources(res *mcp.Result, resources [][]byte) *mcp.Result {
	page := *res
	page.Fields = res.Fields.With("resources", rawjson.Array(resources))
	return &page
}

// read holds pages and the files of skills to their pins, and passes other reads on.
func (p *Pinned) read(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	s := p.view(ctx)
	if err := s.loadOwn(ctx); err != nil {
		return nil, err
	}
	serve := p.readSkillFile
	if pins := p.pins(s); hasScheme(req.Name, mcp.PageScheme) || pins.namesPage(req.Name) {
		serve = p.readPage
	} else if inSkill, err := p.mayBeInSkill(ctx, s, req); err != nil {
		return nil, err
	} else if !inSkill {
		return p.next.ServeMCP(ctx, req)
	}
	res, err := serve(ctx, s, req)
	if err == nil && !jsontext.Value(res.Fields.JSON()).IsValid(rawjson.Options) {
		return nil, mcp.Errorf(mcp.CodeInternal, "the server's answer repeats a JSON key, so readers would differ on its meaning")
	}
	return res, err
}

func hasScheme(uri, scheme string) bool {
	return len(uri) >= len(scheme) && strings.EqualFold(uri[:len(scheme)], scheme)
}

// partsOf returns the bytes of each text and blob in the result of a read.
func partsOf(res *mcp.Result) (parts [][]byte) {
	for content := range rawjson.Elements(res.Fields.Get("contents")) {
		for name, value := range rawjson.Members(content) {
			isBlob := strings.EqualFold(string(name), "blob") // as some clients read it
			if !isBlob && !strings.EqualFold(string(name), "text") || rawjson.IsNull(value) {
				continue
			}
			part := []byte(rawjson.String(value))
			if isBlob {
				if decoded, err := base64.StdEncoding.AppendDecode(nil, part); err == nil {
					part = decoded
				}
			}
			parts = append(parts, part)
		}
	}
	return parts
}
