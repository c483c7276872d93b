package config

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

func (e *entry) readEnvFile(m member) {
	name, err := e.substitute(e.text(m))
	if err != nil {
		e.problem(m, "%v", err)
	}
	if name == "" {
		return
	}
	path := e.path(m, name)
	e.envFiles = append(e.envFiles, path) // It holds secrets even if its server cannot be used.
	if e.server.Problem != nil {
		return
	}
	data, err := readFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; correct its path, which counts from the config's folder", pathErr.Err)
	}
	if err == nil {
		data, err = decodeText(data)
	}
	if err == nil {
		err = parseEnvFile(string(data), e.envFile)
	}
	if err != nil {
		e.problem(m, `cannot read "envFile": %v`, err)
	}
}

var (
	assignment = lazy.Regexp(`^(?:export[ \t]+)?([\w.-]+)[ \t]*=` +
		`(?:[ \t]*"((?:[^"\\]|\\.)*)"|[ \t]*'([^']*)'||[ \t]*([^"'\s][^\n]*?))(?:[ \t]+#[^\n]*)?[ \t]*(?:\n|$)`)
	escapes  = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// parseEnvFile adds the NAME=VALUE lines of text to env. A $ is plain text there, as passwords have them.
func parseEnvFile(text string, env map[string]string) error {
	text = lineEnds.Replace(text)
	for rest := strings.TrimSpace(text); rest != ""; rest = strings.TrimSpace(rest) {
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		match := assignment().FindStringSubmatch(rest)
		if match == nil {
			line := strings.Count(text[:strings.LastIndex(text, rest)], "\n") + 1
			return fmt.Errorf("its line %d is not NAME=VALUE, or leaves a quote open; correct it", line)
		}
		env[match[1]] = escapes.Replace(match[2]) + match[3] + match[4]
		rest = rest[len(match[0]):]
	}
	return nil
}
