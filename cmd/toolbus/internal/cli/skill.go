package cli

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	// skillMark tells a skill that may be replaced from one that the user wrote.
	skillMark = "<!-- Written by 'toolbus skill', which replaces this file while it has this line. -->"

	// maxSkillNames keeps the description within the 1,024 characters that the Agent Skills format allows.
	maxSkillNames = 700
)

//go:embed skill.md.tmpl
var skillTemplate string

func (a *app) skillCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "skill [SERVER...]",
		Short: "Write a SKILL.md that teaches an agent to call your tools from its shell",
		Long: `Write a SKILL.md that teaches an agent to call your tools from its shell.

The skill names your configured servers, or those that you give. It holds no text
from any server: the agent finds tools with 'toolbus search' when it needs them.`,
		Example: `  toolbus skill
  toolbus skill --dir .claude/skills github`,
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.completeServer(cmd, nil, typed)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			return classify(a.skill(args, dir))
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "save it as toolbus/SKILL.md in this `FOLDER` of skills, instead of printing it")
	cmd.MarkFlagDirname("dir")
	return cmd
}

func (a *app) skill(chosen []string, dir string) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	for _, name := range chosen {
		if _, err := a.findConfigured(name); err != nil {
			return err
		}
	}
	var servers []string
	for _, name := range serverNames(c) {
		switch {
		case len(chosen) > 0 && !slices.Contains(chosen, name):
		case safetext.IsPlainWord(strings.ReplaceAll(name, " ", "_")):
			servers = append(servers, name)
		default: // A name may have been imported from someone else's project.
			a.screen.Say("warning: the server %q is left out, because its name has special characters; rename it in %s", name, c.Path)
		}
	}
	if len(servers) == 0 {
		return terminal.Usagef("%s has no server for the skill; %s adds one", c.Path, a.waysToAdd())
	}
	text, err := a.skillText(servers)
	if err != nil {
		return err
	}
	if dir != "" {
		path := filepath.Join(dir, "toolbus", "SKILL.md") // The format wants the folder to have the skill's name.
		if err := saveSkill(path, text); err != nil {
			return terminal.Usagef("%w", err)
		}
		text = "Wrote " + path + "."
	}
	a.out.Lines(text)
	return a.out.Finish(a.screen)
}

func (a *app) skillText(servers []string) (string, error) {
	named := safetext.Clip(strings.Join(servers, ", "), maxSkillNames)
	description := "Search for and call the tools of the user's MCP servers with the toolbus command. Use when a task needs one of these servers: " + named
	data := struct {
		Description, Mark, Toolbus string
		Servers                    []string
	}{Description: string(rawjson.Quote(description)), Mark: skillMark, Toolbus: safetext.Line(a.suggestion("")), Servers: servers}
	var b strings.Builder
	err := template.Must(template.New("skill").Parse(skillTemplate)).Execute(&b, data)
	return b.String(), err
}

func saveSkill(path, text string) error {
	switch old, err := os.ReadFile(path); {
	case err == nil && !bytes.Contains(files.Text(old), []byte(skillMark)):
		return fmt.Errorf("%s was not written by this command; move it away, or choose another --dir", path)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return files.WriteAtomic(path, []byte(text), 0o644)
}
