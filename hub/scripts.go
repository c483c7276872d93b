package hub

import (
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
)

// applyScripts has the gateway offer the tool that runs scripts, or stop offering it. Scripts in flight run to their end.
func (m *mounts) applyScripts(when config.Scripts) {
	if m.hub.options.NoScripts {
		when = config.ScriptsNever
	}
	if when == m.scripts {
		return
	}
	var tools []gateway.Tool
	if when != config.ScriptsNever {
		tool := m.hub.runner.Tool()
		tool.Always = when == config.ScriptsAlways
		tools = append(tools, tool)
	}
	if err := m.hub.gateway.SetTools(tools...); err != nil {
		m.hub.report("%v", err)
		return
	}
	m.scripts = when
}
