package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/giteatest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// A stage is the servers, filled with a company's data, and each way of reaching them.
type stage struct {
	*company
	built string // where bench/run has put the programs
	home  string

	servers   map[string]*client.Client // with no gateway in between
	toolbus   *client.Client
	transform *client.Client // FastMCP's two forms
	tuned     *client.Client

	gitea   *giteatest.Server
	clients []*client.Client
}

// An entry is a stdio server in a config.
type entry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"cwd"`
}

func (s *stage) folder() string     { return filepath.Join(s.home, "files") }
func (s *stage) memoryFile() string { return filepath.Join(s.home, "memory.jsonl") }

// reset undoes what a task has written.
func (s *stage) reset() error {
	return errors.Join(s.fillMemory(s.memoryFile()), os.RemoveAll(filepath.Join(s.folder(), "bugs.csv")))
}

// open fills and starts everything. The caller must call close, even after an error.
func (s *stage) open(ctx context.Context, giteaProgram string) error {
	if err := errors.Join(s.fillFolder(s.folder()), s.fillRepository(ctx, filepath.Join(s.home, "shop")), s.reset()); err != nil {
		return err
	}
	if err := s.startGitea(ctx, giteaProgram); err != nil {
		return err
	}
	document := s.gitea.URL + "/swagger.v1.json"
	baseURL := s.gitea.URL + "/api/v1"
	authorization := "token " + s.gitea.Token
	api, err := openapi.Load(ctx, document, openapi.Options{BaseURL: baseURL, Header: http.Header{"Authorization": {authorization}}})
	if err != nil {
		return err
	}
	s.servers = map[string]*client.Client{"gitea": s.connect(api)}
	entries := object{"gitea": object{"openapi": document, "baseUrl": baseURL, "headers": object{"Authorization": authorization}}}

	npm := filepath.Join(s.built, "servers/node_modules/.bin")
	python := filepath.Join(s.built, "fastmcp/bin")
	for name, e := range map[string]entry{
		"fs":     {Command: filepath.Join(npm, "mcp-server-filesystem"), Args: []string{s.folder()}},
		"memory": {Command: filepath.Join(npm, "mcp-server-memory"), Env: map[string]string{"MEMORY_FILE_PATH": s.memoryFile()}},
		"git":    {Command: filepath.Join(python, "mcp-server-git")},
		"up":     {Command: filepath.Join(s.built, "yardstick")},
	} {
		e.Dir = s.home
		entries[name] = e
		s.servers[name] = s.start(e)
	}
	config := filepath.Join(s.home, "toolbus.json")
	if err := write(config, encode(object{"scripts": true, "search": "off", "mcpServers": entries})); err != nil {
		return err
	}
	s.toolbus = s.start(entry{
		Command: filepath.Join(s.built, "toolbus"),
		Args:    []string{"serve"},
		Env:     map[string]string{"TOOLBUS_HOME": s.home, "TOOLBUS_KEYRING": "off"},
	})

	// Gitea's document is Swagger 2.0, which FastMCP does not read.
	converted := filepath.Join(s.home, "gitea.json")
	convert := exec.CommandContext(ctx, filepath.Join(npm, "swagger2openapi"), "--patch", "--outfile", converted, document)
	if said, err := convert.CombinedOutput(); err != nil {
		return fmt.Errorf("swagger2openapi: %w: %s", err, said)
	}
	fastMCP := func(form string) *client.Client {
		return s.start(entry{
			Command: filepath.Join(python, "python"),
			Args:    []string{filepath.Join(s.built, "fastmcp/codemode.py"), form, config, converted},
			Env:     map[string]string{"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"},
		})
	}
	s.transform = fastMCP("transform")
	s.tuned = fastMCP("tuned")
	return nil
}

func (s *stage) startGitea(ctx context.Context, program string) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	dir := filepath.Join(s.home, "gitea")
	if err := errors.Join(free.Close(), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	if s.gitea, err = giteatest.Start(ctx, program, dir, free.Addr().String()); err != nil {
		return err
	}
	return s.fillGitea(ctx, s.gitea)
}

func (s *stage) start(e entry) *client.Client {
	dialer := &stdio.Dialer{Dir: s.home}
	for name, value := range e.Env {
		dialer.Env = append(dialer.Env, name+"="+value)
	}
	return s.connect(dialer.Dial(e.Command, e.Args...))
}

func (s *stage) connect(server mcp.Handler) *client.Client {
	c := client.New(server)
	s.clients = append(s.clients, c)
	return c
}

func (s *stage) close() {
	for _, c := range s.clients {
		c.Close()
	}
	if s.gitea != nil {
		s.gitea.Stop()
	}
}

// callServer calls a tool, which has the gateway's name, on the server itself.
func (s *stage) callServer(ctx context.Context, name string, arguments any) (*mcp.ToolResult, error) {
	server, tool, _ := strings.Cut(name, "__")
	return s.servers[server].CallTool(ctx, tool, arguments)
}
