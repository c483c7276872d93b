package client

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Skills yields the entries of the server's skills, in the manner of [Client.Tools], and reads none of their files:
// package skillfile does that. An entry that fails [mcp.Skill.Validate] is logged and left out.
// A server that does not declare skills has none. One that does may have more than it lists: see [Client.Skill].
func (c *Client) Skills(ctx context.Context) iter.Seq2[mcp.Skill, error] {
	return func(yield func(mcp.Skill, error) bool) {
		settings, err := c.skillSettings(ctx)
		if err != nil {
			yield(mcp.Skill{}, err)
		}
		if settings == nil {
			return
		}
		for skill, err := range decodeList[mcp.Skill](ctx, c, mcp.MethodListSkills, nil) {
			if fault := skill.Validate(); err == nil && fault != nil {
				c.logSkipped(ctx, mcp.MethodListSkills, uriParam(skill.URI).JSON(), fault)
			} else if !yield(skill, err) {
				return
			}
		}
	}
}

// Skill returns the current entry of the skill whose SKILL.md is at a URI, whether or not the server lists it.
// The entry is never from the cache, so this is also how to go on after [mcp.ErrSkillMismatch].
// If the server does not declare skills, the error wraps [errors.ErrUnsupported].
func (c *Client) Skill(ctx context.Context, uri string) (mcp.Skill, error) {
	settings, err := c.skillSettings(ctx)
	if err != nil {
		return mcp.Skill{}, err
	}
	if settings == nil {
		return mcp.Skill{}, fmt.Errorf("the server offers no skills: %w", errors.ErrUnsupported)
	}
	res, err := do[mcp.SkillResult](ctx, c, &mcp.Request{Method: mcp.MethodGetSkill, Params: uriParam(uri)})
	if err != nil {
		return mcp.Skill{}, err
	}
	if err := res.Skill.Validate(); err != nil {
		return mcp.Skill{}, fmt.Errorf("the server's entry of the skill %.200q is malformed: %w", uri, err)
	}
	if path, _ := res.Skill.Path(uri); path != mcp.SkillFileName {
		return mcp.Skill{}, fmt.Errorf("asked for the skill %.200q, the server sent %.200q", uri, res.Skill.URI)
	}
	return res.Skill, nil
}

// ReadDirectory yields what a folder of resources holds now, in the manner of [Client.Tools]. A folder's URI
// has no slash at its end. This is how to find the files of a dynamic skill; any other's are in its entry.
// If the server does not declare directory reads, the error wraps [errors.ErrUnsupported].
func (c *Client) ReadDirectory(ctx context.Context, uri string) iter.Seq2[mcp.Resource, error] {
	return func(yield func(mcp.Resource, error) bool) {
		settings, err := c.skillSettings(ctx)
		if err == nil && string(settings.Get("directoryRead")) != "true" {
			err = fmt.Errorf("the server does not list its folders: %w", errors.ErrUnsupported)
		}
		if err != nil {
			yield(mcp.Resource{}, err)
			return
		}
		decodeList[mcp.Resource](ctx, c, mcp.MethodReadDirectory, uriParam(uri))(yield)
	}
}

// skillSettings returns nil unless the server declares skills, which a client must see before it asks for any.
func (c *Client) skillSettings(ctx context.Context) (mcp.Object, error) {
	discovery, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	return mcp.Split(discovery.Capabilities.Extensions.Get(mcp.ExtensionSkills)), nil
}

func uriParam(uri string) mcp.Object { return mcp.Object{{Name: "uri", Value: rawjson.Quote(uri)}} }
