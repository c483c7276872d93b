package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

// A stage holds the programs that cases run, and the files and processes of one case.
type stage struct {
	self, toolbus, yardstick string

	dir      string // also TOOLBUS_HOME
	cleanups []func() error
}

func (s *stage) later(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) clear() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	os.RemoveAll(s.dir)
}

// A target is a server: a URL, or else a command that speaks stdio.
type target struct {
	url     string
	command []string
	env     []string
	large   bool // Its messages may have up to largeBytes.
}

// A transport makes a target of a command, which is given an address to listen at, or "" for stdio.
type transport func(ctx context.Context, s *stage, command func(addr string) []string) (target, error)

func overStdio(_ context.Context, s *stage, command func(addr string) []string) (target, error) {
	return target{command: command(""), env: s.env()}, nil
}

func overHTTP(ctx context.Context, s *stage, command func(addr string) []string) (target, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return target{}, err
	}
	addr := free.Addr().String()
	free.Close()
	cmd := s.command(ctx, command(addr)...)
	if err := s.start(cmd); err != nil {
		return target{}, err
	}
	for start := time.Now(); time.Since(start) < patience && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial("tcp", addr); err == nil {
			return target{url: "http://" + addr + "/mcp"}, conn.Close()
		}
	}
	return target{}, fmt.Errorf("%v did not start to listen", cmd.Args)
}

// env clears CI, under which no server is kept.
func (s *stage) env() []string {
	return []string{"TOOLBUS_HOME=" + s.dir, "TOOLBUS_KEYRING=off", "CI=0"}
}

func (s *stage) command(ctx context.Context, line ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Env = append(os.Environ(), s.env()...)
	return cmd
}

// start runs cmd until the case ends.
func (s *stage) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	s.later(func() error {
		cmd.Process.Kill()
		return cmd.Wait()
	})
	return nil
}

// server returns the command for an SDK's server of the workload, with this many templates.
func (s *stage) server(sdkName string, templates int) func(addr string) []string {
	return func(addr string) []string { return []string{s.self, "serve", sdkName, addr, strconv.Itoa(templates)} }
}

// roles are what this program can be started as, by its first argument.
var roles = map[string]func(args []string) error{
	"serve": func(args []string) error { // SDK ADDR TEMPLATES
		templates, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		return sdks[args[0]].serve(args[1], templates)
	},
	"relay": func(args []string) error { // SDK ADDR COMMAND..., or SDK "" URL
		if args[1] == "" {
			return sdks[args[0]].relay("", target{url: args[2]})
		}
		return sdks[args[0]].relay(args[1], target{command: args[2:]})
	},
	"skills":  func(args []string) error { return serveSkills(args[0]) },
	"page":    func(args []string) error { return servePage(args[0]) },
	"catalog": func(args []string) error { return serveCatalog(args[0]) },
}
