package skillfile_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	root         = "repo://acme/git"
	instructions = "\ufeff---\r\nname: git\r\ndescription: Commit.\r\nmetadata: {version: 1.0, by: me}\r\n---\r\n"
	fields       = `{"metadata":{"by":"me","version":1},"description":"Commit.","name":"git"}`
)

func entry(frontmatter string) mcp.Skill {
	return mcp.Skill{URI: root + "/SKILL.md", Frontmatter: mcp.Split([]byte(frontmatter)), Files: []mcp.SkillFile{
		mcp.NewSkillFile(root+"/SKILL.md", []byte(instructions)),
		mcp.NewSkillFile(root+"/a b+c.txt", []byte("notes")),
	}}
}

// sending returns a client whose server answers every read with result, and the URIs that were read.
func sending(result *mcp.ResourceResult) (*client.Client, *[]string) {
	var read []string
	return client.New(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		read = append(read, req.Name)
		return mcp.NewResult(result)
	})), &read
}

func TestOnlyWhatMatchesTheEntryIsRead(t *testing.T) {
	type contents = []mcp.ResourceContents
	dynamic := func(s mcp.Skill) mcp.Skill { return mcp.Skill{URI: s.URI, Frontmatter: s.Frontmatter, Dynamic: true} }
	changed := func(old, new string) mcp.Skill { return entry(strings.Replace(fields, old, new, 1)) }
	for _, c := range []struct {
		skill mcp.Skill
		name  string
		sent  contents
		want  string // a part of the error
	}{
		{entry(fields), "SKILL.md", contents{{Text: instructions}}, ""},
		{entry(fields), "./a b+c.txt", contents{{Blob: []byte("notes")}}, ""},
		{entry(fields), root + "/a%20b%2Bc.txt", contents{{Text: "notes"}}, ""},
		{dynamic(entry(fields)), "today.txt", contents{{Text: "anything"}}, ""},
		{entry(fields), "a b+c.txt", contents{{Text: "Notes"}}, "digest differs"},
		{entry(fields), "a b+c.txt", contents{{Text: "note"}}, "4 bytes, not 5"},
		{entry(fields), "a b+c.txt", contents{{Text: "notes"}, {Text: "more"}}, "2 contents"},
		{entry(fields), "a b+c.txt", contents{{Text: "more", Blob: []byte("notes")}}, "both text and a blob"},
		{changed(`"me"`, `"you"`), "SKILL.md", contents{{Text: instructions}}, `differs in "metadata"`},
		{changed(`"metadata":{"by":"me","version":1},`, ``), "SKILL.md", contents{{Text: instructions}}, `differs in "metadata"`},
		{changed(`{`, `{"license":null,`), "SKILL.md", contents{{Text: instructions}}, `differs in "license"`},
		{dynamic(changed(`Commit`, `Push`)), root + "/%53KILL.md", contents{{Text: instructions}}, `differs in "description"`},
	} {
		conn, _ := sending(&mcp.ResourceResult{Contents: c.sent})
		got, err := skillfile.Read(t.Context(), conn, c.skill, c.name)
		if c.want == "" && (err != nil || string(got.Bytes()) != string(c.sent[0].Bytes())) {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
		if c.want != "" && (!errors.Is(err, mcp.ErrSkillMismatch) || !strings.Contains(fmt.Sprint(err), c.want) || len(got.Bytes()) > 0) {
			t.Errorf("%s: got %+v, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestWhatIsNotTheSkillsIsNeverAskedFor(t *testing.T) {
	c, read := sending(&mcp.ResourceResult{})
	dynamic := mcp.Skill{URI: root + "/SKILL.md", Frontmatter: mcp.Split([]byte(fields)), Dynamic: true}
	refuse := func(skill mcp.Skill, name string) {
		if _, err := skillfile.Read(t.Context(), c, skill, name); !errors.Is(err, mcp.ErrSkillMismatch) || len(*read) > 0 {
			t.Fatalf("%q: got %v after reading %q", name, err, *read)
		}
	}
	refuse(entry(fields), "unlisted.txt")
	for _, name := range []string{"", "../a", "/etc/a", `..\a`, "repo://acme/gitlab/a", root + "/../a", root + "/%2e%2e/a", root + "/..%2Fa"} {
		refuse(entry(fields), name)
		refuse(dynamic, name)
	}
}

func TestAKeptFileThatIsOlderThanTheEntryIsReadAgain(t *testing.T) {
	result := &mcp.ResourceResult{Contents: []mcp.ResourceContents{{Text: "old"}}, CacheHint: mcp.CacheHint{TTLMillis: 3_600_000}}
	c, read := sending(result)
	if _, err := c.ReadResource(t.Context(), root+"/a b+c.txt"); err != nil {
		t.Fatal(err)
	}
	result.Contents[0].Text = "notes"
	for range 2 {
		if got, err := skillfile.Read(t.Context(), c, entry(fields), "a b+c.txt"); got.Text != "notes" || len(*read) != 2 {
			t.Errorf("got %q, %v after reading %q", got.Text, err, *read)
		}
	}
}
