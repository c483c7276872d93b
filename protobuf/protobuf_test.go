package protobuf_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/protobuf"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/validate"
)

// serve returns a server whose one tool is fn. Its options default to protobuf.Messages.
func serve[In, Out any](t testing.TB, fn func(context.Context, In) (Out, error), options ...server.Option) *server.Server {
	t.Helper()
	s := server.New("test", append(options, protobuf.Messages())...)
	if err := s.Add(server.Tool("tool", fn).Describe("A tool.")); err != nil {
		t.Fatal(err)
	}
	return s
}

func echo[T any](_ context.Context, in T) (T, error) { return in, nil }

func returning[T any](out T) func(context.Context, *emptypb.Empty) (T, error) {
	return func(context.Context, *emptypb.Empty) (T, error) { return out, nil }
}

func definition(t testing.TB, h mcp.Handler) mcp.Tool {
	t.Helper()
	for tool, err := range client.New(h).Tools(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if tool.Name == "tool" {
			return tool
		}
	}
	t.Fatal("no tool is listed")
	return mcp.Tool{}
}

func checkFits(t testing.TB, schema, value json.RawMessage) {
	t.Helper()
	compiled, err := validate.Compile(schema)
	if err != nil {
		t.Fatalf("%v in %s", err, schema)
	}
	if err := compiled.Check(value); err != nil {
		t.Errorf("%s breaks its schema: %v", value, err)
	}
}

// call returns the text of a result, having checked its structured content against the output schema.
func call(t testing.TB, h mcp.Handler, arguments string) (text string, isError bool) {
	t.Helper()
	res, err := client.New(h).CallTool(t.Context(), "tool", json.RawMessage(arguments))
	if err != nil {
		t.Fatal(err)
	}
	if schema := definition(t, h).OutputSchema; schema != nil && !res.IsError {
		checkFits(t, schema, res.StructuredContent)
	}
	return res.Content[0].Text, res.IsError
}

func expect(t *testing.T, h mcp.Handler, arguments, want string) {
	t.Helper()
	if got, _ := call(t, h, arguments); got != want {
		t.Errorf("%.200s gave\n%s\nwant\n%s", arguments, got, want)
	}
}

const fullOrder = `{"orderId":"9007199254740993","paid":true,"count":4294967295,"serial":"18446744073709551615",` +
	`"weight":1.5,"ratio":0.25,"photo":"/+8=","state":"OPEN","voucher":-3,"floor":0,"parts":[{"card":""}],` +
	`"stock":{"-1":"OPEN","7":"STATE_UNSPECIFIED"},"flags":{"true":{}},"other-name":"<a>",` +
	`"timestamp":"2026-01-31T09:30:00.500Z","duration":"-1.500s","fieldmask":"orderId,parts.card",` +
	`"any":{"@type":"type.googleapis.com/google.protobuf.SourceContext","fileName":"a"},` +
	`"struct":{"a":[1,null]},"value":null,"listvalue":["x"],"empty":{},"boolvalue":false,"stringvalue":"",` +
	`"bytesvalue":"AA==","floatvalue":0,"doublevalue":2,"int32value":-1,"uint32value":1,"int64value":"-1","uint64value":"1"}`

func TestEveryKindOfFieldComesBackAsItWent(t *testing.T) {
	mcptest.Run(t, serve(t, echo[*order]), func(t *testing.T, conn mcp.Handler) {
		checkFits(t, definition(t, conn).InputSchema, json.RawMessage(fullOrder))
		expect(t, conn, fullOrder, fullOrder)
	})
}

// otherSpellings are pairs of members: what is sent, and what it means.
var otherSpellings = [][2]string{
	{`"renamed":"x"`, `"other-name":"x"`},
	{`"serial":18446744073709551615`, `"serial":"18446744073709551615"`},
	{`"count":"5"`, `"count":5`},
	{`"count":5.0`, `"count":5`},
	{`"state":1`, `"state":"OPEN"`},
	{`"state":99`, `"state":99`},
	{`"weight":"NaN","doublevalue":"-Infinity"`, `"weight":"NaN","doublevalue":"-Infinity"`},
	{`"photo":"_-8"`, `"photo":"/+8="`},
	{`"card":null,"voucher":1,"parts":null`, `"voucher":1`},
	{`"timestamp":"2026-01-31T10:30:00+01:00"`, `"timestamp":"2026-01-31T09:30:00Z"`},
	{`"etag":"passed on"`, `"etag":"passed on"`},
	{`"paid":"true","value":"true"`, `"paid":true,"value":"true"`},
	{`"parts":"[{\"state\":\"OPEN\"}]","struct":"{\"a\":1}"`, `"parts":[{"state":"OPEN"}],"struct":{"a":1}`},
	{
		`"any":{"value":"true","@type":"x/google.protobuf.BoolValue"}`,
		`"any":{"@type":"x/google.protobuf.BoolValue","value":true}`,
	},
}

