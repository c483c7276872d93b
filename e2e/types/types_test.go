// Package types_test uses other modules' real types as arguments and results.
package types_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	gofrs "github.com/gofrs/uuid/v5"
	"github.com/google/uuid"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/shopspring/decimal"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type holder[T any] struct {
	V T `json:"v"`
}

// A trial is what is expected of one type.
type trial struct {
	schema     string   // part of its input schema
	good       string   // fits that schema, and comes back the same
	also       []string // other forms that its method takes
	bad, error string
}

func try[T any](t *testing.T, name string, want trial, options ...server.Option) {
	s := server.New("types", options...)
	s.Add(
		server.Tool("echo", func(_ context.Context, in holder[T]) (holder[T], error) { return in, nil }).Describe("Returns its input."),
		server.Tool("zero", func(context.Context, struct{}) (holder[[]*T], error) {
			return holder[[]*T]{[]*T{new(T), nil}}, nil
		}).Describe("Returns a zero value and a nil one."),
		server.Tool("none", func(context.Context, struct{}) (*T, error) { return nil, nil }).Describe("Returns nil."),
	)
	t.Run(name, func(t *testing.T) {
		mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
			c := client.New(conn)
			good := `{"v":` + want.good + `}`
			for tool, err := range c.Tools(t.Context()) {
				if err != nil {
					t.Fatal(err)
				}
				arguments := `{}`
				if tool.Name == "echo" {
					arguments = good
					if !strings.Contains(string(tool.InputSchema), want.schema) {
						t.Errorf("the schema %s lacks %s", tool.InputSchema, want.schema)
					}
				}
				validate(t, tool.InputSchema, []byte(arguments))
				res, err := c.CallTool(t.Context(), tool.Name, json.RawMessage(arguments))
				if err != nil || res.IsError || tool.Name == "echo" && res.Text() != good {
					t.Fatalf("%s: got %+v, %v", tool.Name, res, err)
				}
				if tool.OutputSchema != nil {
					validate(t, tool.OutputSchema, res.StructuredContent)
				}
			}
			for _, value := range want.also {
				if _, err := client.Call[holder[T]](t.Context(), c, "echo", holder[json.RawMessage]{[]byte(value)}); err != nil {
					t.Errorf("%s: %v", value, err)
				}
			}
			_, err := client.Call[holder[T]](t.Context(), c, "echo", holder[json.RawMessage]{[]byte(want.bad)})
			if err == nil || !strings.Contains(err.Error(), want.error) {
				t.Errorf("%s: got %v, want %q", want.bad, err, want.error)
			}
		})
	})
}

func validate(t *testing.T, schema, data []byte) {
	t.Helper()
	parse := func(data []byte) any {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%q: %v", data, err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:test", parse(schema)); err != nil {
		t.Fatal(err)
	}
	if err := compiler.MustCompile("urn:test").Validate(parse(data)); err != nil {
		t.Errorf("%s does not fit %s: %v", data, schema, err)
	}
}

func TestRealTypes(t *testing.T) {
	id := trial{
		`"type":"string","format":"uuid"`, `"123e4567-e89b-12d3-a456-426614174000"`,
		[]string{`"123e4567e89b12d3a456426614174000"`}, `"x"`, "v: must be a UUID such as",
	}
	try[uuid.UUID](t, "google", id)
	try[uuid.NullUUID](t, "google null", id)
	try[gofrs.UUID](t, "gofrs", id)
	try[gofrs.NullUUID](t, "gofrs null", id)

	amount := trial{`"type":"string"`, `"12.5"`, []string{`12.5`, `null`}, `"1,5"`, "must be a decimal number"}
	try[decimal.Decimal](t, "decimal", amount)
	try[decimal.NullDecimal](t, "null decimal", amount)

	try[metav1.Time](t, "Time", trial{`"format":"date-time"`, `"2030-01-31T09:30:00Z"`, []string{`null`}, `"today"`, "a date and time"})
	try[metav1.MicroTime](t, "MicroTime", trial{"six decimals", `"2030-01-31T09:30:00.000001Z"`, nil, `"2030-01-31T09:30:00Z"`, "six decimals"})
	try[metav1.Duration](t, "Duration", trial{"a duration", `"1m30s"`, nil, `90`, "must be a duration"})
	try[resource.Quantity](t, "Quantity", trial{"a quantity", `"2Gi"`, []string{`2`, `"1E"`}, `"2GB"`, "must be a quantity"})
	try[intstr.IntOrString](t, "IntOrString", trial{"anyOf", `"25%"`, []string{`80`}, `1.5`, "integer or a string"})
	try[metav1.ObjectMeta](t, "ObjectMeta", trial{`"date-time"`, `{"name":"a"}`, nil, `{"creationTimestamp":1}`, "v.creationTimestamp: must be a date"})
}

func TestDecimalsWithoutQuotes(t *testing.T) {
	decimal.MarshalJSONWithoutQuotes = true
	defer func() { decimal.MarshalJSONWithoutQuotes = false }()
	s := server.New("types")
	s.Add(server.Tool("price", func(context.Context, struct{}) (holder[decimal.Decimal], error) {
		return holder[decimal.Decimal]{decimal.New(125, -1)}, nil
	}).Describe("Returns a price."))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		if got, err := client.Call[holder[float64]](t.Context(), c, "price", nil); err != nil || got.V != 12.5 {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestTypeSchema(t *testing.T) {
	option := server.TypeSchema[types.UID](`{"type": "string", "minLength": 2}`)
	try[types.UID](t, "UID", trial{`"minLength":2`, `"ab"`, nil, `"a"`, "at least 2 characters"}, option)
}
