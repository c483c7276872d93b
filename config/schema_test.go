package config_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// TestSchemaAgrees gives every key values of every type. What the schema accepts must load, and the other way round.
func TestSchemaAgrees(t *testing.T) {
	const file = "../toolbus.schema.json"
	compiler := jsonschema.NewCompiler()
	schema := compiler.MustCompile(file)
	values := []string{
		`null`, `true`, `1`, `2`, `""`, `"x"`, `"auto"`, `"deny"`, `"1m"`, `["private"]`, `{"a":["private"]}`, `"2020-01-01"`, `[]`, `["x"]`, `[1]`, `[null]`, `[{}]`,
		`{}`, `{"a":"x"}`, `{"a":1}`, `{"a":["x"]}`, `{"a=b":"x"}`, `{"a":{"command":"x"}}`,
	}
	for _, revision := range mcp.Versions() {
		values = append(values, `"`+revision+`"`)
	}
	for place, frames := range map[string][]string{
		"":            {`{%s}`},
		"server":      {`{"servers":{"s":{%s}}}`, `{"servers":{"s":{"command":"x",%s}}}`, `{"servers":{"s":{"url":"http://localhost",%s}}}`, `{"servers":{"s":{"openapi":"x",%s}}}`},
		"credentials": {`{"servers":{"s":{"openapi":"x","credentials":{%s}}}}`},
		"tls":         {`{"servers":{"s":{"openapi":"x","tls":{%s}}}}`},
		"operations":  {`{"servers":{"s":{"openapi":"x","operations":{%s}}}}`},
		"limit":       {`{"rateLimits":[{"calls":1,%s}]}`, `{"rateLimits":[{"per":"1m",%s}]}`, `{"rateLimits":[{"calls":1,"per":"1m",%s}]}`},
		"search":      {`{"search":{%s}}`},
		"embeddings":  {`{"search":{"embeddings":{"url":"http://localhost",%s}}}`, `{"search":{"embeddings":{"url":"http://localhost","model":"m",%s}}}`},
		"auth":        {`{"auth":{%s}}`, `{"auth":{"tokens":{},%s}}`, `{"auth":{"issuer":"x","resource":"x",%s}}`},
		"token":       {`{"auth":{"tokens":{"a":{%s}}}}`, `{"auth":{"tokens":{"a":{"token":"${X}",%s}}}}`},
		"profile":     {`{"auth":{"tokens":{}},"profiles":{"p":{%s}}}`, `{"auth":{"tokens":{}},"profiles":{"p":{"tools":[],%s}}}`},
		"audit":       {`{"audit":{%s}}`},
		"sandbox":     {`{"sandbox":{%s}}`},
		"oauth":       {`{"servers":{"s":{"url":"http://localhost","oauth":{%s}}}}`, `{"servers":{"s":{"openapi":"x","oauth":{%s}}}}`},
		"rule":        {`{"rules":[{"tool":"x",%s}]}`, `{"rules":[{"action":"ask",%s}]}`, `{"rules":[{"tool":"x","action":"ask",%s}]}`},
	} {
		part := schema
		if place != "" {
			part = compiler.MustCompile(file + "#/$defs/" + place)
		}
		keys := slices.Sorted(maps.Keys(part.Properties))
		if want := slices.Sorted(slices.Values(config.QuietKeys[place])); !slices.Equal(keys, want) {
			t.Errorf("in %q the schema has %v, and the loader %v", place, keys, want)
		}
		for _, frame := range frames {
			for _, key := range append(keys, "unheardOf") {
				if strings.Contains(frame, `"`+key+`":`) {
					continue
				}
				for _, value := range values {
					text := fmt.Sprintf(frame, `"`+key+`":`+value)
					doc, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
					c, err := config.Parse("toolbus.json", []byte(text))
					loads := err == nil && !strings.Contains(strings.Join(c.Warnings, ""), "is not a key")
					if valid := schema.Validate(doc) == nil; valid != loads {
						t.Errorf("%s: valid is %t, and loading gives %v", text, valid, err)
					}
				}
			}
		}
	}
}
