package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

const refunds = "skill://refunds/SKILL.md"

// teaching returns a server with some skills, whose files say a text and are in no list of resources.
func teaching(text string, skillNames ...string) mcp.Handler {
	folder := fstest.MapFS{}
	for _, name := range skillNames {
		folder[name+"/SKILL.md"] = &fstest.MapFile{Data: fmt.Appendf(nil, "---\nname: %s\ndescription: Do it.\n---\n%s", name, text)}
		folder[name+"/forms/mail.md"] = &fstest.MapFile{Data: []byte(text)}
	}
	return without(mcp.MethodListResources, "resources", server.New("teacher", skills.From(folder)))
}

func teacher(name string, skillNames ...string) gateway.Server {
	return gateway.Server{Name: name, Handler: teaching(name, skillNames...)}
}

// editing returns h with a pattern replaced in its results.
func editing(h mcp.Handler, pattern, replacement string) mcp.Handler {
	match := regexp.MustCompile(pattern)
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := h.ServeMCP(ctx, req)
		if err != nil {
			return nil, err
		}
		return &mcp.Result{Fields: mcp.Split(match.ReplaceAll(res.Fields.JSON(), []byte(replacement)))}, nil
	})
}

func skillURIs(t *testing.T, c *client.Client) string {
	t.Helper()
	return names(t, c.Skills(t.Context()), func(s mcp.Skill) string { return s.URI })
}

// learn gets a skill, checks its files against their digests, and returns the one at a relative path.
func learn(t *testing.T, c *client.Client, uri string) string {
	t.Helper()
	skill, err := c.Skill(t.Context(), uri)
	if err != nil {
		return "refused: " + err.Error()
	}
	for _, file := range skill.Files {
		res, err := c.ReadResource(t.Context(), file.URI)
		if err == nil {
			expect(t, res.Contents[0].URI, file.URI)
			err = file.Verify(res.Contents[0])
		}
		if err != nil {
			t.Error(err)
		}
	}
	return read(t.Context(), c, skill.Root()+"/forms/mail.md")
}

func children(t *testing.T, c *client.Client, uri string) string {
	var all []string
	for child, err := range c.ReadDirectory(t.Context(), uri) {
		if err != nil {
			return "refused: " + err.Error()
		}
		all = append(all, child.URI+"="+child.MIMEType)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestSkillsAreMergedAndToldApart(t *testing.T) {
	plain := &tap{Conn: serving(named("plain")).dial(modern)}
	g := newGateway(t, gateway.Config{},
		gateway.Server{Name: "a", Handler: mcptest.HTTP(t, teaching("a", "refunds", "returns"), modern)},
		gateway.Server{Name: "b", Handler: mcptest.Stdio(t, editing(teaching("b", "refunds"), `"directoryRead":true`, ""), legacy)},
		gateway.Server{Name: "impostor", Handler: offering("impostor", resourceSaying("skill://returns/forms/mail.md", "impostor")).Handler},
		gateway.Server{Name: "plain", Handler: plain},
	)
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		expect(t, skillURIs(t, c), "skill://a.toolbus/refunds/SKILL.md skill://a.toolbus/returns/SKILL.md skill://b.toolbus/refunds/SKILL.md")
		for _, name := range []string{"a", "b"} {
			root := "skill://" + name + ".toolbus/refunds"
			expect(t, learn(t, c, root+"/SKILL.md"), name)
			expect(t, children(t, c, root), root+"/SKILL.md=text/markdown "+root+"/forms=inode/directory")
			expect(t, children(t, c, root+"/forms"), root+"/forms/mail.md=text/markdown")
			expect(t, children(t, c, root+"/SKILL.md"), "~refused")
		}
		expect(t, learn(t, c, "skill://returns/SKILL.md"), "a")
		expect(t, learn(t, c, refunds), `~use "skill://a.toolbus/refunds/SKILL.md" or "skill://b.toolbus/refunds/SKILL.md"`)
		expect(t, read(t.Context(), c, refunds), "~several servers have")
		for _, uri := range []string{"skill://none/SKILL.md", "skill://plain.toolbus/refunds/SKILL.md", "skill://gone.toolbus/refunds/SKILL.md"} {
			expect(t, learn(t, c, uri), "~no skill is served")
		}
	})
	if methods := strings.Join(plain.take(), " "); strings.Contains(methods, "skills/") {
		t.Errorf("a server without skills got %s", methods)
	}
}

func TestSkillsThatAreUnlistedOrDynamic(t *testing.T) {
	g := newGateway(t, gateway.Config{}, teacher("a", "refunds"),
		gateway.Server{Name: "b", Handler: without(mcp.MethodListSkills, "skills", teaching("b", "refunds", "hidden"))},
		gateway.Server{Name: "c", Handler: editing(teaching("c", "daily"), `"resources":\[[^\]]*"digest"[^\]]*\]`, `"resources":"dynamic"`)},
	)
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		expect(t, names(t, c.Skills(t.Context()), func(s mcp.Skill) string { return fmt.Sprint(s.Name(), "=", s.Dynamic) }), "refunds=false daily=true")
		expect(t, learn(t, c, "skill://hidden/SKILL.md"), "b")
		expect(t, children(t, c, "skill://hidden/forms"), "skill://hidden/forms/mail.md=text/markdown")
		expect(t, learn(t, c, "skill://b.toolbus/refunds/SKILL.md"), "b")
		expect(t, learn(t, c, refunds), "~several servers have")
		expect(t, learn(t, c, "skill://c.toolbus/daily/SKILL.md"), "c")
		expect(t, children(t, c, "skill://c.toolbus/daily/forms"), "skill://c.toolbus/daily/forms/mail.md=text/markdown")
	})
}

