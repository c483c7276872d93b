package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/home"
	"github.com/toolbus-mcp/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/sandbox"
)

// confine returns the [stdio.Dialer.Prepare] that starts s in its sandbox, or nil if it has none.
func (a *app) confine(s config.Server) func(*exec.Cmd) (func(error) error, error) {
	if s.Sandbox == nil {
		return nil
	}
	var warned atomic.Bool
	return func(cmd *exec.Cmd) (func(error) error, error) {
		policy, err := a.sandboxPolicy(s)
		if err != nil {
			return nil, err
		}
		if !warned.Swap(true) {
			policy.Warn = func(message string) { a.screen.logger().Warn(message, "server", s.Name) }
		}
		return policy.Prepare(cmd)
	}
}

func (a *app) sandboxPolicy(s config.Server) (sandbox.Policy, error) {
	own, homeErr := home.Path("")
	path, pathErr := config.Path(a.configFlag)
	if err := errors.Join(homeErr, pathErr); err != nil {
		return sandbox.Policy{}, err
	}
	envFiles, err := envFilesOf(path)
	if err != nil {
		return sandbox.Policy{}, fmt.Errorf("the sandbox must know which env files to protect; correct %s: %w", path, err)
	}
	id := sha256.Sum256([]byte(path + "\x00" + s.Name))
	return sandbox.Policy{
		Read: s.Sandbox.Read, Write: s.Sandbox.Write, Network: s.Sandbox.Network, Env: s.Env,
		Deny: slices.Concat([]string{path, (&config.Config{Path: path}).LockPath(), own}, envFiles),
		Home: filepath.Join(own, "sandboxes", fmt.Sprintf("%x", id[:8])),
	}, nil
}

// envFilesOf returns the env files of all servers in a config, disabled ones too.
func envFilesOf(path string) (files []string, err error) {
	doc, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		doc, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), doc)
	}
	if err == nil {
		doc, err = jsonedit.Standard(doc)
	}
	if err != nil {
		return nil, err
	}
	for _, section := range []string{"mcpServers", "servers"} {
		for _, entry := range rawjson.Members(rawjson.Get(doc, section)) {
			name := rawjson.Get(entry, "envFile")
			if rawjson.String(name) == "" {
				continue
			}
			// A root is expanded and made absolute just as an env file is.
			c, err := config.Parse(path, fmt.Appendf(nil, `{"mcpServers":{"s":{"command":"s","roots":[%s]}}}`, name))
			if err != nil {
				return nil, err
			}
			if s := c.Servers[0]; s.Problem == nil {
				files = append(files, s.Roots...)
			}
		}
	}
	return files, nil
}
