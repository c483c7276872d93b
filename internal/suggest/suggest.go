// Package suggest writes the toolbus commands that messages tell a person to run.
package suggest

import "github.com/toolbus-mcp/toolbus/internal/safetext"

// Command returns the line that runs toolbus with args, which are already quoted for a shell.
// The config's path is in full, since the person may be in another folder, or empty if the line needs none.
func Command(args, configPath string) string {
	line := "toolbus"
	if args != "" {
		line += " " + args
	}
	if configPath != "" {
		line += " --config " + safetext.ShellWord(configPath)
	}
	return line
}
