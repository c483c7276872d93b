package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	gatewayServers = 50
	idleTime       = 2 * time.Second

	// What a legacy host sends first.
	opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
`
)

// firstList times toolbus serve from its start to its first list, which comes from the cache.
func firstList(search string) setup {
	return func(ctx context.Context, s *stage, tools int) (round, error) {
		if err := s.configureServers(gatewayServers, tools, search); err != nil {
			return nil, err
		}
		want, err := s.cacheCatalogs(ctx)
		if err != nil {
			return nil, err
		}
		check := func(list []byte) error {
			if search == "off" {
				return expect(countTools(list), want, nil)
			}
			return expect(bytes.Contains(list, rawjson.Quote(gateway.FindTools)), true, nil)
		}
		_, err = s.listOnce(ctx, check, func(pid int) {
			time.Sleep(idleTime)
			if kib := residentKiB(pid); kib > 0 {
				log.Printf("with %s tools and search %s, the idle gateway holds %.1f MiB", withCommas(want), search, float64(kib)/1024)
			}
		}, "serve")
		return func(ctx context.Context, _ time.Duration) (time.Duration, error) {
			return s.listOnce(ctx, check, func(int) {}, "serve")
		}, err
	}
}

// cacheCatalogs has the servers pinned and cached, and returns how many tools the guards let through.
// It then takes the servers' files away, so that a later list can come only from the cache.
func (s *stage) cacheCatalogs(ctx context.Context) (int, error) {
	var out bytes.Buffer
	if err := s.run(ctx, &out, "list", "--json"); err != nil {
		return 0, err
	}
	files, err := filepath.Glob(filepath.Join(s.dir, "catalog*.json"))
	for _, file := range files {
		if err := os.Remove(file); err != nil {
			return 0, err
		}
	}
	return countTools(out.Bytes()), err
}

func countTools(list []byte) (n int) {
	for range rawjson.Elements(rawjson.Get(list, "tools")) {
		n++
	}
	return n
}

// listOnce starts a gateway and returns the time to its first list. Then it calls idle, and ends the gateway.
func (s *stage) listOnce(ctx context.Context, check func(list []byte) error, idle func(pid int), args ...string) (time.Duration, error) {
	cmd := s.command(ctx, append([]string{s.toolbus}, args...)...)
	in, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer cmd.Wait()
	defer in.Close()
	io.WriteString(in, opening) // Reading reports a gateway that has gone.
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return 0, fmt.Errorf("toolbus %s gave no list: %w", args[0], err)
		}
		if took := time.Since(start); string(rawjson.Get(line, "id")) == "2" {
			idle(cmd.Process.Pid)
			return took, check(rawjson.Get(line, "result"))
		}
	}
}

// residentKiB returns 0 on a system that has no /proc.
func residentKiB(pid int) (kib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	fmt.Sscan(rest, &kib)
	return kib
}
