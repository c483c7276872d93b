package spec_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func TestReferencesBetweenFiles(t *testing.T) {
	doc := parse(t, "openapi: 3.1.0\npaths: {/pets: {$ref: paths/pets.yaml}}", map[string]string{
		"paths/pets.yaml": "post: {parameters: [{$ref: '#/x-limit'}], requestBody: {content: {a/b: {schema: {$ref: '../my%20types/Pet.json'}}}}}\n" +
			"x-limit: {name: limit, in: query}",
		"my types/Pet.json":   `{"properties":{"example":{"$ref":"./owner.yaml#/Owner"},"self":{"$ref":"#"}}}`,
		"my types/owner.yaml": "Owner: {items: {$ref: Pet.json}}",
	})
	checkOutline(t, doc, `
POST /pets | limit query false {form true false }  | body false a/b map[] {"$ref":"my%20types/Pet.json"}`)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { checkServable(t, doc) })
	}
	readers.Wait()
	if schema, name := doc.Resolve("my%20types/owner.yaml#/Owner"); name != "Owner" || string(schema) != `{"items":{"$ref":"my%20types/Pet.json"}}` {
		t.Errorf("got %s, named %s", schema, name)
	}
}

func TestABadReferenceCostsOnlyThoseThatNeedIt(t *testing.T) {
	for ref, want := range map[string]string{
		"../../up.yaml":                      "leaves the document's folder",
		"a/../../../up.yaml":                 "leaves the document's folder",
		"%2e%2e/%2E%2e%2fup.yaml":            "leaves the document's folder",
		`..\..\up.yaml`:                      "leaves the document's folder",
		"/root.yaml":                         "absolute path",
		"%2Froot.yaml":                       "absolute path",
		`C:\root.yaml`:                       "absolute path",
		"//a.example/x":                      "is a URL",
		"https://u:secret@a.example/?secret": "is a URL",
		"missing.yaml":                       `"sub/missing.yaml" cannot be read`,
		"page.yaml":                          "is an HTML page",
	} {
		doc := parse(t, `
openapi: 3.0.0
paths:
  /a:
    put: {requestBody: {content: {a/b: {schema: {$ref: 'sub/s.yaml#/A'}}}}}
    post: {parameters: [{name: b, in: query, schema: {$ref: 'sub/s.yaml#/B'}}]}
    get: {responses: {200: {content: {application/json: {schema: {$ref: 'sub/s.yaml#/A'}}}}}}
    patch: {parameters: [{name: c, in: query, schema: {$ref: 'sub/s.yaml#/C'}}]}
`, map[string]string{
			"sub/s.yaml":    fmt.Sprintf("A: {allOf: [{$ref: '#/B'}, {$ref: '%s'}]}\nB: {items: {$ref: '#/A'}}\nC: {example: {$ref: '%[1]s'}}", ref),
			"sub/page.yaml": "<!DOCTYPE html>",
		})
		for _, op := range doc.Operations[:2] {
			if got := outline(op); !strings.Contains(got, want) || strings.Contains(got, "secret") {
				t.Errorf("%s: got %s, want %s", ref, got, want)
			}
		}
		for _, op := range doc.Operations[2:] {
			if op.Problem != nil || op.Output != nil {
				t.Errorf("%s: got %s", ref, outline(op))
			}
		}
	}
}

func TestReferencesByID(t *testing.T) {
	doc := parse(t, `
openapi: 3.1.0
paths: {/a: {get: {parameters: [{name: a, in: query, schema: {$ref: 'https://a.example/pet'}}]}}}
components:
  schemas:
    Pet: {$id: 'https://a.example/pet', allOf: [{$ref: '#/$defs/Name'}, {$ref: tag}, {$ref: '#/components/schemas/Tag'}], $defs: {Name: {}}}
    Tag: {$id: 'https://a.example/tag'}
`, nil)
	checkServable(t, doc)
}

func TestEndlessFilesAreCutOff(t *testing.T) {
	opened := 0
	doc, err := spec.Parse(t.Context(), spec.Source{
		Data: []byte("openapi: 3.0.0\npaths: {/a: {get: {parameters: [{name: a, in: query, schema: {$ref: first}}]}}}"),
		Open: func(context.Context, string) ([]byte, error) {
			opened++
			return fmt.Appendf(nil, `{"$ref":"%d"}`, opened), nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := outline(doc.Operations[0]); !strings.Contains(got, "limit of 20000 files") {
		t.Errorf("got %s", got)
	}
}
