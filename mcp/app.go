package mcp

import (
	"cmp"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// The names of MCP Apps, the extension by which a host draws a page for a tool's result.
const (
	ExtensionUI  = "io.modelcontextprotocol/ui"
	PageMIMEType = "text/html;profile=mcp-app"
	PageScheme   = "ui://"
)

// DrawsPages reports whether the client has declared that it draws the pages of Apps.
func (r *Request) DrawsPages() bool {
	mimeTypes := rawjson.Get(r.Meta.Get(MetaClientCapabilities), "extensions", ExtensionUI, "mimeTypes")
	for mimeType := range rawjson.Elements(mimeTypes) {
		if rawjson.String(mimeType) == PageMIMEType {
			return true
		}
	}
	return false
}

// A ToolUI is what a tool says about its part in an App.
type ToolUI struct {
	Page     string // the URI of the page that draws its result, or ""
	ForModel bool   // a model may see and call it
	ForPages bool   // the pages of its own server may call it
}

// UIOf reads a tool's _meta. A tool that says nothing is for both the model and pages.
func UIOf(meta Object) ToolUI {
	settings := Split(meta.Get("ui"))
	ui := ToolUI{Page: cmp.Or(settings.Text("resourceUri"), meta.Text("ui/resourceUri"))}
	visibility := settings.Get("visibility")
	if rawjson.Kind(visibility) != '[' {
		ui.ForModel = true
		ui.ForPages = true
	}
	for audience := range rawjson.Elements(visibility) {
		switch rawjson.String(audience) {
		case "model":
			ui.ForModel = true
		case "app":
			ui.ForPages = true
		}
	}
	return ui
}
