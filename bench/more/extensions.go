package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

// skillReference is the second file of each skill.
var skillReference = sourceText(160)

func serveSkills(count string) error {
	n, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	folder := fstest.MapFS{}
	for i := range n {
		name := "skill-" + strconv.Itoa(i)
		text := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s", name, description, strings.Repeat("Look up the order, and then read reference.md.\n", 80))
		folder[name+"/SKILL.md"] = &fstest.MapFile{Data: []byte(text)}
		folder[name+"/reference.md"] = &fstest.MapFile{Data: []byte(skillReference)}
	}
	return new(toolbus.Program).Run(server.New("bench", skills.From(folder)))
}

func listSkills(r route) setup {
	return func(ctx context.Context, s *stage, n int) (round, error) {
		c, err := s.reach(ctx, r, []string{s.self, "skills", strconv.Itoa(n)})
		return repeat(1, func(ctx context.Context) error {
			got, err := count(c.Skills(ctx))
			return expect(got, n, err)
		}), err
	}
}

// readSkill gets one skill's entry among n, and then reads and verifies one of its files.
func readSkill(r route) setup {
	return func(ctx context.Context, s *stage, n int) (round, error) {
		c, err := s.reach(ctx, r, []string{s.self, "skills", strconv.Itoa(n)})
		if err != nil {
			return nil, err
		}
		var uri string
		for skill, err := range c.Skills(ctx) {
			if err != nil {
				return nil, err
			}
			uri = skill.URI
		}
		return repeat(1, func(ctx context.Context) error {
			skill, err := c.Skill(ctx, uri)
			if err != nil {
				return err
			}
			file, err := skillfile.Read(ctx, c.Client, skill, "reference.md")
			return expect(file.Text, skillReference, err)
		}), nil
	}
}

func pageHTML(lines int) string { return "<!doctype html><script>\n" + sourceText(lines) + "</script>" }

func servePage(lines string) error {
	n, err := strconv.Atoi(lines)
	if err != nil {
		return err
	}
	tool := server.Tool(searchTool, func(_ context.Context, in amount) (hits, error) { return search(in.N), nil })
	s := server.New("bench")
	s.Add(tool.Describe(description).Page(server.Page("hits", pageHTML(n))))
	return new(toolbus.Program).Run(s)
}

func readPage(r route) setup {
	return func(ctx context.Context, s *stage, lines int) (round, error) {
		c, err := s.reach(ctx, r, []string{s.self, "page", strconv.Itoa(lines)})
		if err != nil {
			return nil, err
		}
		_, err = count(c.Tools(ctx)) // A host learns of a page from the list.
		want := pageHTML(lines)
		return repeat(1, func(ctx context.Context) error {
			got, err := c.read(ctx, "ui://bench/hits")
			return expect(got, want, err)
		}), err
	}
}
