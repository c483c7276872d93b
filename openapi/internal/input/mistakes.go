package input

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// These keep a report small enough for a model to read, whatever it sent.
const (
	maxMistakes = 20
	maxEcho     = 60
	maxPath     = 200
	maxListed   = 30
)

// A step leads to a member, or to an item if its index is not negative.
type step struct {
	name  string
	index int
}

// A mistake is put into words only if it is reported, as most are found in alternatives that were not meant.
type mistake struct {
	path    []step
	wanted  *shape // if the value is not of this type or enum
	problem func() string
}

func (c *checker) isFull() bool {
	return len(c.mistakes) >= maxMistakes || c.work < 0
}

func (c *checker) record(m mistake, further ...step) {
	if !c.isFull() {
		c.work -= int64(len(c.path)) * workPerValue / 4
		m.path = slices.Concat(c.path, further)
		c.mistakes = append(c.mistakes, m)
	}
}

func (c *checker) fail(problem string) {
	c.record(mistake{problem: func() string { return problem }})
}

func (c *checker) mismatch(sh *shape, value []byte) {
	s := c.Schemas
	c.record(mistake{wanted: sh, problem: func() string {
		problem := fmt.Sprintf("must be %s, got %s", s.wanted(sh), echo(value))
		var texts []string
		for _, allowed := range sh.enum {
			texts = append(texts, rawjson.String(allowed))
		}
		if meant, ok := names.Closest(rawjson.String(value), texts); ok && meant != "" {
			problem += fmt.Sprintf("; did you mean %q?", meant)
		}
		return problem
	}})
}

func (c *checker) unknown(sh *shape, name string) {
	s, isArgument := c.Schemas, len(c.path) == 1
	c.record(mistake{problem: func() string {
		if body := sh.find(bodyArgument); isArgument && body != nil {
			if slices.Contains(s.namesIn(s.within([]*shape{s.shapeOf(body)})...), name) {
				return `is not a known name; put it inside "body"`
			}
		}
		return schema.UnknownName(name, s.namesIn(sh))
	}})
}

// missing records that object lacks a required member.
func (c *checker) missing(sh *shape, name string, object []byte) {
	s := c.Schemas
	c.record(mistake{problem: func() string {
		member := anything
		if n := sh.find(name); n != nil {
			member = s.shapeOf(n)
		}
		problem := "is required; send " + s.wanted(member)
		if sh.isClosed { // A misspelt name is a mistake of its own.
			return problem
		}
		var strangers []string
		for other := range rawjson.Members(object) {
			if sh.find(string(other)) == nil {
				strangers = append(strangers, string(other))
			}
		}
		if slip, ok := names.Closest(name, strangers); ok {
			problem += fmt.Sprintf(" (%.60q is not a known name)", slip)
		}
		return problem
	}}, step{name: name, index: -1})
}

func (c *checker) report() schema.Mistakes {
	all := make(schema.Mistakes, min(len(c.mistakes), maxMistakes))
	for i := range all {
		m := c.mistakes[i]
		all[i] = schema.Mistake{Path: pathText(m.path), Problem: safetext.Line(m.problem())}
	}
	return all
}

// wanted says in words what sh takes.
func (s *Schemas) wanted(sh *shape) string {
	var values, phrases []string
	queue := []*shape{sh}
	for i := 0; i < len(queue) && i < maxAlternatives; i++ {
		switch sh := queue[i]; {
		case sh.enum != nil:
			for _, value := range sh.enum {
				values = append(values, echo(value))
			}
		case len(sh.unions) > 0 && sh.likelyTypes()&objectType == 0:
			for _, n := range sh.unions[0] {
				if alternative := s.shapeOf(n); !slices.Contains(queue, alternative) {
					queue = append(queue, alternative)
				}
			}
		default:
			for _, phrase := range sh.likelyTypes().each {
				phrases = append(phrases, phrase)
			}
		}
	}
	if values = distinct(nil, values); len(values) == 1 {
		phrases = append(phrases, values[0])
	} else if len(values) > 1 {
		phrases = append(phrases, "one of "+listOf(values))
	}
	if phrases == nil {
		return "any value"
	}
	return strings.Join(distinct(nil, phrases), " or ")
}

func listOf(texts []string) string {
	list := strings.Join(texts[:min(len(texts), maxListed)], ", ")
	if len(texts) > maxListed {
		list += fmt.Sprintf(" and %d more", len(texts)-maxListed)
	}
	return list
}

// echo shows the start of a value.
func echo(value []byte) string {
	return safetext.Clip(string(value[:min(len(value), maxEcho+1)]), maxEcho)
}

// pathText writes a path such as body.labels[2].name, or the end of a long one.
func pathText(path []step) string {
	text := ""
	for _, step := range slices.Backward(path) {
		switch {
		case len(text) > maxPath:
			return "…" + strings.TrimPrefix(text, ".")
		case step.index >= 0:
			text = "[" + strconv.Itoa(step.index) + "]" + text
		case schema.NameStep(step.name) != step.name:
			text = schema.NameStep(step.name) + text
		default:
			text = "." + step.name + text
		}
	}
	return strings.TrimPrefix(text, ".")
}
