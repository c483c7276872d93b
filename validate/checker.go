package validate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A check may apply this many subschemas. A few dozen references that each fan out in two would otherwise never finish.
const (
	baseSteps    = 100_000
	stepsPerByte = 16

	levelsPerStep = 16 // of a mistake's path
)

const (
	location         = "mcp:///schema.json"
	oppositeLocation = "mcp:///opposite-of-schema.json"
)

var errTooCostly = errors.New("the check was given up: the schema's references and alternatives multiply past the limit for a value of this size")

// A checker is a compiled schema with the state of one check, since the validator's hooks are given none.
type checker struct {
	schema   *jsonschema.Schema
	opposite *jsonschema.Schema // {"not": schema}, under which the validator keeps no record of mistakes
	warnings []string

	stepsLeft int
	recording bool // whether the validator keeps its mistakes
	guess     bool // whether skipped patterns match
	guessed   bool // One was asked.
}

func newChecker(document any) (*checker, error) {
	c := new(checker)
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // The default reads files.
	compiler.UseRegexpEngine(c.compilePattern)
	compiler.AssertVocabs()
	subschemas := map[*jsonschema.Schema]bool{}
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: "mcp:///steps",
		Compile: func(ctx *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
			subschemas[ctx.Enqueue(nil)] = true
			return c, nil
		},
	})
	err := compiler.AddResource(location, document)
	if err == nil {
		c.schema, err = compiler.Compile(location)
	}
	if err == nil {
		err = compiler.AddResource(oppositeLocation, map[string]any{"not": map[string]any{"$ref": location}})
	}
	if err == nil {
		c.opposite, err = compiler.Compile(oppositeLocation)
	}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("the schema refers to %.200q, and nothing outside it is loaded; put that schema under $defs", outside.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("the schema is not a valid JSON Schema:\n%s", mistakesOf(invalid.Err).Error())
	}
	if err != nil {
		return nil, fmt.Errorf("the schema does not compile: %w", err)
	}
	for subschema := range subschemas {
		c.countSteps(subschema)
	}
	slices.Sort(c.warnings)
	c.warnings = slices.Compact(c.warnings)
	return c, nil
}

func (c *checker) run(instance any, size int, guess bool) (mistakes Mistakes, err error) {
	steps := baseSteps + stepsPerByte*size
	c.stepsLeft, c.recording, c.guess, c.guessed = steps, false, guess, false
	defer func() {
		if c.stepsLeft < 0 {
			recover()
			err = errTooCostly
		}
	}()
	// The verdict comes first, since each recorded mistake holds a copy of its path, even in an alternative that is dropped.
	if c.opposite.Validate(instance) != nil {
		return nil, nil
	}
	c.stepsLeft, c.recording = steps, true
	return mistakesOf(c.schema.Validate(instance)), nil
}

// countSteps charges a step whenever s is applied. It poses as the format, the only hook that runs before
// the validator descends: an extension runs after, and not at all for a failure under "not" or "if".
func (c *checker) countSteps(s *jsonschema.Schema) {
	format := cmp.Or(s.Format, &jsonschema.Format{Validate: func(any) error { return nil }})
	s.Format = &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
		c.charge(1)
		return format.Validate(value)
	}}
}

// Validate is the extension's hook. It charges for the paths that deep mistakes hold.
func (c *checker) Validate(ctx *jsonschema.ValidatorContext, _ any) {
	if c.recording {
		c.charge(len(ctx.ValueLocation()) / levelsPerStep)
	}
}

// charge panics once the steps are spent, since nothing else stops the validator.
func (c *checker) charge(steps int) {
	if c.stepsLeft -= steps; c.stepsLeft < 0 {
		panic(errTooCostly)
	}
}

func (c *checker) compilePattern(pattern string) (jsonschema.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err == nil {
		return compiled, nil
	}
	if c.schema == nil { // Later, this is a value whose format is "regex".
		c.warnings = append(c.warnings, fmt.Sprintf("the pattern %.200q is not checked, since Go cannot compile it", pattern))
	}
	return skippedPattern{c, pattern}, nil
}

type skippedPattern struct {
	checker *checker
	source  string
}

func (p skippedPattern) String() string { return p.source }

func (p skippedPattern) MatchString(string) bool {
	p.checker.guessed = true
	return p.checker.guess
}
