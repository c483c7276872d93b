package client_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// skillServer answers each method with the JSON of its result, and fails the test on any other method.
func skillServer(t *testing.T, results map[string]string) *client.Client {
	c := client.New(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		if results[req.Method] == "" {
			t.Errorf("the client sent %s", req.Method)
		}
		return &mcp.Result{Fields: mcp.Split([]byte(results[req.Method]))}, nil
	}))
	c.Logger = slog.New(slog.DiscardHandler)
	return c
}

const declaresSkills = `{"capabilities":{"extensions":{"io.modelcontextprotocol/skills":{}}}}`

func TestOnlyDeclaredSkillMethodsAreCalled(t *testing.T) {
	c := skillServer(t, map[string]string{mcp.MethodDiscover: `{"capabilities":{}}`})
	for skill, err := range c.Skills(t.Context()) {
		t.Errorf("got %+v, %v", skill, err)
	}
	if _, err := c.Skill(t.Context(), "skill://a/SKILL.md"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	var err error
	for _, err = range skillServer(t, map[string]string{mcp.MethodDiscover: declaresSkills}).ReadDirectory(t.Context(), "skill://a") {
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestAMalformedSkillIsNotLoaded(t *testing.T) {
	file := `{"uri":"skill://a/SKILL.md","digest":"sha256:` + strings.Repeat("0", 64) + `","size":1}`
	entry := func(resources string) string {
		return `{"uri":"skill://a/SKILL.md","frontmatter":{"name":"a","description":"d"},"resources":` + resources + `}`
	}
	other := strings.ReplaceAll(entry(`"dynamic"`), "//a", "//b/a")
	for want, bad := range map[string]string{
		"neither":          entry(`"static"`),
		"and a size":       entry(`[` + strings.Replace(file, `,"size":1`, "", 1) + `]`),
		"lack its":         entry(`[]`),
		"twice":            entry(`[` + file + `,` + file + `]`),
		"SHA-256":          entry(`[` + strings.Replace(file, "sha256", "md5", 1) + `]`),
		"outside":          entry(`[` + file + `,` + strings.Replace(file, "/SKILL.md", "/../b", 1) + `]`),
		"that of its":      strings.Replace(entry(`"dynamic"`), `"a"`, `"b"`, 1),
		"a description":    strings.Replace(entry(`"dynamic"`), `"d"`, `1`, 1),
		"the server sent ": other,
	} {
		c := skillServer(t, map[string]string{
			mcp.MethodDiscover:   declaresSkills,
			mcp.MethodListSkills: `{"skills":[` + bad + `,` + other + `]}`,
			mcp.MethodGetSkill:   `{"skill":` + bad + `}`,
		})
		if _, err := c.Skill(t.Context(), "skill://a/SKILL.md"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bad, err, want)
		}
		var uris []string
		for skill := range c.Skills(t.Context()) {
			uris = append(uris, skill.URI)
		}
		if !slices.Equal(slices.Compact(uris), []string{"skill://b/a/SKILL.md"}) {
			t.Errorf("%s: listed %q", bad, uris)
		}
	}
}
