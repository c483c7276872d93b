package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

var handleInSummary = regexp.MustCompile(`handle "(\w+)"`)

// answer returns all the text of a result, which may have notes in blocks of their own.
func (s toolbusSession) answer(ctx context.Context, tool string, arguments any) (string, error) {
	res, err := s.CallTool(ctx, tool, arguments)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, block := range res.Content {
		text.WriteString(block.Text)
	}
	return text.String(), nil
}

// store has the gateway store a large result, and returns its handle.
func store(ctx context.Context, c toolbusSession, records int) (string, error) {
	summary, err := c.answer(ctx, "call_tool", map[string]any{"name": searching.prefix + searchTool, "arguments": amount{records}})
	if err != nil {
		return "", err
	}
	handle := handleInSummary.FindStringSubmatch(summary)
	if handle == nil || !strings.Contains(summary, fmt.Sprintf("array(%d)", records)) {
		return "", fmt.Errorf("got %.200s, want a summary with a handle", summary)
	}
	return handle[1], nil
}

func (s *stage) storeOne(ctx context.Context, records int) (c toolbusSession, handle string, err error) {
	if c, err = s.reach(ctx, searching, s.workload()); err != nil {
		return c, "", err
	}
	handle, err = store(ctx, c, records)
	return c, handle, err
}

func storeResult(ctx context.Context, s *stage, records int) (round, error) {
	c, err := s.reach(ctx, searching, s.workload())
	return repeat(1, func(ctx context.Context) error {
		_, err := store(ctx, c, records)
		return err
	}), err
}

// A query returns the arguments with which read_result shows the last of the records.
type query func(records int) map[string]any

func lastPage(records int) map[string]any {
	return map[string]any{"offset": len(searchText(records)) - 30_000}
}

func lastByPath(int) map[string]any { return map[string]any{"path": "hits[-10:].author"} }

func lastBySearch(records int) map[string]any { return map[string]any{"search": author(records - 1)} }

func readResult(ask query) setup {
	return func(ctx context.Context, s *stage, records int) (round, error) {
		c, handle, err := s.storeOne(ctx, records)
		arguments := ask(records)
		arguments["handle"] = handle
		// With what follows the author, a note that only repeats the search cannot pass.
		want := regexp.MustCompile(`"` + author(records-1) + `"(,"text"|\])`)
		return repeat(1, func(ctx context.Context) error {
			got, err := c.answer(ctx, "read_result", arguments)
			if err == nil && !want.MatchString(got) {
				return fmt.Errorf("got %.200s, want the last record", got)
			}
			return err
		}), err
	}
}
