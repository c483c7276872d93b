package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const parallel = 32 // calls in flight

func cases() []benchCase {
	return slices.Concat(peerCases(), featureCases(), commandCases())
}

func peerCases() []benchCase {
	return []benchCase{
		{"client-stdio-serial", 5, "records", clients(overStdio, 1)},
		{"client-stdio-parallel", 5, "records", clients(overStdio, parallel)},
		{"client-http-serial", 5, "records", clients(overHTTP, 1)},
		{"client-http-parallel", 5, "records", clients(overHTTP, parallel)},
		{"resource-read", 80, "lines", pairs(pairing{over: overStdio, job: readText})},
		{"template-read", 1000, "templates", pairs(pairing{over: overStdio, job: readRows, templates: true})},
		{"template-list", 1000, "templates", pairs(pairing{over: overStdio, job: listTemplates, templates: true})},
		{"prompt", 20, "lines", pairs(pairing{over: overStdio, job: getPrompt})},
		{"image-stdio", 10, "MB", pairs(pairing{over: overStdio, job: getImage, large: true})},
		{"image-http", 10, "MB", pairs(pairing{over: overHTTP, job: getImage, large: true})},
		{"nested", 50, "levels", pairs(pairing{over: overStdio, job: sendTree})},
		{"progress-stdio", 100, "steps", pairs(pairing{over: overStdio, job: followProgress, progress: true})},
		{"progress-http", 100, "steps", pairs(pairing{over: overHTTP, job: followProgress, progress: true})},
		{"proxy-stdio-to-http", 5, "records", proxies(overStdio, overHTTP)},
		{"proxy-http-to-stdio", 5, "records", proxies(overHTTP, overStdio)},
	}
}

func commandCases() []benchCase {
	return []benchCase{
		{"cli-call", 100, "tools", alone(callOnce)},
		{"cli-scan", 7000, "tools", alone(scanTools)},
		{"cli-pin", 7000, "tools", alone(pinTools)},
		{"cli-serve", 2000, "tools", alone(firstList("auto"))},
		{"cli-serve-unsearched", 2000, "tools", alone(firstList("off"))},
		{"cli-log", 1_000_000, "lines", alone(showLog)},
		{"cli-log-summary", 1_000_000, "lines", alone(sumLog)},
	}
}

// A job returns one checked operation of this size.
type job func(c session, size int) func(context.Context) error

func (s *stage) connect(ctx context.Context, sdkName string, t target, onProgress func()) (session, error) {
	c, err := sdks[sdkName].connect(ctx, t, onProgress)
	if err == nil {
		s.later(c.Close)
	}
	return c, err
}

func eachSDK(start func(ctx context.Context, s *stage, sdkName string, size int) (round, error)) map[string]setup {
	setups := map[string]setup{}
	for name := range sdks {
		setups[name] = func(ctx context.Context, s *stage, size int) (round, error) { return start(ctx, s, name, size) }
	}
	return setups
}

func alone(start setup) map[string]setup { return map[string]setup{toolbusName: start} }

// clients has each SDK's client call Toolbus's server, whose time is part of every figure.
func clients(over transport, inFlight int) map[string]setup {
	setups := eachSDK(func(ctx context.Context, s *stage, sdkName string, size int) (round, error) {
		t, err := over(ctx, s, s.server(toolbusName, 0))
		if err != nil {
			return nil, err
		}
		c, err := s.connect(ctx, sdkName, t, nil)
		return repeat(inFlight, callSearch(c, size)), err
	})
	if *builtDir != "" {
		setups[nodeName] = nodeClient(over, inFlight)
		setups[rustName] = faster(rustClient("single", over, inFlight), rustClient("multi", over, inFlight))
	}
	return setups
}

// A pairing has each SDK's client call its own server, one request at a time.
type pairing struct {
	over      transport
	job       job
	templates bool // The size is how many templates the server has.
	progress  bool // The size is how many notifications each call brings.
	large     bool
}

