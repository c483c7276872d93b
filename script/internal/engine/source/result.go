package source

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/evanw/esbuild/pkg/api"
)

// indent is what esbuild puts before a statement for each block round it.
const indent = "  "

// A statement is one of the script's top-level statements.
type statement struct {
	line     int    // its first
	end      int    // its last line
	keyword  string // empty for an expression
	declares string // the name of the function or variable, if it is one of those
	offset   int    // of that name in the line
}

// returnResult gives a result to a script that does not end in a return statement. That is, in this order:
// its default export or a main function, if nothing uses it; its last expression (also within a last try block);
// or the variable that it declares last. It returns the last statement that does something: functions are hoisted.
func (p *Program) returnResult(entry string) (last statement) {
	lines := strings.Split(p.JavaScript, "\n")
	start := slices.Index(lines, opening)
	if start < 0 {
		return last
	}
	margin := indent
	disposes := startsUsing(lines[start+1:])
	if disposes {
		start += 2
		margin += indent
	}
	end := endOfBlock(lines, start, margin)
	if end == len(lines) {
		return last
	}

	all := statementsIn(lines, start, margin)
	for _, s := range all {
		if s.keyword != "function" {
			last = s
		}
	}
	if last.keyword == "return" {
		return last
	}
	if last.keyword == "try" {
		last = lastInTry(lines, last, margin+indent)
	}

	value := "undefined"
	variable := ""
	switch last.keyword {
	case "const", "let", "var":
		if variable = lastVariable(lines, last); variable != "" {
			value = "typeof " + variable + ` === "function" ? undefined : ` + variable
		}
	}

	idle := sync.OnceValue(func() map[string]bool { return unusedNames(lines, all, margin) })
	isIdle := func(name string) bool { return idle()[name] }
	if entry != "" && isIdle(entry) {
		value = entry
	} else {
		onlyFunctions := last.line == 0 || len(all) == 1 && variable == last.declares
		entry = idleMain(all, onlyFunctions, isIdle)
		if last.line > 0 && last.keyword == "" {
			const keep = "var $last = ("
			value = "$last"
			lines[last.line] = keep + lines[last.line]
			lines[last.end] = strings.TrimSuffix(lines[last.end], ";") + ");"
			p.generated = insertions{{Position{last.line + 1, 1}, len(keep)}}
		}
	}
	if entry != "" {
		run := entry
		if disposes { // It must run before the block ends.
			run = "await " + entry + "(" + entry + ".length > 0 ? globalThis : undefined)"
		}
		value = "typeof " + entry + ` === "function" ? ` + run + " : " + value
	}
	lines[end] = "return " + value + lines[end]
	p.JavaScript = strings.Join(lines, "\n")
	return last
}

// lastVariable returns the last name that a declaration binds, if it binds any.
// Given the declaration twice, the parser complains of each such name in turn.
func lastVariable(lines []string, s statement) (name string) {
	declaration := "let " + strings.Join(lines[s.line:s.end+1], "\n")[s.offset:] + "\n"
	result := api.Transform(opening+declaration+declaration+"}", api.TransformOptions{LogLevel: api.LogLevelSilent})
	for _, fault := range result.Errors {
		if at := fault.Location; at != nil && strings.HasSuffix(fault.Text, "has already been declared") {
			name, _ = cutWord(at.LineText[at.Column:])
		}
	}
	return name
}

// startsUsing reports whether a body starts as esbuild writes one that has a using declaration:
// all its statements are then in a try block.
func startsUsing(body []string) bool {
	return len(body) > 2 && strings.HasPrefix(body[0], indent+"var _stack") && body[1] == indent+"try {"
}

// endOfBlock returns the line that closes the block that a line opens, whose statements have that margin.
func endOfBlock(lines []string, start int, margin string) int {
	closing := strings.TrimPrefix(margin, indent) + "}"
	end := start + 1
	for end < len(lines) && !strings.HasPrefix(lines[end], closing) {
		end++
	}
	return end
}

// statementsIn returns the statements of the block that a line opens, which have that margin.
func statementsIn(lines []string, start int, margin string) (all []statement) {
	end := endOfBlock(lines, start, margin)
	for i := start + 1; i < end; i++ {
		if s, ok := parseStatement(lines[i], margin); ok {
			s.line = i
			all = append(all, s)
		}
		if len(all) > 0 && lines[i] != margin+";" {
			all[len(all)-1].end = i
		}
	}
	return all
}

// lastInTry returns the expression that ends the block of a try statement, or else that statement.
func lastInTry(lines []string, try statement, margin string) statement {
	if inner := statementsIn(lines, try.line, margin); len(inner) > 0 && inner[len(inner)-1].keyword == "" {
		return inner[len(inner)-1]
	}
	return try
}

// idleMain returns the name of the function that the script is plainly meant to run, though it does not.
// An unused helper is no such function: to call it could do harm.
func idleMain(all []statement, onlyFunctions bool, isIdle func(string) bool) string {
	if slices.ContainsFunc(all, func(s statement) bool { return s.declares == "main" }) && isIdle("main") {
		return "main"
	}
	if !onlyFunctions {
		return ""
	}
	idle := slices.DeleteFunc(slices.Clone(all), func(s statement) bool { return s.declares == "" || !isIdle(s.declares) })
	if len(idle) != 1 {
		return ""
	}
	return idle[0].declares
}

func parseStatement(line, margin string) (statement, bool) {
	text, ok := strings.CutPrefix(line, margin)
	if !ok || text == "" || strings.IndexByte(" })];", text[0]) >= 0 {
		return statement{}, false
	}
	word, rest := cutWord(text)
	if word == "async" && strings.HasPrefix(rest, "function") {
		word, rest = cutWord(rest)
	}
	switch word {
	case "function", "const", "let", "var":
		name, _ := cutWord(rest)
		return statement{keyword: word, declares: name, offset: len(line) - len(rest)}, true
	case "return", "throw", "if", "else", "for", "while", "do", "switch", "try", "class", "with", "debugger":
		return statement{keyword: word}, true
	}
	if text[0] == '{' || strings.HasPrefix(rest, ":") {
		return statement{keyword: "block"}, true
	}
	return statement{}, true
}

func cutWord(text string) (word, rest string) {
	rest = strings.TrimLeftFunc(text, isWordPart)
	return text[:len(text)-len(rest)], strings.TrimPrefix(rest, " ")
}

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || r == '\\' || unicode.IsLetter(r) || unicode.IsDigit(r)
}
