package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// This file is about the skills that servers offer, in list and read. The command 'toolbus skill' writes one of our own.

func skillOf(entry mcp.Object) (skill mcp.Skill) {
	skill.UnmarshalJSON(entry.JSON()) // Any object decodes.
	return skill
}

func skillNote(skill mcp.Skill) string {
	switch err := skill.Validate(); {
	case err != nil:
		return "unusable: " + err.Error()
	case skill.Dynamic:
		return "dynamic, with no digests"
	case len(skill.Files) == 1:
		return "1 file"
	}
	return fmt.Sprintf("%d files", len(skill.Files))
}

// withoutSkillFiles returns the resources that are no file of a skill. A skill may have hundreds.
func withoutSkillFiles(resources, skills []mcp.Object) []mcp.Object {
	inSkill := map[string]bool{}
	for _, entry := range skills {
		if skill := skillOf(entry); skill.Validate() == nil {
			inSkill[skill.URI] = true
			for _, f := range skill.Files {
				inSkill[f.URI] = true
			}
		}
	}
	return slices.DeleteFunc(resources, func(r mcp.Object) bool { return inSkill[r.Text("uri")] })
}

// isRefusal reports whether the server answered that it has no such thing, or no skills at all.
func isRefusal(err error) bool {
	_, answered := errors.AsType[*mcp.Error](err)
	return answered || errors.Is(err, errors.ErrUnsupported)
}

// skillNamed returns the listed skill of that name, or nil. It never chooses among several.
func skillNamed(ctx context.Context, c *client.Client, name string) (*mcp.Skill, error) {
	var found *mcp.Skill
	var uris []string
	for skill, err := range c.Skills(ctx) {
		if isRefusal(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		if skill.Name() == name {
			found = &skill
			uris = append(uris, safetext.Line(skill.URI))
		}
	}
	if len(uris) > 1 {
		return nil, terminal.Usagef("%d skills are named %q; give the URI of one, such as %s", len(uris), name, strings.Join(uris[:min(len(uris), maxNamed)], " or "))
	}
	return found, nil
}

// locate returns the URI that a word stands for, and the skill that it lies in, if any.
// Only the server can say which URIs are skills, and it need not list them, so each folder above the URI is asked for.
func locate(ctx context.Context, c *client.Client, word string) (uri string, _ *mcp.Skill, _ error) {
	if !strings.Contains(word, ":") {
		skill, err := skillNamed(ctx, c, word)
		if skill != nil {
			word = skill.URI
		}
		return word, skill, err
	}
	for folder := word; strings.Contains(folder, "/"); {
		folder = folder[:strings.LastIndexByte(folder, '/')]
		if strings.HasSuffix(folder, "/") {
			break
		}
		switch skill, err := c.Skill(ctx, folder+"/"+mcp.SkillFileName); {
		case err == nil:
			return word, &skill, nil
		case errors.Is(err, errors.ErrUnsupported):
			return word, nil, nil
		case !isRefusal(err):
			return "", nil, err
		}
	}
	return word, nil, nil
}

func verifySkillFile(skill mcp.Skill, uri string, res *mcp.Result) error {
	var result mcp.ResourceResult
	err := res.Decode(&result)
	if err == nil {
		err = skillfile.Verify(skill, uri, &result)
	}
	if err != nil {
		return fmt.Errorf("%w\nSo it is not shown. If the skill has just changed, try again", err)
	}
	return nil
}

// showToolOrSkill shows the skill at a URI, or else the tool of a name, or else the skill of that name.
func (s *session) showToolOrSkill(ctx context.Context, c *client.Client, args []string) error {
	if strings.HasSuffix(args[0], "/"+mcp.SkillFileName) {
		skill, err := c.Skill(ctx, args[0])
		if errors.Is(err, errors.ErrUnsupported) {
			return terminal.Usagef("the server has no skills")
		}
		if err == nil {
			s.showSkill(skill)
		}
		return err
	}
	noTool := s.showTool(ctx, c, args)
	if _, unlisted := errors.AsType[*terminal.ExitError](noTool); !unlisted {
		return noTool
	}
	skill, err := skillNamed(ctx, c, args[0])
	if skill != nil {
		s.showSkill(*skill)
	} else if err == nil {
		return noTool
	}
	return err
}

func (s *session) showSkill(skill mcp.Skill) {
	if s.out.JSON {
		s.out.PrintJSON(rawjson.MustMarshal(skill))
		return
	}
	var b strings.Builder
	b.WriteString(safetext.Line(skill.URI+" ("+skillNote(skill)+")") + "\n")
	b.WriteString(terminal.Indent(safetext.Block(skill.Description()), "  "))
	b.WriteString("\nFrontmatter\n")
	for _, field := range skill.Frontmatter.Without("description") {
		value := string(field.Value)
		if rawjson.Kind(field.Value) == '"' {
			value = rawjson.String(field.Value)
		}
		b.WriteString("  " + safetext.Line(field.Name+": "+value) + "\n")
	}
	if !skill.Dynamic {
		b.WriteString("\nFiles\n")
	}
	for _, f := range skill.Files {
		fmt.Fprintf(&b, "  %s (%d bytes)\n", safetext.Line(f.URI), f.Size)
	}
	s.out.Lines(b.String())
}
