// Package source turns a script, as a model or a person wrote it, into one JavaScript function,
// and leads from a place in that function back to the place in the script.
//
// Every script is read as TypeScript. Trying it as JavaScript first would be quicker, but wrong:
// call<Issue>("get") is JavaScript too, where it compares three values.
package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// Function names the async function that a [Program] declares.
const Function = "$script"

// NoModules is what a script is told when it imports something.
const NoModules = "a script cannot import modules; it has standard JavaScript, call(name, args), tools.SERVER.NAME(args), load(handle) and console.log"

const (
	opening = "async function " + Function + "() {"

	// defaultExport takes the place of "export default", and is as long.
	defaultExport = "var $default ="
)

// A Program is a script that is ready to run.
type Program struct {
	// JavaScript declares [Function]. If that returns a function, the script's result is what that one returns.
	JavaScript string

	sourceMaps [][]byte   // one for each transform, in their order
	written    insertions // into the script, before it was transformed
	generated  insertions // into what came out
}

// An Error is a fault in a script's syntax.
type Error struct {
	Message string
	Position
}

func (e *Error) Error() string { return e.Message }

// Compile returns the program for a script, or an [*Error].
func Compile(code string) (*Program, error) {
	d := &draft{lines: splitLines(code)}
	d.removeFence()
	d.minify = strings.Contains(code, "//") || strings.Contains(code, "/*")
	result, err := d.transform()
	if err == nil && d.markBigIntegers() {
		result, err = d.transform()
	}
	if err != nil {
		return nil, err
	}
	p, last, err := d.program(result)
	if err != nil || last.keyword == "return" {
		return p, err
	}
	// A constant may have followed the last statement that is left.
	from := p.Origin(Position{last.line + 1, 1})
	if d.anchorConstants(max(from.Line-1, 0)) {
		p, _, err = d.program(d.stripTypes())
	}
	return p, err
}

// program finishes a draft that has been transformed. It also returns the last statement that does something.
func (d *draft) program(result api.TransformResult) (*Program, statement, error) {
	p := &Program{sourceMaps: [][]byte{result.Map}, written: d.inserted}
	if d.minify {
		result = api.Transform(string(result.Code), options(api.LoaderJS))
		if len(result.Errors) > 0 {
			return nil, statement{}, &Error{Message: result.Errors[0].Text}
		}
		p.sourceMaps = append(p.sourceMaps, result.Map)
	}
	p.JavaScript = strings.ReplaceAll(string(result.Code), anchorLaidOut, "")
	return p, p.returnResult(d.entry), nil
}

func options(loader api.Loader) api.TransformOptions {
	return api.TransformOptions{
		Loader:         loader,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		LogLevel:       api.LogLevelSilent,
		// Without template literals and comments, indentation shows where statements start.
		Supported: map[string]bool{"template-literal": false, "using": false, "decorators": false},
	}
}

// Origin returns the place in the script that a place in the JavaScript came from, or the zero Position.
func (p *Program) Origin(generated Position) Position {
	at := p.generated.undo(generated)
	for _, sourceMap := range slices.Backward(p.sourceMaps) {
		at = original(sourceMap, at)
	}
	if at.Line <= 1 { // That is the opening.
		return Position{}
	}
	at.Line--
	return p.written.undo(at)
}

// A draft is a script that is being made into the body of a function. Its edits keep every line where it was.
type draft struct {
	lines    []string
	inserted insertions
	entry    string // the name of the default export, if there is one

	// minify is set if the script may have comments. esbuild keeps those within an expression, and breaks
	// the line after each, unless it minifies. A second transform then lays the code out again.
	minify bool
}

