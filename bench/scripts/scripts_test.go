package main

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestAnswersDependOnTheSeedAlone(t *testing.T) {
	if !reflect.DeepEqual(newCompany(1), newCompany(1)) {
		t.Error("one seed gave two companies")
	}
	if err := compare(refunds.want(newCompany(1)), refunds.want(newCompany(2))); err == nil {
		t.Error("the answer for another seed passes as right")
	}
}

// A solution that finds nothing must not pass.
func TestNoAnswerIsEmpty(t *testing.T) {
	c := newCompany(*seed)
	for _, task := range tasks {
		if reflect.ValueOf(task.want(c)).Len() == 0 {
			t.Errorf("%s: the answer is empty", task.name)
		}
	}
}

func TestPagesShareATurn(t *testing.T) {
	const total = 2*pageSize + 1
	gitea := func(_ context.Context, _ string, arguments any) (*mcp.ToolResult, error) {
		before := (arguments.(object)["page"].(int) - 1) * pageSize
		page := encode(make([]listed, min(pageSize, total-before)))
		return &mcp.ToolResult{Content: []mcp.Content{mcp.Text(page), mcp.Text(fmt.Sprintf("There are %d items in all.", total))}}, nil
	}
	for pageByPage, turns := range map[bool]int{false: 2, true: 3} {
		m := &model{ctx: t.Context(), callTool: gitea, pageByPage: pageByPage}
		if issues, _ := m.listIssues(nil); m.err != nil || len(issues) != total || m.turns != turns {
			t.Errorf("pageByPage %v: %d issues in %d turns, want %d in %d: %v", pageByPage, len(issues), m.turns, total, turns, m.err)
		}
	}
}
