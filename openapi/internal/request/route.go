package request

import (
	"fmt"
	"slices"
	"strings"
)

// A step is one segment of a path as a server's router may see it.
type step struct {
	text string
	// isChosen says that an argument made it, at or after a slash of its own.
	isChosen bool
}

// checkRoute refuses a path in which an argument's slash could lead to another operation of the document.
// Many servers decode %2F before they route: to Kubernetes, the pod "web/log" is the log of the pod "web".
func (c *call) checkRoute(template string, segments []segment) error {
	first := slices.IndexFunc(segments, segment.hasSlash)
	if first < 0 {
		return nil
	}
	// A server may split every argument. Or it may split one, and let variables from there on span segments.
	allSplit := stepsOf(segments, first, len(segments))
	oneSplit := map[int][]step{}
	for i, s := range segments {
		if s.hasSlash() {
			oneSplit[i] = stepsOf(segments, i, i+1)
		}
	}

	for _, other := range c.doc.Operations {
		otherPath, _ := splitTemplate(other.Path)
		if otherPath == template || !sharesRoutes(c.op.Method, other.Method) {
			continue
		}
		route := strings.Split(strings.TrimSuffix(otherPath, "/"), "/")
		isReached := slices.EqualFunc(route, allSplit, fits) || isSteeredTo(route, allSplit, len(route)-1)
		argument := segments[first].argument
		for i, steps := range oneSplit {
			if !isReached && isSteeredTo(route, steps, i) {
				isReached = true
				argument = segments[i].argument
			}
		}
		if isReached {
			return argumentError(argument, fmt.Errorf("its slash could lead to another operation, %s %s; "+
				"call that one's tool, or use a value without the slash", other.Method, other.Path))
		}
	}
	return nil
}

func (s segment) hasSlash() bool {
	return s.argument != "" && len(s.pieces) > 1
}

// sharesRoutes reports whether a request with one method can reach an operation with another.
func sharesRoutes(method, other string) bool {
	return method == other || method == "HEAD" && other == "GET"
}

// stepsOf returns a path in which segments[from:to] are split at their slashes.
func stepsOf(segments []segment, from, to int) []step {
	var steps []step
	for i, s := range segments {
		if i < from || i >= to {
			steps = append(steps, step{text: strings.Join(s.pieces, "/"), isChosen: i >= to && s.argument != ""})
			continue
		}
		for _, piece := range s.pieces {
			steps = append(steps, step{text: piece, isChosen: s.argument != ""})
		}
	}
	if last := len(steps) - 1; steps[last].text == "" {
		return steps[:last]
	}
	return steps
}

// isSteeredTo reports whether steps match a route, with an argument supplying some of the route's literal text.
// The variables in route[spanFrom:] may each take several steps.
func isSteeredTo(route []string, steps []step, spanFrom int) bool {
	if spanFrom < 0 || spanFrom >= len(route) || len(route) > len(steps) || !slices.EqualFunc(route[:spanFrom], steps[:spanFrom], fits) {
		return false
	}
	// best[n] is the best way in which the route so far matches the first n steps.
	const unmatched, matched, steered = 0, 1, 2
	best := make([]int, len(steps)+1)
	best[0] = matched
	for i, pattern := range route {
		next := make([]int, len(best))
		isVariable := strings.HasPrefix(pattern, "{") && strings.Index(pattern, "}") == len(pattern)-1
		for n, s := range steps {
			if best[n] != unmatched && fits(pattern, s) {
				next[n+1] = best[n]
				if s.isChosen && !isVariable {
					next[n+1] = steered
				}
			}
			if isVariable && i >= spanFrom {
				next[n+1] = max(next[n+1], next[n])
			}
		}
		best = next
	}
	return best[len(steps)] == steered
}

// fits reports whether a step matches one segment of a template. Letter case does not count, as with some routers.
func fits(pattern string, s step) bool {
	start := strings.Index(pattern, "{")
	end := strings.LastIndex(pattern, "}")
	if start < 0 || end < start {
		return strings.EqualFold(pattern, s.text) || strings.EqualFold(pattern, bare(s.text))
	}
	rest, ok := strings.CutPrefix(strings.ToLower(s.text), strings.ToLower(pattern[:start]))
	if !ok {
		return false
	}
	rest, ok = strings.CutSuffix(rest, strings.ToLower(pattern[end+1:]))
	if !ok {
		return false
	}
	// Of the text between two variables, the first is enough to tell {sha}.{format} from a plain name.
	_, between, _ := strings.Cut(pattern[start:end], "}")
	between, _, _ = strings.Cut(between, "{")
	return rest != "" && strings.Contains(rest, strings.ToLower(between))
}
