package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// drawsPages is what the console's clients declare.
var drawsPages = mcp.Object{{Name: mcp.ExtensionUI, Value: json.RawMessage(`{"mimeTypes":["` + mcp.PageMIMEType + `"]}`)}}

// A pageRequest names a tool by its server's own name for it.
type pageRequest struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
}

// An openedPage is all that a browser needs to draw a tool's page once.
type openedPage struct {
	Sandbox     string          `json:"sandbox"`
	HTML        string          `json:"html"`
	Policy      pagePolicy      `json:"csp"`
	Header      string          `json:"header"`
	Permissions json.RawMessage `json:"permissions,omitzero"` // as declared
	Borderless  bool            `json:"borderless"`
	Warnings    []string        `json:"warnings"`

	// Withheld says why the page's pin holds it back. Then only Reviews is set too, with what would release it.
	Withheld string        `json:"withheld,omitzero"`
	Reviews  []shownReview `json:"reviews,omitzero"`
}

// openPage reads a tool's page through the guards, and gives it a sandbox.
func (c *console) openPage(ctx context.Context, in pageRequest) (*openedPage, error) {
	if c.sandboxes.unsafe != nil {
		return nil, c.sandboxes.unsafe
	}
	ctx = operator(mcp.Detach(ctx))
	tool, err := c.findTool(ctx, in.Server, in.Tool)
	if err != nil {
		return nil, err
	}
	uri := uiOf(tool).Page
	if !strings.HasPrefix(uri, mcp.PageScheme) {
		return nil, fmt.Errorf("the tool's _meta.ui.resourceUri must start with %s, but is %.200q", mcp.PageScheme, uri)
	}
	page, err := c.readPage(ctx, in.Server, uri)
	if withheld, ok := errors.AsType[*pin.WithheldError](err); ok {
		return &openedPage{Withheld: c.describe(withheld), Reviews: c.reviewNow(ctx, in.Server)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%.200s could not be read: %w", uri, err)
	}
	declared := page.Meta.Get("ui")
	if declared == nil { // A server may declare it in its list of resources instead.
		for listed, err := range c.clientOf(in.Server).Resources(ctx) {
			if err == nil && listed.URI == uri {
				declared = listed.Meta.Get("ui")
			}
		}
	}
	settings := mcp.Split(declared)
	policy, warnings := readPolicy(mcp.Split(settings.Get("csp")))
	return &openedPage{
		Sandbox:     c.sandboxes.add(in.Server, policy),
		HTML:        strings.TrimPrefix(strings.ToValidUTF8(string(page.Bytes()), "\ufffd"), "\ufeff"),
		Policy:      policy,
		Header:      policy.header(),
		Permissions: settings.Get("permissions"),
		Borderless:  string(settings.Get("prefersBorder")) == "false",
		Warnings:    warnings,
	}, nil
}

func (c *console) readPage(ctx context.Context, server, uri string) (*mcp.ResourceContents, error) {
	read, err := c.clientOf(server).ReadResource(ctx, uri)
	if err != nil {
		return nil, err
	}
	if len(read.Contents) == 0 {
		return nil, errors.New("it has no contents")
	}
	i := slices.IndexFunc(read.Contents, func(part mcp.ResourceContents) bool {
		return strings.EqualFold(strings.ReplaceAll(part.MIMEType, " ", ""), mcp.PageMIMEType)
	})
	if i < 0 {
		return nil, fmt.Errorf("its mimeType must be %s, but is %.100q", mcp.PageMIMEType, read.Contents[0].MIMEType)
	}
	return &read.Contents[i], nil
}

// confine takes a request from the page in a sandbox, and returns the handler to send it to: the page's
// own server. It gives a tool the gateway's name, and refuses all that a page may not ask.
func (c *console) confine(ctx context.Context, sandbox string, req *mcp.Request) (mcp.Handler, error) {
	server, err := c.sandboxes.serverOf(sandbox)
	if err != nil {
		return nil, err
	}
	ctx = operator(ctx)
	switch req.Method {
	case mcp.MethodCallTool:
		if c.routesBareName(ctx, server, req.Name) {
			break
		}
		tool, err := c.findTool(ctx, server, req.Name)
		if err != nil {
			return nil, err
		}
		if !uiOf(tool).ForPages {
			return nil, fmt.Errorf(`pages may not call %.200q, since its _meta.ui.visibility lacks "app"`, req.Name)
		}
		req.Name = mcp.Split(tool.Definition).Text("name")
	case mcp.MethodReadResource:
		// Without a scheme, admin__x of the server db would pass for a resource of db__admin.
		if scheme, _, _ := strings.Cut(req.Name, ":"); !isScheme(scheme) {
			return nil, fmt.Errorf("%.200q is not a URI", req.Name)
		}
	case mcp.MethodListResources, mcp.MethodListTemplates:
	default:
		return nil, errors.New("a page can only call tools, and list and read resources")
	}
	return c.only(server), nil
}

// routesBareName reports whether the gateway itself takes a name for one of a server's tools for pages.
// Only it knows what a tool was called before an override renamed it.
func (c *console) routesBareName(ctx context.Context, server, name string) bool {
	if strings.Contains(name, names.Separator) {
		return false
	}
	for tool, err := range c.clientOf(server).Tools(ctx) {
		if err == nil && tool.Name == name {
			ui := mcp.UIOf(tool.Meta)
			return ui.ForPages && !ui.ForModel // as the gateway lists bare names, and none of its own tools
		}
	}
	return false
}

func isScheme(text string) bool {
	u, err := url.Parse(text + ":")
	return err == nil && u.Scheme != ""
}

// only returns the part of the gateway that is one server.
func (c *console) only(server string) mcp.Handler {
	return c.Gateway.Profile(server + names.Separator + "*")
}

// clientOf returns a client of one server, which draws pages and answers no questions.
func (c *console) clientOf(server string) *client.Client {
	reader := client.New(c.only(server))
	reader.Extensions = drawsPages
	reader.Logger = c.Logger
	return reader
}

// findTool finds a tool by its server's own name for it.
func (c *console) findTool(ctx context.Context, server, name string) (gateway.Feature, error) {
	all, err := c.Gateway.Features(ctx)
	if err != nil {
		return gateway.Feature{}, err
	}
	for f := range all {
		if f.Server == server && f.Kind == "tool" && f.Name == name {
			return f, nil
		}
	}
	if slices.Contains(c.Gateway.Withheld(ctx, server), name) {
		return gateway.Feature{}, fmt.Errorf("the tool %.200q of %s is withheld; see Approvals", name, server)
	}
	return gateway.Feature{}, fmt.Errorf("%s has no tool %.200q", server, name)
}

func uiOf(tool gateway.Feature) mcp.ToolUI {
	return catalog.UIOf(tool.Definition)
}
