package source

import (
	"slices"
	"strings"
	"unicode"
)

// indent starts each statement of the script's own, as esbuild prints it.
const indent = "  "

// A statement is the first line of one of the script's top-level statements.
type statement struct {
	line     int
	keyword  string // empty for an expression
	declares string // the name of the function or variable, if it is one of those
}

// returnResult gives a result to a script that does not end in a return statement. That is, in this order:
// its last expression (also within a last try block), its default export, a main function that nothing calls,
// or the variable that it declares last.
func returnResult(javaScript, entry string) (string, insertions) {
	lines := strings.Split(javaScript, "\n")
	start := slices.Index(lines, opening)
	length := slices.Index(lines[start+1:], "}")
	if start < 0 || length < 0 {
		return javaScript, nil
	}
	end := start + 1 + length

	var all []statement
	var last statement // that does something: functions are hoisted
	for i := start + 1; i < end; i++ {
		if s, ok := parseStatement(lines[i]); ok {
			s.line = i
			all = append(all, s)
			if s.keyword != "function" {
				last = s
			}
		}
	}
	if last.keyword == "return" {
		return javaScript, nil
	}
	if last.keyword == "try" {
		last = lastInTry(lines, last)
	}
	isIdle := func(name string) bool { return mentions(lines[start+1:end], name) == 1 }
	if entry == "" || !isIdle(entry) {
		entry = idleMain(all, last.line == 0, isIdle)
	}
	switch {
	case entry != "":
		lines[end] = "return " + entry + "}"
	case last.declares != "":
		lines[end] = "return typeof " + last.declares + ` === "function" ? undefined : ` + last.declares + "}"
	case last.line > 0 && last.keyword == "":
		lines[last.line] = "return" + lines[last.line]
		return strings.Join(lines, "\n"), insertions{{Position{last.line + 1, 1}, len("return")}}
	}
	return strings.Join(lines, "\n"), nil
}

// lastInTry returns the expression that ends the block of a try statement, or else that statement.
func lastInTry(lines []string, try statement) statement {
	last := try
	for i := try.line + 1; i < len(lines) && !strings.HasPrefix(lines[i], indent+"}"); i++ {
		if s, ok := parseStatement(strings.TrimPrefix(lines[i], indent)); ok {
			last = try
			if s.keyword == "" {
				last = statement{line: i}
			}
		}
	}
	return last
}

// idleMain returns the name of the function that the script is plainly meant to run, though it does not.
// An unused helper is no such function: to call it could do harm.
func idleMain(all []statement, onlyFunctions bool, isIdle func(string) bool) string {
	if slices.ContainsFunc(all, func(s statement) bool { return s.declares == "main" }) && isIdle("main") {
		return "main"
	}
	if !onlyFunctions && len(all) > 1 {
		return ""
	}
	idle := slices.DeleteFunc(slices.Clone(all), func(s statement) bool { return s.declares == "" || !isIdle(s.declares) })
	if len(idle) != 1 {
		return ""
	}
	return idle[0].declares
}

func parseStatement(line string) (statement, bool) {
	text, ok := strings.CutPrefix(line, indent)
	if !ok || text == "" || strings.IndexByte(" })];/", text[0]) >= 0 && !isRegExp(text) {
		return statement{}, false
	}
	word, rest := cutWord(text)
	if word == "async" && strings.HasPrefix(rest, "function") {
		word, rest = cutWord(rest)
	}
	switch word {
	case "function", "const", "let", "var":
		name, _ := cutWord(rest)
		return statement{keyword: word, declares: name}, true
	case "return", "throw", "if", "else", "for", "while", "do", "switch", "try", "class", "with", "debugger":
		return statement{keyword: word}, true
	}
	if text[0] == '{' || strings.HasPrefix(rest, ":") {
		return statement{keyword: "block"}, true
	}
	return statement{}, true
}

func isRegExp(text string) bool {
	return text[0] == '/' && !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "/*") || strings.HasPrefix(text, "/* @__PURE__")
}

func cutWord(text string) (word, rest string) {
	rest = strings.TrimLeftFunc(text, isWordPart)
	return text[:len(text)-len(rest)], strings.TrimPrefix(rest, " ")
}

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || r == '\\' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// mentions counts the uses of a name, leaving out strings, members and keys: a branch is often called "main".
func mentions(lines []string, name string) (count int) {
	for _, line := range lines {
		if !strings.Contains(line, name) {
			continue
		}
		for line != "" {
			word, rest := cutWord(line)
			switch {
			case word != "":
				if word == name && !strings.HasPrefix(line[len(word):], ":") {
					count++
				}
				line = rest
			case line[0] == '.':
				_, line = cutWord(line[1:])
			case line[0] == '"' || line[0] == '\'':
				line = skipString(line)
			default:
				line = line[1:]
			}
		}
	}
	return count
}

// skipString returns what follows the string that text starts with. A quote that nothing closes is in a regular expression.
func skipString(text string) string {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return text[i+1:]
		}
	}
	return text[1:]
}
