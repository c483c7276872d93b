package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var encoding = codec.NewO200kBase()

// A model makes the calls of a solution, and records them. After a failure it makes no more, and its results are empty.
type model struct {
	ctx      context.Context
	callTool func(ctx context.Context, name string, arguments any) (*mcp.ToolResult, error)

	// pageByPage makes it ask for pages as the scripts do, in place of asking for all but the first in one turn.
	pageByPage bool

	turns   int
	calls   []call
	results []string
	waited  time.Duration
	err     error
}

type call struct {
	name      string
	arguments object
}

// turn makes calls at the same time, and returns the text of each result.
func (m *model) turn(calls ...call) []string {
	texts := make([]string, len(calls))
	if m.err != nil || len(calls) == 0 {
		return texts
	}
	failures := make([]error, len(calls))
	start := time.Now()
	var wg sync.WaitGroup
	for i, c := range calls[1:] {
		wg.Go(func() { texts[i+1], failures[i+1] = m.send(c) })
	}
	texts[0], failures[0] = m.send(calls[0])
	wg.Wait()
	m.waited += time.Since(start)
	m.turns++
	m.calls = append(m.calls, calls...)
	m.results = append(m.results, texts...)
	m.err = errors.Join(failures...)
	return texts
}

func (m *model) send(c call) (string, error) {
	result, err := m.callTool(m.ctx, c.name, c.arguments)
	if err != nil {
		return "", fmt.Errorf("%s: %w", c.name, err)
	}
	if result.IsError {
		return "", fmt.Errorf("%s: %s", c.name, result.Text())
	}
	return result.Text(), nil
}

// call makes one call in a turn of its own.
func (m *model) call(name string, arguments object) string { return m.turn(call{name, arguments})[0] }

// runScript returns the value of a script, which is the first block of the result. Notes in later blocks still count as tokens.
func (m *model) runScript(server *client.Client, tool, code string) any {
	var value string
	m.callTool = func(ctx context.Context, name string, arguments any) (*mcp.ToolResult, error) {
		result, err := server.CallTool(ctx, name, arguments)
		if err == nil && len(result.Content) > 0 {
			value = result.Content[0].Text
		}
		return result, err
	}
	m.call(tool, object{"code": code})
	if json.Valid([]byte(value)) {
		return json.RawMessage(value)
	}
	return value
}

// tokens counts the names and arguments that the model wrote, and the results that it read, each once.
func (m *model) tokens() (int, error) {
	total := 0
	for i, c := range m.calls {
		n, err := encoding.Count(c.name + encode(c.arguments) + m.results[i])
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// read decodes the JSON at the start of a result. A note on paging may follow it.
func read[T any](m *model, text string) T {
	var value T
	if m.err == nil {
		if err := json.NewDecoder(strings.NewReader(text)).Decode(&value); err != nil {
			m.err = fmt.Errorf("%w in the result %.300q", err, text)
		}
	}
	return value
}

// A listed is an issue as Gitea gives it.
type listed struct {
	Number, Comments int
	Title, State     string
	Assignee         struct{ Login string }
}

// pageSize is the most that Gitea returns at once, with its default settings.
const pageSize = 50

var totalNote = regexp.MustCompile(`There are (\d+) items in all`)

// listIssues returns every issue that matches the filter. Calls of other tools share the first turn, and their results come second.
func (m *model) listIssues(filter object, others ...call) ([]listed, []string) {
	page := func(n int) call {
		arguments := object{"owner": "ada", "repo": "shop", "limit": pageSize, "page": n}
		maps.Copy(arguments, filter)
		return call{"gitea__issueListIssues", arguments}
	}
	first := m.turn(append([]call{page(1)}, others...)...)
	issues := read[[]listed](m, first[0])
	if m.pageByPage {
		for n := 1; len(issues) == n*pageSize; n++ {
			issues = append(issues, read[[]listed](m, m.turn(page(n + 1))[0])...)
		}
		return issues, first[1:]
	}
	var rest []call
	if match := totalNote.FindStringSubmatch(first[0]); match != nil {
		total := read[int](m, match[1])
		for n := 1; n*pageSize < total; n++ {
			rest = append(rest, page(n+1))
		}
	}
	for _, text := range m.turn(rest...) {
		issues = append(issues, read[[]listed](m, text)...)
	}
	return issues, first[1:]
}