func TestOtherSpellingsAreAccepted(t *testing.T) {
	s := serve(t, echo[*order])
	for _, pair := range otherSpellings {
		expect(t, s, `{"order_id":1,`+pair[0]+`}`, `{"orderId":"1",`+pair[1]+`}`)
	}
	expect(t, s, `{"orderId":0}`, `{}`)
}

var mistakes = map[string]string{
	`"piad":true`:                `piad: is not a known name; did you mean "paid"?`,
	`"order_id":2`:               `order_id: is the same field as "orderId"; send it once`,
	`"card":"a","voucher":1`:     `voucher: cannot be sent with "card"; send one of them`,
	`"parts":[{},{"state":"x"}]`: `parts[1].state: must be one of "STATE_UNSPECIFIED", "OPEN", got "x"`,
	`"parts":[null]`:             `parts[0]: must be an object, got null`,
	`"parts":{}`:                 `parts: must be an array, got {}`,
	`"count":-1`:                 `count: must be an integer from 0 to 4294967295, got -1`,
	`"card":5`:                   `card: must be a string, got 5`,
	`"photo":"!"`:                `photo: must be a base64 string, got "!"`,
	`"stock":{"a":"OPEN"}`:       `stock.a: the name must be an integer from -2147483648 to 2147483647`,
	`"duration":"1h"`:            `duration: must be seconds with an s after them, such as "90s" or "0.5s", got "1h"`,
	`"timestamp":"2026-01-31"`:   `timestamp: must be an RFC 3339 time, such as "2026-01-31T09:30:00Z", got "2026-01-31"`,
	`"empty":{"a":1}`:            `empty.a: is not a known name; send an empty object`,
	`"any":{"a":1}`:              `any["@type"]: must be "type.googleapis.com/" and the full name of a message that the server knows, got null`,
	`"any":{"@type":"x/google.protobuf.SourceContext","fileName":1}`: `any.fileName: must be a string, got 1`,
	`"paid":1,"weight":true`: "paid: must be true or false, got 1\nweight: must be a number, got true",
}

func expectRefusal(t *testing.T, h mcp.Handler, arguments, want string) {
	t.Helper()
	if got, isError := call(t, h, arguments); !isError || !strings.Contains(got, want) {
		t.Errorf("%.200s gave\n%s\nwant an error with\n%s", arguments, got, want)
	}
}

func TestMistakesNameTheirFields(t *testing.T) {
	s := serve(t, echo[*order])
	for members, want := range mistakes {
		expectRefusal(t, s, `{"orderId":1,`+members+`}`, want)
	}
	expectRefusal(t, s, `{"orderId":null}`, `orderId: is required; send a 64-bit integer in a string`)
	expectRefusal(t, s, `{"parts":[`+strings.Repeat("1,", 5000)+`1]}`, "checking stopped here")
	expectRefusal(t, serve(t, echo[*descriptorpb.UninterpretedOption]),
		`{"name":[{"namePart":"a"}]}`, `name[0].isExtension: is required; send true or false`)
}

func TestNestingHasALimit(t *testing.T) {
	s := serve(t, echo[*descriptorpb.DescriptorProto])
	nested := func(depth int) string {
		return strings.Repeat(`{"nestedType":[`, depth-1) + `{}` + strings.Repeat(`]}`, depth-1)
	}
	res, err := client.New(s).CallTool(t.Context(), "tool", json.RawMessage(nested(100)))
	if err != nil || string(res.StructuredContent) != nested(100) {
		t.Errorf("100 levels gave %v, %v", res, err)
	}
	expectRefusal(t, s, nested(101), "is nested more than 100 deep")
}

