package skills_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

func text(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }

func skillNamed(name string) *fstest.MapFile {
	return text("---\nname: " + name + "\ndescription: About " + name + ".\n---\nDo it.\n")
}

func library() fstest.MapFS {
	return fstest.MapFS{
		"README.md":                          text("in no skill"),
		"git/SKILL.md":                       skillNamed("git"),
		"billing/refunds/SKILL.md":           skillNamed("refunds"),
		"billing/refunds/empty.txt":          text(""),
		"billing/refunds/forms/a b#1%{é}.md": text("\ufeffkept\r\nas it is"),
		"billing/refunds/logo.png":           text("\x89PNG\x00\xff"),
		"billing/refunds/abroad/SKILL.md":    skillNamed("abroad"),
	}
}

func collect[T any](t *testing.T, all iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range all {
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}

// paths returns each skill's folder, and the paths of its files.
func paths(t *testing.T, h mcp.Handler) string {
	t.Helper()
	var lines []string
	for _, skill := range collect(t, client.New(h).Skills(t.Context())) {
		line := skill.Root() + ":"
		for _, f := range skill.Files {
			path, _ := skill.Path(f.URI)
			line += " " + path
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestSkillsAreListedAndRead(t *testing.T) {
	folder := library()
	mcptest.Run(t, server.New("s", skills.From(folder), server.Config{PageSize: 2}), func(t *testing.T, conn mcp.Handler) {
		want := "skill://billing/refunds: SKILL.md abroad/SKILL.md empty.txt forms/a b#1%{é}.md logo.png\n" +
			"skill://billing/refunds/abroad: SKILL.md\n" +
			"skill://git: SKILL.md"
		if got := paths(t, conn); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		c := client.New(conn)
		skill, err := c.Skill(t.Context(), "skill://billing/refunds/SKILL.md")
		if err != nil || skill.Description() != "About refunds." {
			t.Fatalf("got %+v, %v", skill, err)
		}
		for _, f := range skill.Files {
			res, err := c.ReadResource(t.Context(), f.URI)
			if err != nil {
				t.Fatal(err)
			}
			path, _ := skill.Path(f.URI)
			if err := f.Verify(res.Contents[0]); err != nil || !bytes.Equal(res.Contents[0].Bytes(), folder["billing/refunds/"+path].Data) {
				t.Errorf("%s: got %+v, %v", path, res.Contents, err)
			}
		}
		var children []string
		for _, r := range collect(t, c.ReadDirectory(t.Context(), skill.Root())) {
			children = append(children, r.Name+" "+r.MIMEType)
		}
		if want := []string{"refunds text/markdown", "abroad inode/directory", "empty.txt text/plain", "forms inode/directory", "logo.png image/png"}; !slices.Equal(children, want) {
			t.Errorf("got %q, want %q", children, want)
		}
	})
}

func TestWhatIsNotThereIsInvalidParams(t *testing.T) {
	mcptest.Run(t, server.New("s", skills.From(library())), func(t *testing.T, conn mcp.Handler) {
		for method, uris := range map[string][]string{
			mcp.MethodGetSkill:      {"", "skill://git", "skill://billing/refunds/logo.png", "skill://billing/SKILL.md"},
			mcp.MethodReadDirectory: {"", "skill://git/SKILL.md", "skill://git/..", "skill://nothing"},
		} {
			for _, uri := range uris {
				params, _ := mcp.ObjectOf(map[string]string{"uri": uri})
				_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: method, Params: params})
				if failure, ok := errors.AsType[*mcp.Error](err); !ok || failure.Code != mcp.CodeInvalidParams {
					t.Errorf("%s of %q: got %v", method, uri, err)
				}
			}
		}
	})
}

func TestCacheHints(t *testing.T) {
	for cache, want := range map[server.Cache]string{{}: "0 private", {TTL: time.Minute, Public: true}: "60000 public"} {
		conn := mcptest.HTTP(t, server.New("s", skills.Config{Cache: cache}.From(library())), "")
		params, _ := mcp.ObjectOf(map[string]string{"uri": "skill://git/SKILL.md"})
		for _, req := range []*mcp.Request{
			{Method: mcp.MethodListSkills},
			{Method: mcp.MethodGetSkill, Params: params},
			{Method: mcp.MethodReadResource, Name: "skill://git/SKILL.md"},
		} {
			res, err := conn.ServeMCP(t.Context(), req)
			if err != nil {
				t.Fatal(err)
			}
			if got := string(res.Fields.Get("ttlMs")) + " " + res.Fields.Text("cacheScope"); got != want {
				t.Errorf("%s: got %s, want %s", req.Method, got, want)
			}
		}
	}
}

func TestWhereSkillsAreFound(t *testing.T) {
	git := fstest.MapFS{"git/SKILL.md": skillNamed("git")}
	for _, c := range []struct {
		name   string
		option server.Extension
		want   string
	}{
		{"the folder is the skill", skills.From(fstest.MapFS{"SKILL.md": skillNamed("git"), "a.md": text("")}), "skill://git: SKILL.md a.md"},
		{"as embedded", skills.From(fstest.MapFS{"skills/git/SKILL.md": skillNamed("git")}), "skill://git: SKILL.md"},
		{"a prefix", skills.Config{Prefix: "acme/v 2"}.From(git), "skill://acme/v%202/git: SKILL.md"},
		{"two folders", skills.From(git, fstest.MapFS{"SKILL.md": skillNamed("a")}), "skill://a: SKILL.md\nskill://git: SKILL.md"},
		{"lower case", skills.From(fstest.MapFS{"git/skill.md": skillNamed("git")}), "skill://git: SKILL.md"},
		{"a template inside", skills.Config{Logger: slog.New(slog.DiscardHandler)}.From(fstest.MapFS{"SKILL.md": skillNamed("git"), "new/SKILL.md": text("name: ...")}), "skill://git: SKILL.md new/SKILL.md"},
	} {
		if got := paths(t, server.New("s", c.option)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFileAsPeopleSaveItIsServedClean(t *testing.T) {
	const clean = "---\nname: git\ndescription: |\n  Café\n  rules\nmetadata: {date: 2026-03-01, on: yes, code: 007, 01: 1.10}\n--- \nDo it.\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16LE, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+crlf)))
	for _, saved := range []string{clean, crlf, "\ufeff" + crlf, string(utf16LE)} {
		c := client.New(server.New("s", skills.From(fstest.MapFS{"SKILL.md": text(saved)})))
		skill := collect(t, c.Skills(t.Context()))[0]
		want := `{"name":"git","description":"Café\nrules\n","metadata":{"date":"2026-03-01","on":"yes","code":7,"01":1.10}}`
		if got := string(skill.Frontmatter.JSON()); got != want {
			t.Errorf("%q: got %s", saved, got)
		}
		if got, err := skillfile.Read(t.Context(), c, skill, "SKILL.md"); err != nil || got.Text != clean {
			t.Errorf("%q: got %q, %v", saved, got.Text, err)
		}
	}
}

func TestABadSkillStopsTheServer(t *testing.T) {
	with := func(fields string) string { return "---\n" + fields + "\n---\n" }
	const good = "name: git\ndescription: d\n"
	for _, c := range []struct{ saved, want string }{
		{"# Git\n", "first line must be ---"},
		{"\n" + with(good), "first line must be ---"},
		{"---\n" + good, "has no end"},
		{with(""), "is empty"},
		{with("name:git"), "a space after each colon"},
		{with("name: git\ndescription: caf\xe9"), "UTF-8"},
		{with("name: git\ndescription: Use when: committing"), `the text of "description" has a colon, so put it in quotes`},
		{with(good + "metadata:\n\tby: me"), "line 5 has a tab"},
		{with(good + "name: git"), `"name" a second time in line 4`},
		{with(good + "a: &a 1\nb: *a"), "alias"},
		{with(good + "a: .inf"), "put it in quotes"},
		{with(good + "a: b\u2028c: d"), `\u2028`},
		{with(good + "a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40)), "too deep"},
		{with(good + "a: " + strings.Repeat("a", 70_000)), "over the limit"},
		{with("name: git"), `needs a line "description:"`},
		{with("name: git\ndescription: [todo]"), "description must be text"},
		{with("name: git\ndescription: " + strings.Repeat("é", 1025)), "1025 characters, and the limit is 1024"},
		{with("name: Git\ndescription: d"), "letters a to z"},
		{with("name: a--b\ndescription: d"), "single hyphens"},
		{with("name: svn\ndescription: d"), `must be that of its folder, "git"`},
	} {
		err := server.New("s", skills.From(fstest.MapFS{"a/SKILL.md": text(""), "git/SKILL.md": text(c.saved)})).Err()
		_, got, _ := strings.Cut(fmt.Sprint(err), "git/SKILL.md: ")
		if !strings.Contains(got, c.want) {
			t.Errorf("%.80q: got %v, want %q", c.saved, err, c.want)
		}
	}
}

func TestABadFolderStopsTheServer(t *testing.T) {
	git := fstest.MapFS{"git/SKILL.md": skillNamed("git")}
	for want, option := range map[string]server.Extension{
		"needs a folder":      skills.From(),
		"has no skill":        skills.From(fstest.MapFS{"git/README.md": text("")}),
		"could not be read":   skills.From(os.DirFS(filepath.Join(t.TempDir(), "absent"))),
		"two folders":         skills.From(git, git),
		"from another folder": skills.From(git, fstest.MapFS{"git/a/SKILL.md": skillNamed("a")}),
		"the Prefix":          skills.Config{Prefix: "../a"}.From(git),
	} {
		if err := server.New("s", option).Err(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASkillMayReachTheLimitsButNotPassThem(t *testing.T) {
	folder := fstest.MapFS{"SKILL.md": skillNamed("big")}
	for i := range mcp.MaxSkillFiles - 1 {
		folder[strconv.Itoa(i)] = text("")
	}
	folder["0"] = text(strings.Repeat("\n", mcp.MaxSkillBytes-len(folder["SKILL.md"].Data))) // twice as long in JSON
	c := client.New(mcptest.Stdio(t, server.New("s", skills.From(folder)), ""))
	if _, err := skillfile.Read(t.Context(), c, collect(t, c.Skills(t.Context()))[0], "0"); err != nil {
		t.Error(err)
	}
	for name, want := range map[string]string{"1": "over 16 MiB", "more": "over 512 files"} {
		larger := maps.Clone(folder)
		larger[name] = text("a")
		if err := skills.From(larger).Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheFoldersOwnFilesAreServedAndAsTheyWere(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"secret":                       text("secret"),
		"offered/shared/style.md":      text("style"),
		"offered/git/SKILL.md":         skillNamed("git"),
		"offered/git/.env":             text("secret"),
		"offered/git/.git/config":      text("secret"),
		"offered/git/__pycache__/a.py": text(""),
		"offered/.old/a/SKILL.md":      skillNamed("a"),
	})
	if err != nil {
		t.Fatal(err)
	}
	left := map[string]string{
		"absolute": filepath.Join(dir, "secret"), "up": "../../secret", "upper": "../..", "through": "upper/secret",
		"env": ".env", "config": ".git/config", "loop": "loop", "self": ".", "top": "..", "broken": "absent",
	}
	links := map[string]string{"style.md": "../shared/style.md", "shared": "../shared"}
	maps.Copy(links, left)
	for name, target := range links {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(dir, "offered/git", name)); err != nil {
			t.Skipf("this system makes no links: %v", err)
		}
	}
	var log bytes.Buffer
	s := server.New("s", skills.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}.From(os.DirFS(filepath.Join(dir, "offered"))))
	if got, want := paths(t, s), "skill://git: SKILL.md shared/style.md style.md"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for name := range left {
		if !strings.Contains(log.String(), "file=git/"+name+" ") {
			t.Errorf("the log does not name %s:\n%s", name, &log)
		}
	}
	if err := os.RemoveAll(filepath.Join(dir, "offered")); err != nil {
		t.Fatal(err)
	}
	c := client.New(s)
	if got, err := skillfile.Read(t.Context(), c, collect(t, c.Skills(t.Context()))[0], "style.md"); got.Text != "style" {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

func TestARelativePathResolvesToTheListedURI(t *testing.T) {
	names := []string{"assets/logo@2x.svg", "c++.md", "notes(1).md", "a,b;c=d&e!$'*.md", "at/10:30.md"}
	folder := fstest.MapFS{"git/SKILL.md": skillNamed("git")}
	for _, name := range names {
		folder["git/"+name] = text(name)
	}
	c := client.New(server.New("s", skills.From(folder)))
	skill := collect(t, c.Skills(t.Context()))[0]
	for _, name := range names {
		uri := "skill://git/" + name
		if _, listed := skill.File(uri); !listed {
			t.Errorf("%s is not listed", uri)
		}
		if _, err := c.ReadResource(t.Context(), uri); err != nil {
			t.Error(err)
		}
		if file, err := skillfile.Read(t.Context(), c, skill, name); err != nil || file.Text != name {
			t.Errorf("%s: %q, %v", name, file.Text, err)
		}
	}
}