// removeFence blanks the Markdown fence round a script.
func (d *draft) removeFence() {
	first, last := 0, len(d.lines)-1
	for first < last && strings.TrimSpace(d.lines[first]) == "" {
		first++
	}
	for last > first && strings.TrimSpace(d.lines[last]) == "" {
		last--
	}
	if !strings.HasPrefix(strings.TrimSpace(d.lines[first]), "```") {
		if strings.HasPrefix(d.lines[0], "#!") {
			d.lines[0] = ""
		}
		return
	}
	d.lines[last] = strings.TrimRight(strings.TrimRight(d.lines[last], " \t"), "`")
	fence := regexp.MustCompile("(?i)^\\s*`+[ \t]*((javascript|typescript|[cm]?[jt]sx?|node)\\b|\\w+\\s*$)?").FindString(d.lines[first])
	d.blank(first, 0, len(fence))
}

func (d *draft) blank(line, offset, length int) {
	d.overwrite(line, offset, strings.Repeat(" ", length))
}

func (d *draft) overwrite(line, offset int, text string) {
	d.lines[line] = d.lines[line][:offset] + text + d.lines[line][offset+len(text):]
}

// insert adds ASCII text within a line.
func (d *draft) insert(line, offset int, text string) {
	before := d.lines[line][:offset]
	d.inserted = append(d.inserted, insertion{Position{line + 1, width(before) + 1}, len(text)})
	d.lines[line] = before + text + d.lines[line][offset:]
}

// stripTypes transforms the draft as it stands.
func (d *draft) stripTypes() api.TransformResult {
	settings := options(api.LoaderTS)
	settings.MinifyWhitespace = d.minify
	return api.Transform(opening+"\n"+strings.Join(d.lines, "\n")+"\n}", settings)
}

// transform edits the draft until its types can be stripped.
// The parser's complaints show where the script is written as a module, and not as a body.
func (d *draft) transform() (api.TransformResult, error) {
	for {
		result := d.stripTypes()
		if len(result.Errors) == 0 {
			return result, nil
		}
		fault := result.Errors[0]
		if fault.Location == nil {
			return result, &Error{Message: fault.Text}
		}
		line := fault.Location.Line - 2 // It counts from 1, and from the opening.
		if line < 0 || line >= len(d.lines) {
			last := len(d.lines) - 1
			end := d.inserted.undo(Position{last + 1, width(d.lines[last]) + 1})
			return result, &Error{"the script ends too soon, or its brackets do not match: " + fault.Text, end}
		}
		offset := min(fault.Location.Column, len(d.lines[line]))
		if d.removeExport(line, offset) || d.nameFunction(line, offset) || d.removeTypeImport(line, offset) || d.removeNamespace(line, offset) {
			continue
		}
		message := fault.Text
		if regexp.MustCompile(`(^|;)\s*import\b[^(.;]*$`).MatchString(d.lines[line][:offset]) || strings.HasPrefix(d.lines[line][offset:], "import ") {
			message = NoModules
		} else if namespaceStart(d.lines[line][:offset]) >= 0 {
			message = onlyTypes
		}
		return result, &Error{message, d.inserted.undo(Position{line + 1, width(d.lines[line][:offset]) + 1})}
	}
}

// removeExport makes a plain statement of an export, if one starts at that place.
func (d *draft) removeExport(line, offset int) bool {
	pattern := regexp.MustCompile(`^(?:(export\s+default)\b\s*(?:(?:async\s+)?function\s+([\w$]+))?|export\s*(?:type\s*)?\{[\w$,\s]*\}|export\s)`)
	match := pattern.FindStringSubmatch(d.lines[line][offset:])
	switch {
	case match == nil:
		return false
	case match[1] == "":
		d.blank(line, offset, len(match[0]))
	case match[2] != "":
		d.blank(line, offset, len(match[1]))
		d.entry = match[2]
	default:
		d.blank(line, offset, len(match[1]))
		d.overwrite(line, offset, defaultExport)
		d.entry = "$default"
	}
	return true
}

// nameFunction names a function declaration that lacks a name at that place. A script may have one such.
func (d *draft) nameFunction(line, offset int) bool {
	before, after := d.lines[line][:offset], d.lines[line][offset:]
	if d.entry != "" || !strings.HasPrefix(after, "(") || !regexp.MustCompile(`^(async\s+)?function\s*$`).MatchString(before) {
		return false
	}
	d.entry = "$default"
	d.insert(line, offset, " "+d.entry)
	return true
}
