package openapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A Selection chooses operations by patterns, in which * stands for any text and letter case
// does not count. A pattern that starts with ! excludes what it matches.
//
// An operation must pass every list. It passes one if no pattern excludes it, and it matches
// one of the others, if there are any. So the zero Selection chooses all.
type Selection struct {
	Tags    []string
	Paths   []string // as the document writes them, such as /repos/{owner}/*
	Methods []string
	Names   []string // of the tool, or the operationId
}

// A filter is one list of a Selection.
type filter struct {
	kind     string
	patterns []string
	values   func(*spec.Operation) []string
}

// choose returns the selected operations, and a Problem for each pattern that matches none in the document.
func (s Selection) choose(all []*spec.Operation, toolNames map[*spec.Operation]string) ([]*spec.Operation, []Problem) {
	filters := []filter{
		{"tag", s.Tags, func(op *spec.Operation) []string { return op.Tags }},
		{"path", s.Paths, func(op *spec.Operation) []string { return []string{op.Path} }},
		{"method", s.Methods, func(op *spec.Operation) []string { return []string{op.Method} }},
		{"name", s.Names, func(op *spec.Operation) []string { return []string{toolNames[op], op.ID} }},
	}
	chosen := slices.Clone(all)
	var problems []Problem
	for _, f := range filters {
		chosen = slices.DeleteFunc(chosen, f.refuses)
		for _, pattern := range f.patterns {
			if err := f.checkMatches(pattern, all); err != nil {
				problems = append(problems, Problem{Err: err})
			}
		}
	}
	return chosen, problems
}

func (f filter) refuses(op *spec.Operation) bool {
	var hasIncludes, isIncluded bool
	for _, pattern := range f.patterns {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		matches := f.matches(pattern, op)
		if excludes && matches {
			return true
		}
		hasIncludes = hasIncludes || !excludes
		isIncluded = isIncluded || matches
	}
	return hasIncludes && !isIncluded
}

func (f filter) matches(pattern string, op *spec.Operation) bool {
	pattern = strings.ToLower(pattern)
	return slices.ContainsFunc(f.values(op), func(value string) bool {
		return names.Match(pattern, strings.ToLower(value))
	})
}

func (f filter) checkMatches(pattern string, all []*spec.Operation) error {
	bare := strings.TrimPrefix(pattern, "!")
	var known []string
	for _, op := range all {
		if f.matches(bare, op) {
			return nil
		}
		known = append(known, f.values(op)...)
	}
	known = slices.DeleteFunc(known, func(value string) bool { return value == "" })
	if meant, ok := names.Closest(bare, known); ok {
		return fmt.Errorf("the %s pattern %q matches no operation; did you mean %q?", f.kind, pattern, meant)
	}
	return fmt.Errorf("the %s pattern %q matches no operation", f.kind, pattern)
}
