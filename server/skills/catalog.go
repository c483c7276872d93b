package skills

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// A catalog is what a server says of its skills. Its keys are normalized URIs.
type catalog struct {
	cache     server.Cache
	entries   map[string]json.RawMessage
	folders   map[string]map[string]json.RawMessage // the children of each
	resources []server.Feature
}

func newCatalog(found []*skill, cache server.Cache) *catalog {
	c := &catalog{cache: cache, entries: map[string]json.RawMessage{}, folders: map[string]map[string]json.RawMessage{}}
	listed := map[*file]mcp.SkillFile{} // A file of a nested skill is in several entries.
	for _, s := range found {
		listed[s.main] = c.addFile(s.main, s.frontmatter.Text("name"), s.frontmatter.Text("description"))
	}
	for _, s := range found {
		entry := mcp.Skill{URI: uriOf(s.main.path), Frontmatter: s.frontmatter}
		for _, f := range s.files {
			if _, ok := listed[f]; !ok {
				listed[f] = c.addFile(f, path.Base(f.path), "")
			}
			entry.Files = append(entry.Files, listed[f])
		}
		for _, folder := range s.folders {
			c.addFolder(folder)
		}
		c.entries[uri.Normalize(entry.URI)] = rawjson.MustMarshal(entry)
	}
	return c
}

// addFile makes a file a resource, and returns its entry.
func (c *catalog) addFile(f *file, name, description string) mcp.SkillFile {
	entry := mcp.NewSkillFile(uriOf(f.path), f.content)
	contents := mcp.ResourceContents{URI: entry.URI, Blob: f.content}
	if travelsAsText(f.content) {
		contents = mcp.ResourceContents{URI: entry.URI, Text: string(f.content)}
	}
	contents.MIMEType = mimeType(f.path, contents.Blob == nil)
	read := func(context.Context, struct{}) (mcp.ResourceContents, error) { return contents, nil }
	c.resources = append(c.resources, server.Resource(entry.URI, read).Name(name).Describe(description).MIMEType(contents.MIMEType).Cache(c.cache))
	c.addChild(f.path, mcp.Resource{URI: entry.URI, Name: name, Description: description, MIMEType: contents.MIMEType, Size: entry.Size})
	return entry
}

// travelsAsText is false for text with so many escapes in JSON that a message would not hold it.
func travelsAsText(content []byte) bool {
	return files.IsText(content) && len(rawjson.AppendQuoteBytes(nil, content)) <= base64.StdEncoding.EncodedLen(mcp.MaxSkillBytes)
}

// addFolder returns the children of a folder, which it adds with its parents if need be.
func (c *catalog) addFolder(folder string) map[string]json.RawMessage {
	key := uri.Normalize(uriOf(folder))
	if c.folders[key] == nil {
		c.folders[key] = map[string]json.RawMessage{}
		c.addChild(folder, mcp.Resource{URI: uriOf(folder), Name: path.Base(folder), MIMEType: mcp.DirectoryMIMEType})
	}
	return c.folders[key]
}

func (c *catalog) addChild(child string, resource mcp.Resource) {
	if parent := path.Dir(child); parent != "." {
		c.addFolder(parent)[resource.URI] = rawjson.MustMarshal(resource)
	}
}

func (c *catalog) extension() server.Extension {
	folders := map[string]mcp.HandlerFunc{}
	for key, children := range c.folders {
		folders[key] = server.ListMethod("resources", children, server.Cache{})
	}
	readFolder := func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		asked := req.Params.Text("uri")
		list := folders[uri.Normalize(strings.TrimSuffix(asked, "/"))]
		if list == nil {
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "%.200q is no folder of this server's skills", asked)
		}
		return list(ctx, req)
	}
	return server.Extension{
		Name:     mcp.ExtensionSkills,
		Settings: map[string]bool{"directoryRead": true},
		Features: c.resources,
		Methods: map[string]mcp.HandlerFunc{
			mcp.MethodListSkills:    server.ListMethod("skills", c.entries, c.cache),
			mcp.MethodGetSkill:      c.get,
			mcp.MethodReadDirectory: readFolder,
		},
	}
}

func (c *catalog) get(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
	asked := req.Params.Text("uri")
	entry := c.entries[uri.Normalize(asked)]
	if entry == nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "this server has no skill at %.200q; send the URI of a skill's %s", asked, mcp.SkillFileName)
	}
	res, err := mcp.NewResult(c.cache.Hint())
	if err != nil {
		return nil, err
	}
	res.Fields = res.Fields.With("skill", entry)
	return res, nil
}

// uriOf escapes only what a URI cannot hold, so that a relative path such as "logo@2x.png" resolves to the listed URI.
func uriOf(slashed string) string {
	const inHost = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~!$&'()*+,;="
	const inPath = inHost + ":@/"
	allowed := inHost
	escaped := []byte("skill://")
	for _, c := range []byte(slashed) {
		if c == '/' {
			allowed = inPath
		}
		if strings.IndexByte(allowed, c) >= 0 {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}

// parents yields the folders that a path lies in, from the nearest.
func parents(slashed string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for parent := path.Dir(slashed); parent != "." && yield(parent); {
			parent = path.Dir(parent)
		}
	}
}
