// Package skills lets a server offer Agent Skills: folders of instructions and files that a model loads when a task needs them.
//
//	//go:embed all:skills
//	var folder embed.FS
//
//	srv := server.New("shop", skills.From(folder))
//
// It is apart from package server so that other servers link no YAML.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// From returns the option of [server.New] that offers every skill in the folders: each folder with a SKILL.md, at any depth.
// The skill in billing/refunds is at skill://billing/refunds/SKILL.md. A folder may itself be a skill,
// and one that holds only a folder named "skills", as an embed.FS often does, stands for that one.
//
// The files are read now and kept in memory, so they match their digests whatever happens to the folder.
// Names that start with a dot, and links that lead to one or out of the folder, are left out.
// A skill that breaks the format's rules stops the server: see [server.Server.Err].
func From(folders ...fs.FS) server.Extension { return Config{}.From(folders...) }

// Config holds the settings of skills. A zero field means its default.
type Config struct {
	// Prefix comes before each skill's path in its URI, such as "acme" or "acme/v2".
	Prefix string

	// Cache is how clients may keep the entries and the files.
	Cache server.Cache

	// Logger is told of each link or special file that is left out, and of a nested
	// SKILL.md that is no valid skill. Nil means [slog.Default].
	Logger *slog.Logger
}

// From is the function [From] with these settings.
func (c Config) From(folders ...fs.FS) server.Extension {
	found, err := c.read(folders)
	if err != nil {
		return server.Extension{Name: mcp.ExtensionSkills, Err: err}
	}
	return newCatalog(found, c.Cache).extension()
}

// read returns the skills of all the folders, or every mistake in them.
func (c Config) read(folders []fs.FS) ([]*skill, error) {
	if c.Prefix != "" && (c.Prefix == "." || !fs.ValidPath(c.Prefix)) {
		return nil, fmt.Errorf(`skills: the Prefix %q must be names with a slash between them, such as "acme/billing"`, c.Prefix)
	}
	if c.Cache.TTL < 0 {
		return nil, errors.New("skills: the Cache has a negative TTL")
	}
	if len(folders) == 0 || slices.Contains(folders, nil) {
		return nil, errors.New("skills: From needs a folder, such as an embed.FS or os.DirFS(path)")
	}
	var found []*skill
	var mistakes []error
	for _, folder := range folders {
		r := reader{fsys: folder, prefix: c.Prefix, logger: cmp.Or(c.Logger, slog.Default())}
		r.readAll()
		found = append(found, r.skills...)
		mistakes = append(mistakes, r.mistakes...)
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return found, overlap(found)
}

// overlap returns an error if two folders have something at the same path.
func overlap(found []*skill) error {
	roots := map[string]*skill{}
	for _, s := range found {
		if roots[s.path] != nil {
			return fmt.Errorf("skills: two folders have a skill at %q; move one into a folder of its own", s.path)
		}
		roots[s.path] = s
	}
	for _, s := range found {
		for parent := range parents(s.path) {
			if outer := roots[parent]; outer != nil && !slices.Contains(outer.files, s.main) {
				return fmt.Errorf("skills: the skill %q lies inside %q, which is from another folder; move one of them", s.path, parent)
			}
		}
	}
	return nil
}