func pairs(p pairing) map[string]setup {
	return eachSDK(func(ctx context.Context, s *stage, sdkName string, size int) (round, error) {
		templates := 0
		if p.templates {
			templates = size
		}
		t, err := p.over(ctx, s, s.server(sdkName, templates))
		if err != nil {
			return nil, err
		}
		t.large = p.large
		if !p.progress {
			c, err := s.connect(ctx, sdkName, t, nil)
			return repeat(1, p.job(c, size)), err
		}
		steps := newTally(size)
		c, err := s.connect(ctx, sdkName, t, steps.add)
		call := p.job(c, size)
		return repeat(1, func(ctx context.Context) error {
			if err := call(ctx); err != nil {
				return err
			}
			return steps.wait(ctx)
		}), err
	})
}

// proxies puts toolbus proxy, or the thinnest relay of tools that a peer allows, between Toolbus's client and server.
func proxies(front, back transport) map[string]setup {
	return eachSDK(func(ctx context.Context, s *stage, sdkName string, size int) (round, error) {
		behind, err := back(ctx, s, s.server(toolbusName, 0))
		if err != nil {
			return nil, err
		}
		t, err := front(ctx, s, func(addr string) []string {
			switch {
			case sdkName == toolbusName && addr == "":
				return []string{s.toolbus, "proxy", behind.url}
			case sdkName == toolbusName:
				return append([]string{s.toolbus, "proxy", "--no-auth", "--http", addr, "--"}, behind.command...)
			case addr == "":
				return []string{s.self, "relay", sdkName, "", behind.url}
			}
			return append([]string{s.self, "relay", sdkName, addr}, behind.command...)
		})
		if err != nil {
			return nil, err
		}
		c, err := s.connect(ctx, toolbusName, t, nil)
		return repeat(parallel, callSearch(c, size)), err
	})
}

func searchText(records int) string {
	text, _ := json.Marshal(search(records)) // Strings always encode.
	return string(text)
}

func callText(c session, tool string, arguments any, want string) func(context.Context) error {
	return func(ctx context.Context) error {
		got, err := c.text(ctx, tool, arguments)
		return expect(got, want, err)
	}
}

func callSearch(c session, records int) func(context.Context) error {
	return callText(c, searchTool, amount{records}, searchText(records))
}

func sendTree(c session, depth int) func(context.Context) error {
	return callText(c, depthTool, newTree(depth), strconv.Itoa(depth))
}

func followProgress(c session, steps int) func(context.Context) error {
	return callText(c, progressTool, amount{steps}, "done")
}

func readText(c session, lines int) func(context.Context) error {
	uri, want := strings.Replace(textTemplate, "{n}", strconv.Itoa(lines), 1), sourceText(lines)
	return func(ctx context.Context) error {
		got, err := c.read(ctx, uri)
		return expect(got, want, err)
	}
}

// readRows strides through the tables, so that no order of matching is favoured.
func readRows(c session, tables int) func(context.Context) error {
	table := 0
	return func(ctx context.Context) error {
		table = (table + tables*618/1000 + 1) % tables
		got, err := c.read(ctx, fmt.Sprintf("db://tables/t%d/rows/42", table))
		return expect(got, tableRow(table, "42"), err)
	}
}

func listTemplates(c session, tables int) func(context.Context) error {
	return func(ctx context.Context) error {
		got, err := c.templates(ctx)
		return expect(got, tables+1, err) // The other is textTemplate.
	}
}

func getPrompt(c session, lines int) func(context.Context) error {
	arguments, want := map[string]string{"code": sourceText(lines)}, review(sourceText(lines))
	return func(ctx context.Context) error {
		got, err := c.prompt(ctx, arguments)
		return expect(got, want, err)
	}
}

func getImage(c session, megabytes int) func(context.Context) error {
	want := picture(megabytes)
	return func(ctx context.Context) error {
		got, err := c.image(ctx, amount{megabytes})
		if err == nil && !bytes.Equal(got, want) {
			return errors.New("the image has changed on its way")
		}
		return err
	}
}