func TestInputSchemaShowsTheRules(t *testing.T) {
	schema := definition(t, serve(t, echo[*order])).InputSchema
	for path, want := range map[string]string{
		"required":                          `["orderId"]`,
		"additionalProperties":              `false`,
		"properties orderId":                `{"type":"string","pattern":"^-?[0-9]+$"}`,
		"properties etag":                   ``,
		"properties ratio":                  `{"type":"number","deprecated":true}`,
		"properties state":                  `{"type":"string","enum":["STATE_UNSPECIFIED","OPEN"]}`,
		"properties card":                   `{"type":"string","description":"Set at most one of card, voucher."}`,
		"properties floor":                  `{"type":"integer"}`,
		"properties parts items $ref":       `"#/$defs/proto.Order"`,
		"properties flags propertyNames":    `{"type":"string","enum":["true","false"]}`,
		"$defs proto.Order required":        ``,
		"$defs proto.Order properties paid": `{"type":"boolean"}`,
	} {
		if got := rawjson.Get(schema, strings.Fields(path)...); string(got) != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestALargeRecursiveMessageMatchesProtojson(t *testing.T) {
	request := &pluginpb.CodeGeneratorRequest{ProtoFile: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(descriptorpb.File_google_protobuf_descriptor_proto),
		protodesc.ToFileDescriptorProto(structpb.File_google_protobuf_struct_proto),
	}}
	arguments := protojson.Format(request)
	s := serve(t, echo[*pluginpb.CodeGeneratorRequest])
	checkFits(t, definition(t, s).InputSchema, json.RawMessage(arguments))
	text, _ := call(t, s, arguments)
	var back pluginpb.CodeGeneratorRequest
	if err := protojson.Unmarshal([]byte(text), &back); err != nil || !proto.Equal(request, &back) {
		t.Errorf("the request came back as %.200s: %v", text, err)
	}
}

// A folder is recursive itself, and holds two messages whose schemas overlap.
type folder struct {
	File     *descriptorpb.FileDescriptorProto `json:"file" doc:"The source."`
	Messages []*descriptorpb.DescriptorProto   `json:"messages,omitempty"`
	Times    map[string]*timestamppb.Timestamp `json:"times,omitempty"`
	Size     *wrapperspb.Int64Value            `json:"size"`
	Wait     *durationpb.Duration              `json:"wait" default:"2s"`
	Syntax   typepb.Syntax                     `json:"syntax,omitempty"`
	Extra    *structpb.Value                   `json:"extra"`
	Folders  []folder                          `json:"folders,omitempty"`
}

func TestMessagesInsideOrdinaryTypes(t *testing.T) {
	s := serve(t, echo[folder])
	const value = `{"file":{"messageType":[{"nestedType":[{"name":"a"}]}]},"messages":[{"field":[{"type":"TYPE_BOOL"}]}],` +
		`"times":{"made":"2026-01-31T09:30:00Z"},"size":"5","wait":"1s","syntax":"SYNTAX_PROTO3","extra":null,"folders":[{"wait":"3s"}]}`
	checkFits(t, definition(t, s).InputSchema, json.RawMessage(value))
	expect(t, s, value, value)
	expect(t, s, `{"file":null,"size":5,"syntax":1}`, `{"size":"5","wait":"2s","syntax":"SYNTAX_PROTO3"}`)
	expectRefusal(t, s, `{"folders":[{"messages":[{"field":[{"number":"x"}]}]}]}`, "folders[0].messages[0].field[0].number: must be an integer")
	expectRefusal(t, s, `{"syntax":"x"}`, `syntax: must be one of "SYNTAX_PROTO2"`)
	if got := rawjson.Get(definition(t, s).InputSchema, "properties", "file", "description"); string(got) != `"The source."` {
		t.Errorf("the description is %s", got)
	}
}

func TestResults(t *testing.T) {
	source := &sourcecontextpb.SourceContext{FileName: "a"}
	const written = `{"fileName":"a"}`
	dynamic := dynamicpb.NewMessage(source.ProtoReflect().Descriptor())
	proto.Merge(dynamic, source)
	type holder struct {
		Held any `json:"held"`
	}
	expect(t, serve(t, returning[any](source)), `{}`, written)
	expect(t, serve(t, returning[proto.Message](source)), `{}`, written)
	expect(t, serve(t, returning(dynamic)), `{}`, written)
	expect(t, serve(t, returning(holder{source})), `{}`, `{"held":`+written+`}`)
	expect(t, serve(t, returning[any](map[string]any{"a": []any{source, typepb.Syntax_SYNTAX_PROTO3, nil}})), `{}`,
		`{"a":[`+written+`,"SYNTAX_PROTO3",null]}`)
	expect(t, serve(t, returning(server.Result[any]{Value: source})), `{}`, written)
	expect(t, serve(t, returning([]*sourcecontextpb.SourceContext{source, nil})), `{}`, `[`+written+`,null]`)
	expect(t, serve(t, returning([]*wrapperspb.DoubleValue{wrapperspb.Double(math.NaN()), nil})), `{}`, `["NaN",null]`)
	expect(t, serve(t, returning[*emptypb.Empty](nil)), `{}`, `{}`)
}

// The server shares repeated structs in a large schema, which must leave the messages' own $defs whole.
func TestMessagesInALargeSchema(t *testing.T) {
	type version struct {
		File   *descriptorpb.FileDescriptorProto `json:"file"`
		Syntax map[typepb.Syntax]bool            `json:"syntax,omitempty"`
	}
	type change struct {
		Old *version   `json:"old"`
		New []*version `json:"new"`
	}
	const value = `{"old":{"file":{"messageType":[{"nestedType":[{}]}]}},"new":[{"file":{"name":"a"},"syntax":{"1":true}}]}`
	s := serve(t, echo[change])
	checkFits(t, definition(t, s).InputSchema, json.RawMessage(value))
	expect(t, s, value, value)
}

func TestAResultThatProtojsonRefusesIsNotSent(t *testing.T) {
	s := serve(t, returning(&descriptorpb.UninterpretedOption_NamePart{}))
	if res, err := client.New(s).CallTool(t.Context(), "tool", nil); err == nil && !res.IsError {
		t.Errorf("a message without its required fields was sent: %s", res.StructuredContent)
	}
}

func TestOptions(t *testing.T) {
	s := serve(t, echo[*sourcecontextpb.SourceContext], protobuf.Options{UseProtoNames: true, EmitDefaultValues: true}.Messages())
	expect(t, s, `{}`, `{"file_name":""}`)
	expect(t, s, `{"fileName":"a"}`, `{"file_name":"a"}`)
	checkFits(t, definition(t, s).InputSchema, json.RawMessage(`{"file_name":"a"}`))

	text, isError := call(t, serve(t, echo[*order], protobuf.Options{EmitDefaultValues: true}.Messages()), `{"orderId":1}`)
	if isError || !strings.Contains(text, `"paid":false`) || strings.Contains(text, "floor") {
		t.Errorf("the default values are %s", text)
	}
}

func TestCommentsInGeneratedCodeDescribeFields(t *testing.T) {
	docs := server.Docs{Field: func(owner reflect.Type, name string) string { return owner.Name() + "." + name }}
	schema := definition(t, serve(t, echo[*typepb.Type], docs)).InputSchema
	if got := rawjson.Get(schema, "properties", "fields", "items", "properties", "typeUrl", "description"); string(got) != `"Field.TypeUrl"` {
		t.Errorf("the description is %s", got)
	}
	// A dynamic message has no comments, and its oneof no Go type.
	expect(t, serve(t, echo[*order], docs), `{"orderId":"1"}`, `{"orderId":"1"}`)
}

func TestDeclarationsThatCannotWork(t *testing.T) {
	type embedding struct{ *typepb.Type }
	type limited struct {
		Name *wrapperspb.StringValue `json:"name" maxLength:"3"`
	}
	for want, tool := range map[string]*server.ToolDef{
		"cannot be embedded; give the field a name": server.Tool("tool", echo[embedding]),
		"maxLength":                           server.Tool("tool", echo[limited]),
		"its input is *timestamppb.Timestamp": server.Tool("tool", echo[*timestamppb.Timestamp]),
	} {
		err := server.New("test", protobuf.Messages()).Add(tool.Describe("A tool."))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithoutTheOptionAMessageIsAStructAndTheServerWarns(t *testing.T) {
	var log strings.Builder
	s := server.New("test", server.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	if err := s.Add(server.Tool("values", echo[map[string]*structpb.Value]).Describe("A tool.")); err != nil || log.Len() > 0 {
		t.Errorf("a message with JSON methods gave %v, and logged %q", err, log.String())
	}
	s.Add(server.Tool("tool", echo[*typepb.Type]).Describe("A tool."))
	if got := log.String(); strings.Count(got, "protobuf.Messages()") != 1 || !strings.Contains(got, "typepb.Type") {
		t.Errorf("the log is %q", got)
	}
	expect(t, s, `{"source_context":{},"syntax":1}`, `{"source_context":{},"syntax":1}`)

	type withOneof structpb.Value // It has the fields, but not the JSON methods.
	err := server.New("test").Add(server.Tool("tool", returning(&withOneof{})).Describe("A tool."))
	if err == nil || !strings.Contains(err.Error(), "protobuf.Messages()") {
		t.Errorf("a oneof gave %v", err)
	}
}

// What protojson reads must be read the same, and all that is accepted must give a result that fits the schema.
func FuzzArguments(f *testing.F) {
	f.Add(fullOrder)
	for _, pair := range otherSpellings {
		f.Add(`{"orderId":1,` + pair[0] + `}`)
	}
	for members := range mistakes {
		f.Add(`{"orderId":1,` + members + `}`)
	}
	s := serve(f, echo[*order])
	schema, err := validate.Compile(definition(f, s).OutputSchema)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, arguments string) {
		res, err := client.New(s).CallTool(t.Context(), "tool", json.RawMessage(arguments))
		if err != nil {
			return
		}
		var want, got order
		readable := protojson.Unmarshal([]byte(arguments), &want) == nil
		if res.IsError {
			if text := res.Content[0].Text; readable && !strings.Contains(text, "is required") && !strings.Contains(text, "deep") {
				t.Fatalf("refused what protojson reads: %s", text)
			}
			return
		}
		if err := schema.Check(res.StructuredContent); err != nil {
			t.Fatal(err)
		}
		if err := protojson.Unmarshal(res.StructuredContent, &got); err != nil || readable && !proto.Equal(&want, &got) {
			t.Fatalf("came back as %s: %v", res.StructuredContent, err)
		}
	})
}
