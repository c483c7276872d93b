// Package yamljson converts YAML that people wrote to JSON. Its errors go on from the name of what was read, as in "is empty".
package yamljson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	// Aliases may make a file aliasFactor times as large, and AliasAllowance bytes more.
	aliasFactor    = 20
	AliasAllowance = 4 << 20

	// maxYAMLItems bounds the library's tree, which takes some hundred bytes for an item of two.
	maxYAMLItems = 10_000_000
)

// The errors of [Convert] to which a caller may add a cure.
var (
	ErrAliases   = fmt.Errorf("has YAML aliases that make it over %d times as large", aliasFactor)
	ErrAliasLoop = errors.New("holds itself or nests too deep")
	ErrTooLarge  = errors.New("is too large")
	ErrTooDeep   = errors.New("nests too deep")
)

// Convert converts YAML by the rules of version 1.2, with the merge keys of 1.1. The JSON may
// nest up to twice maxDepth, so a caller that needs the exact limit applies it to the result.
func Convert(data []byte, maxBytes, maxDepth int) ([]byte, error) {
	items := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		items += bytes.Count(data, []byte(mark))
	}
	if items > maxYAMLItems {
		return nil, fmt.Errorf("has over %d lines and list items, the limit for YAML; convert it to JSON", maxYAMLItems)
	}
	root, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	c := converter{json: make([]byte, 0, len(data)/2), limit: aliasFactor*len(data) + AliasAllowance, overLimit: ErrAliases, maxDepth: maxDepth}
	if c.limit > maxBytes {
		c.limit, c.overLimit = maxBytes, ErrTooLarge
	}
	err = c.value(root, 0)
	return c.json, err
}

var versionDirective = lazy.Regexp(`^((?:\s*#.*\n)*\s*)%YAML`)

// parseYAML returns the one document in a file.
func parseYAML(data []byte) (*yaml.Node, error) {
	if versionDirective().Match(data) { // The library refuses any version but 1.1, so the line becomes a comment.
		data = versionDirective().ReplaceAll(data, []byte("$1#"))
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("is not valid JSON or YAML: %w%s", err, spaceHint(data))
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, fmt.Errorf("holds a second YAML document from line %d; give each a file of its own", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var wrongSpace = lazy.Regexp(`(?m)^ *[\t\x{a0}]|:\x{a0}`)

// spaceHint points to white space that YAML does not take as such. An editor does not show it, and the library does not name it.
func spaceHint(data []byte) string {
	at := wrongSpace().FindIndex(data)
	if at == nil {
		return ""
	}
	return fmt.Sprintf(" (line %d has a tab or a no-break space where YAML may need a plain space)", lineAt(data, at[0]))
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// A converter writes a YAML tree as JSON.
type converter struct {
	json      []byte
	merged    int // the work done for merge keys, which may write nothing
	limit     int // of both together
	overLimit error
	maxDepth  int
}

func (c *converter) check(node *yaml.Node, depth int) error {
	if depth > c.maxDepth && node.Kind == yaml.AliasNode {
		return fmt.Errorf("has a YAML alias in line %d that %w", node.Line, ErrAliasLoop)
	} else if depth > 2*c.maxDepth { // The exact limit applies to the JSON. This one leaves room to meet an alias.
		return ErrTooDeep
	} else if len(c.json)+c.merged > c.limit {
		return c.overLimit
	}
	return nil
}

func (c *converter) value(node *yaml.Node, depth int) error {
	if err := c.check(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth)
	case yaml.MappingNode:
		c.json = append(c.json, '{')
		if err := c.members(node, map[string]bool{}, depth); err != nil {
			return err
		}
		c.close('}')
	case yaml.SequenceNode:
		c.json = append(c.json, '[')
		for _, element := range node.Content {
			if err := c.value(element, depth+1); err != nil {
				return err
			}
			c.json = append(c.json, ',')
		}
		c.close(']')
	default:
		c.json = appendScalar(c.json, node)
	}
	return nil
}

func (c *converter) close(bracket byte) {
	c.json = append(bytes.TrimSuffix(c.json, []byte(",")), bracket)
}

// members writes a mapping's own members and then those that it merges, but none whose name is taken.
func (c *converter) members(mapping *yaml.Node, isTaken map[string]bool, depth int) error {
	var merges []*yaml.Node
	last := make(map[string]int) // Of two with one name the last counts, as in JSON.
	for i := 0; i < len(mapping.Content); i += 2 {
		last[unaliased(mapping.Content[i]).Value] = i
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := unaliased(mapping.Content[i]), mapping.Content[i+1]
		switch {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("has a key in line %d that is not text; put quotes around text that starts with { or [", key.Line)
		case key.Value == "<<" && key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case isTaken[key.Value] || last[key.Value] != i:
			c.merged += 1 + len(key.Value)
		default:
			isTaken[key.Value] = true
			c.json = append(rawjson.AppendQuote(c.json, key.Value), ':')
			if err := c.value(value, depth+1); err != nil {
				return err
			}
			c.json = append(c.json, ',')
		}
	}
	return c.merge(merges, isTaken, depth+1)
}

func (c *converter) merge(sources []*yaml.Node, isTaken map[string]bool, depth int) error {
	for _, source := range sources {
		c.merged += len("<<: *a")
		err := c.check(source, depth)
		switch target := unaliased(source); {
		case err != nil:
		case target.Kind == yaml.MappingNode:
			err = c.members(target, isTaken, depth)
		case target.Kind == yaml.SequenceNode:
			err = c.merge(target.Content, isTaken, depth+1)
		default:
			err = fmt.Errorf("has a << in line %d that merges something other than a mapping", source.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unaliased(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

var (
	// A leading zero marks a code, such as 007, more often than a number, so that stays text.
	decimal      = lazy.Regexp(`^(?:\+|(-))?(?:(0|[1-9]\d*)(?:\.|(\.\d+))?|(\.\d+))([eE][-+]?\d+)?$`)
	otherInteger = lazy.Regexp(`^0(x[0-9a-fA-F]{1,64}|o[0-7]{1,64})$`)
)

// appendScalar works from a scalar's text, because the library would round long numbers and parse dates.
func appendScalar(json []byte, node *yaml.Node) []byte {
	isText := node.Style != 0
	if node.Style&yaml.TaggedStyle != 0 {
		isText = node.Tag != "!!int" && node.Tag != "!!float" && node.Tag != "!!bool" && node.Tag != "!!null"
	}
	if isText {
		return rawjson.AppendQuote(json, node.Value)
	}
	switch node.Value {
	case "", "~", "null", "Null", "NULL":
		return append(json, "null"...)
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return append(json, strings.ToLower(node.Value)...)
	}
	if strings.IndexByte("+-.0123456789", node.Value[0]) < 0 {
		return rawjson.AppendQuote(json, node.Value)
	}
	if parts := decimal().FindStringSubmatch(node.Value); parts != nil {
		if parts[2] == "" { // .5
			parts[2] = "0"
		}
		return append(json, strings.Join(parts[1:], "")...)
	}
	if otherInteger().MatchString(node.Value) {
		n, _ := new(big.Int).SetString(node.Value, 0)
		return n.Append(json, 10)
	}
	return rawjson.AppendQuote(json, node.Value)
}
