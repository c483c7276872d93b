package cli

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/keyvalue"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// arguments joins --args and the KEY=VALUE pairs, by the schema of the tool or prompt that they are for.
func (s *session) arguments(ctx context.Context, name string, schema keyvalue.Schema, pairs []string) (arguments mcp.Object, err error) {
	if s.baseArgs == nil { // A command starts over after a login, and standard input does not.
		if s.baseArgs, err = readJSONArgs(ctx, s.jsonArgs, messageLimit(s.dial.messageMB).MessageBytes); err != nil {
			return nil, err
		}
	}
	if arguments, err = schema.Object(s.baseArgs, pairs, s.fileKeys...); err != nil {
		return nil, terminal.Usagef("wrong arguments for %s:\n%s", name, terminal.Indent(err.Error(), "  "))
	}
	return arguments, nil
}

func argumentParams(arguments mcp.Object) mcp.Object {
	return mcp.Object{{Name: "arguments", Value: arguments.JSON()}}
}

// readText reads text that a person saved. It stops one byte past limit, so that the caller can tell that there was more.
func readText(source io.Reader, limit int) ([]byte, error) {
	return io.ReadAll(io.LimitReader(files.TextReader(source), int64(limit)+1))
}

// readJSONArgs returns the object that --args gives, or nil if the flag is absent.
func readJSONArgs(ctx context.Context, flag string, limit int) (mcp.Object, error) {
	var source io.Reader = strings.NewReader(flag)
	switch flag {
	case "":
		return nil, nil
	case "-":
		source = os.Stdin
	}
	if strings.HasPrefix(flag, "@") {
		return nil, terminal.Usagef("--args takes JSON, not a file's name; to read a file, write --args - < FILE")
	}
	text, err := async.Await(ctx, func() ([]byte, error) { return readText(source, limit) })
	if err != nil {
		return nil, terminal.Usagef("reading --args: %w", err)
	}
	if len(text) > limit {
		return nil, terminal.Usagef("--args is larger than %d MiB, the limit of one message; --max-message-mb raises it", limit>>20)
	}
	value, err := keyvalue.ParseJSON(string(text))
	if err != nil {
		return nil, terminal.Usagef("--args is not valid JSON: %w", err)
	}
	object := mcp.Split(value)
	if object == nil {
		return nil, terminal.Usagef(`--args must be a JSON object, such as {"query": "refund"}`)
	}
	return object, nil
}
