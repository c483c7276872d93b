package request

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A segment is what one segment of a path template became.
type segment struct {
	argument string   // the last that went into it, or "" if it is literal
	pieces   []string // the segments that a server sees here, if it decodes the path before it routes
}

// path fills in a template, and returns the escaped path. A slash in an argument is sent as %2F.
func (c *call) path(template string) (string, error) {
	parts := strings.Split(template, "/")
	segments := make([]segment, len(parts))
	for i, part := range parts {
		escaped, argument, err := c.fill(part, reservedInPath, reservedInPath)
		if err != nil {
			return "", err
		}
		pieces := piecesOf(escaped)
		if argument == "" && slices.ContainsFunc(pieces, isDots) {
			return "", fmt.Errorf("the document's path %q leaves the base URL", c.op.Path)
		}
		if argument != "" {
			if err := checkPieces(pieces); err != nil {
				return "", argumentError(argument, err)
			}
		}
		parts[i] = escaped
		segments[i] = segment{argument, pieces}
	}
	if err := c.checkRoute(template, segments); err != nil {
		return "", err
	}
	return strings.Join(parts, "/"), nil
}

// fill replaces each {name} in a template, and returns the last argument that it used.
// The template's own text keeps the characters of inLiterals, and a value with allowReserved those of inValues.
func (c *call) fill(template, inLiterals, inValues string) (filled, argument string, err error) {
	for {
		literal, rest, _ := strings.Cut(template, "{")
		name, rest, found := strings.Cut(rest, "}")
		if !found {
			return filled + escapeExcept(template, inLiterals), argument, nil
		}
		i := slices.IndexFunc(c.op.Parameters, func(p spec.Parameter) bool { return p.In == spec.InPath && p.Name == name })
		if i < 0 {
			return "", "", fmt.Errorf("the document's path %q has no parameter for {%s}", c.op.Path, name)
		}
		p := &c.op.Parameters[i]
		value, err := c.pathValue(p, inValues)
		if err != nil {
			return "", "", argumentError(p.Argument, err)
		}
		filled += escapeExcept(literal, inLiterals) + value
		argument = p.Argument
		template = rest
	}
}

func (c *call) pathValue(p *spec.Parameter, reserved string) (string, error) {
	value := c.arguments[p.Argument]
	kind := rawjson.Kind(value)
	isEmpty := text(value) == "" || (kind == '[' || kind == '{') && p.MediaType == "" && strings.Join(itemsOf(value), "") == ""
	if isEmpty {
		return "", errors.New("it is part of the path, so it needs a value that is not empty")
	}
	return expand(p, value, escaper(p.AllowReserved, reserved))
}

// piecesOf splits a segment as the most lenient server would. The two slashes of a URL count as one.
func piecesOf(escaped string) []string {
	decoded := strings.ReplaceAll(unescapeFully(escaped), "://", ":/")
	return strings.Split(strings.ReplaceAll(decoded, `\`, "/"), "/")
}

func checkPieces(pieces []string) error {
	for _, piece := range pieces {
		switch {
		case hasControl(piece):
			return errors.New("it is part of the path, so it cannot contain control characters")
		case strings.TrimSpace(piece) == "":
			return errors.New("it is part of the path, so it cannot be blank, start or end with a slash, or have two in a row")
		case isDots(piece):
			return errors.New(`it is part of the path, so it cannot have "." or ".." as a segment; write the name in full`)
		}
	}
	return nil
}

// isDots reports whether a server may take a segment for . or .., as Java's do with "..;x".
func isDots(piece string) bool {
	piece = bare(piece)
	return piece == "." || piece == ".."
}

// bare returns a segment without its matrix parameters and surrounding space.
func bare(piece string) string {
	piece, _, _ = strings.Cut(piece, ";")
	return strings.TrimSpace(piece)
}