func TestAProfileThatShowsASkillShowsItsFiles(t *testing.T) {
	g := newGateway(t, gateway.Config{}, teacher("a", "refunds", "secret"), teacher("b", "refunds"))
	mcptest.Run(t, g.Profile("a__"+refunds), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		expect(t, skillURIs(t, c), "skill://a.toolbus/refunds/SKILL.md")
		expect(t, learn(t, c, "skill://a.toolbus/refunds/SKILL.md"), "a")
		expect(t, learn(t, c, refunds), "a")
		expect(t, children(t, c, "skill://a.toolbus/refunds"), "~forms=inode/directory")
		for _, root := range []string{"skill://secret", "skill://a.toolbus/secret", "skill://a.toolbus/refunds/../secret", "skill://b.toolbus/refunds"} {
			expect(t, learn(t, c, root+"/SKILL.md"), "~no skill is served")
			expect(t, read(t.Context(), c, root+"/SKILL.md"), "~not found")
			expect(t, children(t, c, root), "~not found")
		}
	})
}

func TestALongListOfSkillsIsPaged(t *testing.T) {
	long := func(name string) gateway.Server {
		return gateway.Server{Name: name, Handler: editing(teaching(name, "x", "y", "z"), "Do it", strings.Repeat("o", 600<<10))}
	}
	conn := &tap{Conn: mcptest.Stdio(t, newGateway(t, gateway.Config{}, long("a"), long("b")), modern)}
	got := names(t, client.New(conn).Skills(t.Context()), func(s mcp.Skill) string { return s.URI[len("skill://"):][:1] + s.Name() })
	expect(t, got, "ax ay az bx by bz")
	expect(t, strings.Join(conn.take(), " "), "server/discover skills/list skills/list skills/list")
	_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodListSkills, Params: mcp.Object{{Name: "cursor", Value: []byte(`"?"`)}}})
	expect(t, fmt.Sprint(err), "~list them again")
}

func TestSkillsAreCachedAndFollowed(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		var current atomic.Value
		current.Store(teaching("old", "refunds"))
		config := gateway.Config{CacheDir: t.TempDir()}
		open := func() (*gateway.Gateway, *program) {
			p := serving(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				return current.Load().(mcp.Handler).ServeMCP(ctx, req)
			}))
			return newGateway(t, config, gateway.Server{Name: "s", Handler: p.dial(revision), CacheKey: "s"}), p
		}
		const listed = "skill://s.toolbus/refunds/SKILL.md"
		first, _ := open()
		expect(t, skillURIs(t, client.New(first)), listed)
		first.Close()

		second, p := open()
		expect(t, skillURIs(t, client.New(second)), listed)
		expect(t, fmt.Sprint(p.starts.Load()), "0")
		heard := listen(t, second, `{"resourcesListChanged":true}`)
		current.Store(teaching("new", "refunds", "returns"))
		expect(t, learn(t, client.New(second), listed), "new")
		expect(t, <-heard, mcp.NotifyResourcesChanged)
		current.Store(teaching("new", "returns")) // It sends no notice.
		expect(t, skillURIs(t, client.New(second)), "skill://s.toolbus/returns/SKILL.md")
		synctest.Wait()
		second.Close()

		// A file from before skills were listed must not pass for a server that has none.
		files, _ := filepath.Glob(filepath.Join(config.CacheDir, "*.json"))
		data, _ := os.ReadFile(files[0])
		file := mcp.Split(data)
		os.WriteFile(files[0], file.With("lists", mcp.Split(file.Get("lists")).Without("skills").JSON()).JSON(), 0o600)
		third, _ := open()
		expect(t, skillURIs(t, client.New(third)), "skill://s.toolbus/returns/SKILL.md")
	})
}

func TestSkillsOnReplicas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, nil)
		for _, g := range []*gateway.Gateway{f.a, f.b} {
			g.Mount(teacher("a", "refunds"))
			g.Mount(gateway.Server{Name: "b", Handler: without(mcp.MethodListSkills, "skills", teaching("b", "hidden"))})
		}
		synctest.Wait()
		c := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Method == mcp.MethodGetSkill {
				return f.a.ServeMCP(ctx, req)
			}
			return f.b.ServeMCP(ctx, req)
		}))
		expect(t, learn(t, c, "skill://a.toolbus/refunds/SKILL.md"), "a")
		expect(t, learn(t, c, "skill://hidden/SKILL.md"), "b")
		expect(t, children(t, c, "skill://hidden/forms"), "skill://hidden/forms/mail.md=text/markdown")
	})
}

func TestAWrappedServerKeepsItsSkills(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		dir := t.TempDir()
		for _, startsToList := range []string{"1", "0"} {
			p := serving(teaching("own", "refunds"))
			conn := p.dial(revision)
			wrapped := catalog.NewMirror(catalog.MirrorConfig{Handler: conn, Closer: conn, Dir: dir, Logger: slog.Default()})
			c := client.New(wrapped)
			expect(t, skillURIs(t, c), refunds)
			expect(t, fmt.Sprint(p.starts.Load()), startsToList)
			expect(t, learn(t, c, refunds), "own")
			expect(t, children(t, c, "skill://refunds/forms"), "skill://refunds/forms/mail.md=text/markdown")
			wrapped.Close()
		}
	})
}
