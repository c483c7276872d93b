package presets

import "github.com/toolbus-mcp/toolbus/internal/config"

// Name returns the name of the preset for s, or "" if there is none.
func Name(s config.Server) string { return find(s).name }
