package e2e_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
)

// skillFiles have what two YAML parsers, or two ways to escape a URI, could disagree on.
var skillFiles = fstest.MapFS{
	"git/SKILL.md": {Data: []byte("\ufeff---\r\nname: git\r\ndescription: >\r\n  Commit well,\r\n  café style.\r\n" +
		"others: {date: 2026-03-01, on: yes, version: 1.10, whole: 1.0, code: 007, big: 1e3, hex: 0x1F, none: ~}\r\n---\r\nCommit.\r\n")},
	"billing/refunds/SKILL.md":          {Data: []byte("---\nname: refunds\ndescription: 'Refund: whole or in part.'\n---\nRefund.\n")},
	"billing/refunds/abroad/SKILL.md":   {Data: []byte("---\nname: abroad\ndescription: Refund abroad.\n---\n")},
	"billing/refunds/forms/a b+é#1.txt": {Data: []byte("a\r\nb")},
	"billing/refunds/logo.png":          {Data: []byte("\x89PNG\x00\xff")},
	"billing/refunds/empty":             {},
}

// skillServers returns our server and the Python SDK's, each offering skillFiles.
func skillServers(t *testing.T) (ours, theirs command) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, skillFiles); err != nil {
		t.Fatal(err)
	}
	ours = func(t *testing.T) []string {
		return slices.Concat([]string{"env", "SKILLS=" + dir}, goProgram(".", "./peers/skilled")(t))
	}
	return ours, python("skills_server.py").with(dir)
}

// pythonLoadsSkills has the Python SDK verify every file. The URIs of skillFiles start with prefix.
func pythonLoadsSkills(t *testing.T, revision string, at endpoint, prefix string) {
	load := step{method: "load", want: []string{`"` + prefix + `billing/refunds/forms"`}}
	for name := range skillFiles {
		name, _, _ = strings.Cut(name, " ")
		load.want = append(load.want, `"`+prefix+name)
	}
	play(t, python("skills_client.py"), revision, at, []step{load})
}

// loadsSkills has our client verify every file, and returns how many it read, those of nested skills twice.
func loadsSkills(t *testing.T, c *client.Client) (files int) {
	for listed, err := range c.Skills(deadline(t)) {
		if err != nil {
			t.Fatal(err)
		}
		skill, err := c.Skill(deadline(t), listed.URI)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range skill.Files {
			path, _ := skill.Path(file.URI)
			if _, err := skillfile.Read(deadline(t), c, skill, path); err != nil {
				t.Error(err)
			}
			files++
		}
		var children []string
		for child, err := range c.ReadDirectory(deadline(t), skill.Root()) {
			if err != nil {
				t.Fatal(err)
			}
			children = append(children, child.URI)
		}
		if !slices.Contains(children, skill.URI) {
			t.Errorf("the folder of %s holds %q", skill.URI, children)
		}
	}
	return files
}

func TestPythonLoadsOurSkills(t *testing.T) {
	t.Parallel()
	ours, _ := skillServers(t)
	eachTransport(t, ours, func(t *testing.T, at endpoint) {
		for _, revision := range []string{modern, legacy} {
			t.Run(revision, func(t *testing.T) { pythonLoadsSkills(t, revision, at, "skill://") })
		}
	})
}

func TestWeLoadPythonsSkills(t *testing.T) {
	t.Parallel()
	_, theirs := skillServers(t)
	eachTransport(t, theirs, func(t *testing.T, at endpoint) {
		c, _ := at.dial(t, modern)
		if got, want := loadsSkills(t, c), len(skillFiles)+1; got != want {
			t.Errorf("read %d files, want %d", got, want)
		}
	})
}

func TestSkillsPassThroughTheGateway(t *testing.T) {
	t.Parallel()
	ours, theirs := skillServers(t)
	at := onHTTP(t, gatewayOf(t, map[string]configured{"ours": configure(t, ours), "theirs": configure(t, theirs)}))
	c, _ := at.dial(t, modern)
	if got, want := loadsSkills(t, c), 2*(len(skillFiles)+1); got != want {
		t.Errorf("read %d files, want %d", got, want)
	}
	pythonLoadsSkills(t, modern, at, "skill://ours.toolbus/")
	stdout, status := run(t, at.commandLine("read", "skill://theirs.toolbus/git/SKILL.md"), nil)
	if status != 0 || !strings.Contains(string(stdout), "Commit.") {
		t.Errorf("toolbus read exited with status %d and printed %q", status, stdout)
	}
}

func TestSkillsConformThroughTheGateway(t *testing.T) {
	t.Parallel()
	skillsConform(t, onHTTP(t, gatewayOf(t, map[string]configured{"conf": configure(t, confserver)})).url)
}
