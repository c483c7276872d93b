package spec_test

import (
	"context"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// parse reads a document with some files beside it, and fails if one is opened twice or is not below the folder.
func parse(t *testing.T, text string, others map[string]string) *spec.Document {
	t.Helper()
	isOpened := map[string]bool{}
	doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(text), Open: func(_ context.Context, name string) ([]byte, error) {
		if isOpened[name] || !staysBelow(name) {
			t.Errorf("opened %q", name)
		}
		isOpened[name] = true
		if content, ok := others[name]; ok {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	}})
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func staysBelow(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.ContainsAny(name, `\:`)
}

// outline writes an operation on one line.
func outline(op *spec.Operation) string {
	line := op.Method + " " + op.Path
	if op.Problem != nil {
		return line + " ! " + op.Problem.Error()
	}
	for _, p := range op.Parameters {
		line += fmt.Sprintf(" | %s %s %v %s %s", p.Argument, p.In, p.Required, outlineEncoding(p.Encoding), p.Schema)
	}
	if op.Body != nil {
		for _, c := range op.Body.Contents {
			encodings := map[string]string{}
			for name, e := range c.Encodings {
				encodings[name] = outlineEncoding(e)
			}
			line += fmt.Sprintf(" | body %v %s %v %s", op.Body.Required, c.MediaType, encodings, c.Schema)
		}
	}
	if op.Output != nil {
		line += fmt.Sprintf(" > %v %s", op.Produces, op.Output)
	}
	return strings.TrimSpace(line)
}

func outlineEncoding(e spec.Encoding) string {
	return fmt.Sprintf("{%s %t %t %s%s}", e.Style, e.Explode, e.AllowReserved, e.MediaType, e.InnerDelimiters)
}

func checkOutline(t *testing.T, doc *spec.Document, want string) {
	t.Helper()
	got := ""
	for _, op := range doc.Operations {
		got += "\n" + outline(op)
	}
	if got != want {
		t.Errorf("got:%s\nwant:%s", got, want)
	}
}

func TestOpenAPI3(t *testing.T) {
	checkOutline(t, parse(t, `
openapi: 3.2.0
paths:
  x-note: hello
  /a/{id}/{undeclared}:
    parameters: [{name: id, in: header}, {name: id, in: path}, {name: q, in: query}, {name: stray, in: path}]
    get:
      parameters:
        - {name: q, in: query, required: true, style: deepObject, explode: true}
        - {name: body, in: cookie}
        - {name: authorization, in: header}
        - {name: Accept, in: header}
      responses:
        404: {content: {application/json: {schema: {type: string}}}}
        200: {$ref: '#/components/responses/List'}
  /b: {$ref: '#/components/pathItems/B'}
components:
  responses:
    List: {content: {text/csv: {}, application/hal+json: {schema: {type: array}}}}
  parameters:
    All: {name: all, in: querystring, content: {application/json: {schema: {type: object}}}}
  requestBodies:
    Form:
      required: true
      content:
        multipart/form-data: {encoding: {a: {contentType: image/png}, b: {explode: false, contentType: x/y}}}
        application/jsonl: {itemSchema: {type: integer}}
  pathItems:
    B:
      query: {parameters: [{$ref: '#/components/parameters/All'}]}
      additionalOperations: {COPY: {requestBody: {$ref: '#/components/requestBodies/Form'}}}
`, nil), `
GET /a/{id}/{undeclared} | id_header header false {simple false false }  | id path true {simple false false }  | q query true {deepObject true false }  | body_cookie cookie false {form true false }  | authorization header false {simple false false }  | undeclared path true {simple false false } {"type":"string"} > [text/csv application/hal+json] {"type":"array"}
QUERY /b | all querystring false { false false application/json} {"type":"object"}
COPY /b | body true multipart/form-data map[a:{ false false image/png} b:{form false false }]  | body true application/jsonl map[] {"type":"array","items":{"type":"integer"}}`)
}

func TestSwagger(t *testing.T) {
	checkOutline(t, parse(t, `
swagger: 2.0
consumes: [application/xml, multipart/form-data]
produces: [application/json]
parameters:
  Pet: {name: pet, in: body, required: true, schema: {type: object}}
paths:
  /a:
    get:
      parameters:
        - {name: csv, in: query, type: array, items: {type: integer}}
        - {name: multi, in: query, type: array, collectionFormat: multi}
        - {name: tsv, in: header, type: array, collectionFormat: tsv}
      responses: {default: {schema: {type: string}}}
    put: {consumes: [], parameters: [{$ref: '#/parameters/Pet'}]}
    post:
      consumes: [application/x-www-form-urlencoded]
      parameters: [{name: f, in: formData, type: file, required: true, description: Text}]
    patch:
      consumes: [application/json]
      parameters: [{name: l, in: formData, type: array, collectionFormat: pipes}]
    delete: {parameters: [{name: n, in: formData, type: integer, minimum: 1}]}
`, nil), `
GET /a | csv query false {form false false } {"type":"array","items":{"type":"integer"}} | multi query false {form true false } {"type":"array"} | tsv header false {tabDelimited false false } {"type":"array"} > [application/json] {"type":"string"}
PUT /a | body true application/json map[] {"type":"object"}
POST /a | body true multipart/form-data map[] {"type":"object","properties":{"f":{"type":"string","format":"binary","description":"Text"}},"required":["f"]}
PATCH /a | body false application/x-www-form-urlencoded map[l:{pipeDelimited false false }] {"type":"object","properties":{"l":{"type":"array"}}}
DELETE /a | body false multipart/form-data map[] {"type":"object","properties":{"n":{"type":"integer","minimum":1}}}`)
}

func TestABadOperationCostsOnlyItself(t *testing.T) {
	checkOutline(t, parse(t, `
openapi: 3.0.3
paths:
  /a:
    get: {parameters: [{$ref: '#/nothing'}]}
    put: {parameters: [{$ref: '#/loop'}]}
    post: {parameters: [{in: query}]}
    patch: {parameters: [{name: a, in: query, style: wavy}]}
    head: 7
    delete: {responses: {200: {$ref: '#/nothing'}}}
    additionalOperations: {"A B": {}}
  /b: {$ref: '#/nothing'}
loop: {$ref: '#/loop'}
`, nil), `
GET /a ! a parameter: the reference "#/nothing" leads nowhere
PUT /a ! a parameter: the reference "#/loop" leads only to more references
POST /a ! a parameter has no name
PATCH /a ! the parameter "a": its style "wavy" is not one of simple, form, matrix, label, spaceDelimited, pipeDelimited, deepObject, cookie
HEAD /a ! the operation: it is not an object
DELETE /a
A B /a ! its method is not a valid HTTP method
GET /b ! the path: the reference "#/nothing" leads nowhere`)
}

func TestServer(t *testing.T) {
	for text, want := range map[string]string{
		"openapi: 3.0.0": "",
		"openapi: 3.0.0\nservers: [{url: 'https://{a}.example:{b}/{c}', variables: {a: {enum: [eu]}, b: {default: 8443}}}, {url: /x}]": "https://eu.example:8443/{c}",
		"swagger: '2.0'\nhost: a.example\nbasePath: /v1\nschemes: [http, HTTPS]":                                                       "https://a.example/v1",
		"swagger: '2.0'\nhost: a.example": "//a.example",
		"swagger: '2.0'\nbasePath: //v1":  "/v1",
	} {
		if got := parse(t, text, nil).Server; got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestSecurity(t *testing.T) {
	const paths = "\nsecurity: [{o: [read]}]\npaths: {/a: {get: {}, put: {security: []}, post: {security: [{}, {b: []}]}}}"
	for _, head := range []string{
		"swagger: '2.0'\nsecurityDefinitions: {b: {type: basic}, o: {type: oauth2, flow: application, tokenUrl: /t, scopes: {read: ''}}}",
		"openapi: 3.1.0\ncomponents: {securitySchemes: {b: {type: http, scheme: Basic}, o: {type: oauth2, flows: {clientCredentials: {tokenUrl: /t, scopes: {read: ''}}}}}}",
	} {
		doc := parse(t, head+paths, nil)
		want := map[string]spec.SecurityScheme{
			"b": {Type: "http", Scheme: "basic"},
			"o": {Type: "oauth2", Flows: []spec.Flow{{Kind: "clientCredentials", TokenURL: "/t", Scopes: []string{"read"}}}},
		}
		if !reflect.DeepEqual(doc.Schemes, want) {
			t.Errorf("got %+v, want %+v", doc.Schemes, want)
		}
		ops := doc.Operations
		if got := fmt.Sprint(ops[0].Security, ops[1].Security, ops[2].Security); got != "[map[o:[read]]] [] [map[] map[b:[]]]" {
			t.Errorf("got the requirements %s", got)
		}
	}
}
