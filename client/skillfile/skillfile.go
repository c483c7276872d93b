// Package skillfile reads the files of a server's skills, and verifies each against the skill's entry,
// as a host must before it uses one. It is apart from package client so that other programs link no YAML.
//
// A match shows that the file is the one that the entry describes. It does not show that either can be trusted.
package skillfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/frontmatter"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Read returns one file of a skill, from the client that gave the entry. The name is the file's path in the
// skill, such as "SKILL.md" or "scripts/run.py", or its URI. A file that the entry does not list is never asked for.
//
// The error wraps [mcp.ErrSkillMismatch] if the file is not listed, or fails [Verify].
func Read(ctx context.Context, c *client.Client, skill mcp.Skill, name string) (mcp.ResourceContents, error) {
	file, err := find(skill, name)
	if err != nil {
		return mcp.ResourceContents{}, err
	}
	for retried := false; ; retried = true {
		result, err := c.ReadResource(ctx, file.URI)
		if err != nil {
			return mcp.ResourceContents{}, err
		}
		err = verify(skill, file, result)
		if err == nil {
			return result.Contents[0], nil
		}
		if retried || result.TTLMillis <= 0 {
			return mcp.ResourceContents{}, err
		}
		c.ClearCache() // What the client has kept may be older than the entry.
	}
}

// Verify checks a file that was read in some other way, and is named as for [Read]. It checks the size and the
// digest, and that the frontmatter of SKILL.md is the entry's. A dynamic skill has only that last check.
func Verify(skill mcp.Skill, name string, result *mcp.ResourceResult) error {
	file, err := find(skill, name)
	if err != nil {
		return err
	}
	return verify(skill, file, result)
}

// find returns the entry of a file. For a dynamic skill, that has only a URI.
func find(skill mcp.Skill, name string) (mcp.SkillFile, error) {
	if err := skill.Validate(); err != nil {
		return mcp.SkillFile{}, fmt.Errorf("the entry of the skill %.200q is malformed: %w", skill.URI, err)
	}
	uri := name
	if !strings.HasPrefix(name, skill.Root()+"/") && !strings.Contains(name, "://") {
		uri = skill.Root() + "/" + (&url.URL{Path: path.Clean(name)}).EscapedPath()
	}
	wanted, inside := skill.Path(uri)
	switch {
	case !inside:
		return mcp.SkillFile{}, mismatch(name, errors.New("it is outside the skill's folder"))
	case wanted == mcp.SkillFileName:
		uri = skill.URI
	}
	if file, listed := skill.File(uri); listed && !skill.Dynamic {
		return file, nil
	}
	if skill.Dynamic {
		return mcp.SkillFile{URI: uri}, nil
	}
	// Servers differ in which characters they escape.
	i := slices.IndexFunc(skill.Files, func(f mcp.SkillFile) bool {
		listed, _ := skill.Path(f.URI)
		return listed == wanted
	})
	if i < 0 {
		return mcp.SkillFile{}, mismatch(name, errors.New("it is not among the skill's files"))
	}
	return skill.Files[i], nil
}

func verify(skill mcp.Skill, file mcp.SkillFile, result *mcp.ResourceResult) error {
	if len(result.Contents) != 1 {
		return mismatch(file.URI, fmt.Errorf("the server sent %d contents for it", len(result.Contents)))
	}
	contents := result.Contents[0]
	if contents.Blob != nil && contents.Text != "" { // A caller could take the one that was not checked.
		return mismatch(file.URI, errors.New("the server sent both text and a blob for it"))
	}
	if !skill.Dynamic {
		if err := file.Verify(contents); err != nil {
			return err
		}
	}
	if file.URI != skill.URI {
		return nil
	}
	fields, err := frontmatter.Read(contents.Bytes())
	if err != nil {
		return mismatch(file.URI, err)
	}
	if name, differs := difference(fields, skill.Frontmatter); differs {
		return mismatch(file.URI, fmt.Errorf("its frontmatter differs in %.100q", name))
	}
	return nil
}

// difference returns the name of a field that two objects do not have in common.
func difference(a, b mcp.Object) (string, bool) {
	unmatched := map[string][]byte{}
	for _, field := range a {
		unmatched[field.Name] = rawjson.Canonical(field.Value)
	}
	for _, field := range b {
		if !bytes.Equal(unmatched[field.Name], rawjson.Canonical(field.Value)) {
			return field.Name, true
		}
		delete(unmatched, field.Name)
	}
	for _, field := range a {
		if unmatched[field.Name] != nil {
			return field.Name, true
		}
	}
	return "", false
}

func mismatch(name string, cause error) error {
	return fmt.Errorf("%.200q %w: %w", name, mcp.ErrSkillMismatch, cause)
}
