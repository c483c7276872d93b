// Package variables expands the ${...} forms of a config, which are also those of most hosts' files.
package variables

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

const (
	maxDefaultDepth = 8
	maxBytes        = 4 << 20
)

var (
	variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*(\(x86\))?$`)
	inputName    = lazy.Regexp(`^input:[\w.-]+$`)
)

// NamesIn returns the environment variables that text refers to, also in its defaults.
func NamesIn(text string) (names []string) {
	nowhere := func() (string, error) { return "", nil }
	Expander{Home: nowhere, Workspace: nowhere, Variable: func(name string, _ bool) (string, error) {
		names = append(names, name)
		return "", nil
	}}.Expand(text) // What cannot be expanded is reported when the config loads.
	return names
}

// An Expander fills in the config's ${...} forms.
type Expander struct {
	Home, Workspace func() (string, error)

	// Variable returns a value, which gives way to the default if it is empty.
	Variable func(name string, hasDefault bool) (string, error)
}

// Expand replaces each ${reference} by its value, which is not searched again, and each $${ by ${.
func (x Expander) Expand(text string) (string, error) { return x.expand(text, 0) }

func (x Expander) expand(text string, depth int) (string, error) {
	if depth > maxDefaultDepth {
		return "", fmt.Errorf("defaults are nested more than %d deep; use fewer", maxDefaultDepth)
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		out.WriteString(before)
		switch {
		case out.Len() > maxBytes:
			return "", fmt.Errorf("the value grows beyond %d MiB; use shorter variables", maxBytes>>20)
		case !found:
			return out.String(), nil
		case strings.HasSuffix(before, "$"):
			out.WriteByte('{')
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", errors.New("a ${ is never closed; add the }, or write $${ for a plain ${")
		}
		value, err := x.resolve(rest[:end], depth)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest[end+1:]
	}
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

// resolve returns the value of ${reference}.
func (x Expander) resolve(reference string, depth int) (string, error) {
	name, _, hasFallback := strings.Cut(reference, ":-")
	switch {
	case name == "userHome":
		return x.Home()
	case name == "pathSeparator", name == "/":
		return string(filepath.Separator), nil
	case name == "workspaceFolder", name == "workspaceRoot":
		return x.Workspace()
	case name == "workspaceFolderBasename":
		dir, err := x.Workspace()
		return filepath.Base(dir), err
	case strings.HasPrefix(name, "workspaceFolder"):
		return "", errors.New("only an editor knows its folders by name; write ${workspaceFolder}, or the folder's full path")
	case inputName().MatchString(name):
		return "", fmt.Errorf("${%s} is a prompt that only VS Code can show; put the value in an environment variable, and write ${NAME}", name)
	}
	name, fallback, ok := Parse(reference)
	if !ok {
		return "", errors.New("a ${...} is of no known form; write ${NAME} or ${NAME:-default}, or $${ for a plain ${")
	}
	value, err := x.Variable(name, hasFallback)
	if err == nil && value == "" && hasFallback {
		return x.expand(fallback, depth+1)
	}
	return value, err
}

// Parse returns the name and the default in ${reference}, and whether that has the form of an environment variable.
func Parse(reference string) (name, fallback string, ok bool) {
	name, fallback, _ = strings.Cut(reference, ":-")
	name = strings.TrimPrefix(name, "env:")
	return name, fallback, IsName(name)
}

// IsName reports whether ${name} refers to an environment variable.
func IsName(name string) bool { return variableName().MatchString(name) }
