package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (a *app) readCommand() *cobra.Command {
	return a.command(&clientCommand{
		Command: cobra.Command{
			Use:   "read SERVER URI",
			Short: "Read a resource or a skill",
			Long: `Read a resource or a skill.

A skill's name stands for the URI of its SKILL.md. A skill's file is shown only if it matches the skill's entry.

Binary data is saved to a new file, unless the output is redirected: then it is written as it is.`,
			Example: `  toolbus read ticket://OPS-1 -- go run ./examples/logbook`,
		},
		operand: "URI",
		run:     (*session).read,
		offer:   resources.offer,
	})
}

func (s *session) read(ctx context.Context, c *client.Client, args []string) error {
	uri, skill, err := locate(ctx, c, args[0])
	if err != nil {
		return err
	}
	res, err := s.request(ctx, c, &mcp.Request{Method: mcp.MethodReadResource, Name: uri})
	if err == nil && skill != nil {
		err = verifySkillFile(*skill, uri, res)
	}
	if err != nil {
		return err
	}
	if s.out.JSON {
		s.out.PrintResult(res)
		return nil
	}
	var result mcp.ResourceResult
	if err := decode(res, &result); err != nil {
		return err
	}
	if len(result.Contents) == 1 && !s.out.IsTerminal {
		if only := result.Contents[0]; only.Blob != nil {
			s.out.Writer.Write(only.Blob)
		} else {
			s.out.Text(only.Text)
		}
		return nil
	}
	for _, contents := range result.Contents {
		text, err := s.out.RenderResource(contents)
		if err != nil {
			return err
		}
		if len(result.Contents) > 1 {
			s.out.Lines(terminal.ResourceHeading(contents))
		}
		s.out.Lines(text)
	}
	return nil
}
