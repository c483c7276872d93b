package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/script"
)

const separateApps = "give each App its own entry in the host, as 'toolbus install HOST' does without --merge, or a profile with only that App"

// gatewayTools are the names that a merged gateway keeps for itself.
var gatewayTools = []string{gateway.FindTools, gateway.CallReadTool, gateway.CallTool, gateway.ReadResult, script.RunScript}

// pageTools returns the server's own names of the tools that its pages may call. IsApp is false if it has no page.
func (c *checkup) pageTools() (tools []string, isApp bool) {
	for _, tool := range c.ownTools() {
		ui := catalog.UIOf(tool.JSON())
		isApp = isApp || ui.Page != ""
		if ui.ForPages {
			tools = append(tools, tool.Text("name"))
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), isApp
}

// appWarnings tells where a merged gateway cannot keep a page to its own server, or cannot route its calls.
// The servers that are only wrapped are in no such gateway.
func appWarnings(checkups []*checkup, wrapped []string) (warnings []string) {
	var apps, withResources []string
	appsByTool := map[string]int{}
	for _, c := range checkups {
		if slices.Contains(wrapped, c.Name) {
			continue
		}
		tools, isApp := c.pageTools()
		if !isApp {
			if len(c.uris) > 0 {
				withResources = append(withResources, c.Name)
			}
			continue
		}
		apps = append(apps, strconv.Quote(c.Name))
		for _, tool := range tools {
			appsByTool[tool]++
		}
	}
	if len(apps) > 1 {
		warnings = append(warnings, fmt.Sprintf("in a merged gateway, the pages of the Apps %s can call each other's tools; to prevent it, %s",
			strings.Join(apps, " and "), separateApps))
	}
	if len(apps) > 0 && len(withResources) > 0 {
		warnings = append(warnings, fmt.Sprintf("in a merged gateway, a page of %s can read the resources of %s; to prevent it, %s",
			strings.Join(apps, " or "), terminal.Examples(withResources), separateApps))
	}
	unroutable := slices.DeleteFunc(slices.Sorted(maps.Keys(appsByTool)), func(tool string) bool {
		return appsByTool[tool] == 1 && !slices.Contains(gatewayTools, tool)
	})
	if len(unroutable) > 0 {
		warnings = append(warnings, fmt.Sprintf("in a merged gateway, a page cannot call %s, since another App or the gateway has that name too; %s",
			terminal.Examples(unroutable), separateApps))
	}
	return warnings
}
