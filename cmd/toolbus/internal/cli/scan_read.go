package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var skillEntries = listKind{noun: "skill", method: mcp.MethodListSkills, key: "uri", capability: "extensions"}

// read goes on past a list or a file that the server refuses, so that it hides no other.
func (s *scanned) read(ctx context.Context, c *client.Client) error {
	*s = scanned{server: s.server, configName: s.configName, noted: map[guard.Finding]bool{}} // A login repeats the reading.
	var refusals error
	goOn := func(doing string, err error) error {
		if _, refused := errors.AsType[*mcp.Error](err); !refused {
			return err
		}
		if !catalog.LacksMethod(err) {
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", doing, err))
		}
		return nil
	}
	capabilities, err := s.readLists(ctx, c, goOn, tools, prompts, templates, resources, skillEntries)
	if err != nil {
		return err
	}
	// Few Apps declare the extension, but pages are resources. A legacy server is restarted for this, so no read comes before it.
	if rawjson.Get(capabilities, "resources") != nil || rawjson.Get(capabilities, "extensions", mcp.ExtensionUI) != nil {
		c.ClearCache()
		c = drawingThrough(c)
		if _, err := s.readLists(ctx, c, goOn, tools); err != nil {
			return err
		}
	}
	for _, uri := range filesOf(s.skills) {
		if err := goOn(fmt.Sprintf("reading %.200q", uri), s.readSkillFile(ctx, c, uri)); err != nil {
			return err
		}
	}
	return refusals
}

// drawingThrough returns a client that declares that it draws pages, and has the connection and the time limits of c.
func drawingThrough(c *client.Client) *client.Client {
	drawing := client.New(mcp.HandlerFunc(c.Do))
	drawing.Info = c.Info
	drawing.Extensions = mcp.Split(rawjson.Get(catalog.PageCapabilities, "extensions"))
	drawing.Timeout = -1
	drawing.IdleTimeout = -1
	return drawing
}

// readLists scans the server's instructions and those of the lists that it declares, and returns its capabilities.
// GoOn gets the outcome of each list, and ends the reading with an error.
func (s *scanned) readLists(ctx context.Context, c *client.Client, goOn func(doing string, err error) error, lists ...listKind) ([]byte, error) {
	server, err := c.Do(ctx, &mcp.Request{Method: mcp.MethodDiscover})
	if err != nil {
		return nil, err
	}
	s.check("", "instructions", server.Fields.Get("instructions"))
	capabilities := server.Fields.Get("capabilities")
	for _, k := range lists {
		if rawjson.IsNull(rawjson.Get(capabilities, k.capability)) || k.method == mcp.MethodListSkills && !catalog.Skills.DeclaredIn(capabilities) {
			continue
		}
		earlier := slices.Sorted(slices.Values(s.names))
		entries, err := k.entries(ctx, c)
		for _, entry := range entries {
			name := entry.Text(k.key)
			s.check(name, k.noun, entry.JSON())
			s.names = append(s.names, name)
			if _, isKnown := slices.BinarySearch(earlier, name); !isKnown && k.method == mcp.MethodListTools {
				s.tools = append(s.tools, entry)
			}
		}
		if k.method == mcp.MethodListSkills {
			s.skills = entries
		}
		if err := goOn("listing "+k.noun+"s", err); err != nil {
			return nil, err
		}
	}
	return capabilities, nil
}

// filesOf returns the URIs that the entries of skills name, each once.
func filesOf(skills []mcp.Object) (uris []string) {
	for _, skill := range skills {
		uris = append(uris, skill.Text("uri"))
		for file := range rawjson.Elements(skill.Get("resources")) {
			uris = append(uris, rawjson.String(rawjson.Get(file, "uri")))
		}
	}
	slices.Sort(uris)
	return slices.Compact(uris)
}

func (s *scanned) readSkillFile(ctx context.Context, c *client.Client, uri string) error {
	file, err := c.ReadResource(ctx, uri)
	if err != nil {
		return err
	}
	for _, contents := range file.Contents {
		s.note(uri, "skill file", guard.ScanSkillFile(contents.Bytes()))
	}
	return nil
}

func (s *scanned) check(name, noun string, definition []byte) {
	s.note(name, noun, guard.Scan(definition))
}

// note keeps each finding once, since both kinds of client get most definitions.
func (s *scanned) note(name, noun string, findings []guard.Finding) {
	for _, f := range findings {
		f.Server = s.server.Name
		f.Tool = name
		f.Where = strings.TrimSpace(noun + " " + f.Where)
		if !s.noted[f] {
			s.noted[f] = true
			s.findings = append(s.findings, f)
		}
	}
}
