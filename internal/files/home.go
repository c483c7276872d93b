package files

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
)

// ownFiles are the patterns for all that Toolbus keeps in its folder.
var ownFiles = []string{
	"toolbus.json*", "toolbus.lock.json", "audit.jsonl*", "history.jsonl", "http-token",
	"catalogs", "chats", "console", "installs", "kept", "sandboxes", "state", "tokens", "workspace",
}

// IsOwn reports whether a path, counted from Toolbus's folder, leads to something of Toolbus's and not of the user's.
func IsOwn(path string) bool {
	first, _, _ := strings.Cut(filepath.Clean(path), string(filepath.Separator))
	return slices.ContainsFunc(ownFiles, func(pattern string) bool { return names.Match(pattern, strings.ToLower(first)) })
}

// HomePath returns the absolute path of name in Toolbus's folder: $TOOLBUS_HOME, or else .toolbus in
// the user's folder on Windows, and toolbus in the user's config folder elsewhere. Each name must be
// among ownFiles. It creates nothing, except that on Windows it brings over an earlier release's folder.
func HomePath(name string) (string, error) {
	dir := os.Getenv("TOOLBUS_HOME")
	if dir == "" {
		var err error
		if dir, err = defaultHome(); err != nil {
			return "", fmt.Errorf("there is no folder for Toolbus's files: %w; set TOOLBUS_HOME to one", err)
		}
	}
	return filepath.Abs(filepath.Join(dir, name))
}

func defaultHome() (string, error) {
	if runtime.GOOS == "windows" {
		move, err := leaveAppData()
		return move.To, err
	}
	config, err := os.UserConfigDir()
	return filepath.Join(config, "toolbus"), err
}

// leaveAppData is for Windows. There, the children of a packaged (MSIX) host write
// to a private copy of AppData, so they would not share logins or pins with other processes.
func leaveAppData() (Move, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return Move{}, err
	}
	appData := cmp.Or(os.Getenv("AppData"), filepath.Join(home, "AppData", "Roaming"))
	move := Move{From: filepath.Join(appData, "toolbus"), To: filepath.Join(home, ".toolbus")}
	if err := move.Run(); err != nil {
		return Move{}, fmt.Errorf("copying %s to %s: %w", move.From, move.To, err)
	}
	return move, nil
}

// Current returns where the file at an absolute path is now. That differs only for a path
// into the folder that Toolbus has left on Windows, as hosts' entries and conversations may hold.
func Current(path string) (string, error) {
	if runtime.GOOS != "windows" || os.Getenv("TOOLBUS_HOME") != "" {
		return path, nil
	}
	move, err := leaveAppData()
	if err != nil {
		return "", fmt.Errorf("%w; set TOOLBUS_HOME to the folder to use", err)
	}
	return move.Follow(path), nil
}
