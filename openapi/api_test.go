package openapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/openapi"
)

const idParameter = `"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}]`

var shop = withPaths(`
	"/pets": {"get": {"operationId":"pets/list", "tags":["Pets"]}, "post": {"operationId":"addPet", "tags":["Pets","admin"]}},
	"/pets/{id}": {` + idParameter + `, "get": {"tags":["Pets"]}, "delete": {"tags":["Pets","admin"]}},
	"/health": {"get": {"operationId":"health"}}`)

func TestCallsReachTheService(t *testing.T) {
	mcptest.Run(t, newAPI(t, shop, openapi.Options{}), func(t *testing.T, conn mcp.Handler) {
		if got, want := toolNames(t, conn), "addPet delete_pets_by_id get_pets_by_id health pets_list"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		result := call(t, conn, "delete_pets_by_id", map[string]any{"id": int64(9007199254740993)})
		if got, want := result.Text(), "DELETE localhost/pets/9007199254740993"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		result = call(t, conn, "delete_pets_by_id", map[string]any{"id": "seven"})
		if !result.IsError || strings.Contains(result.Text(), "localhost") {
			t.Errorf("a bad argument gave %q", result.Text())
		}
	})
}

func TestACallWithNoResponseKeepsItsCause(t *testing.T) {
	origin := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	api, err := openapi.New(t.Context(), shop, openapi.Options{BaseURL: origin})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.New(api).CallTool(t.Context(), "addPet", nil); !errors.Is(err, mcp.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestHintsFollowTheMethod(t *testing.T) {
	tools := listTools(t, newAPI(t, withPaths(`"/a": {"get":{}, "head":{}, "post":{}, "put":{}, "patch":{}, "delete":{}}`), openapi.Options{}))
	for name, want := range map[string]string{
		"get_a":    `{"readOnlyHint":true}`,
		"head_a":   `{"readOnlyHint":true}`,
		"post_a":   `{"readOnlyHint":false}`,
		"patch_a":  `{"readOnlyHint":false,"destructiveHint":true}`,
		"put_a":    `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":true}`,
		"delete_a": `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":true}`,
	} {
		if got, _ := json.Marshal(tools[name].Annotations); string(got) != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func TestSelection(t *testing.T) {
	type list = []string
	for _, test := range []struct {
		selection      openapi.Selection
		readOnly       bool
		want, problems string
	}{
		{readOnly: true, want: "get_pets_by_id health pets_list"},
		{selection: openapi.Selection{Tags: list{"pets", "!admin"}}, want: "get_pets_by_id pets_list"},
		{selection: openapi.Selection{Tags: list{"!pets"}}, want: "health"},
		{selection: openapi.Selection{Paths: list{"/pets/*"}, Methods: list{"!delete"}}, want: "get_pets_by_id"},
		{selection: openapi.Selection{Names: list{"pets/*", "get_*"}}, want: "get_pets_by_id pets_list"},
		{selection: openapi.Selection{Names: list{"addPet"}}, readOnly: true},
		{
			selection: openapi.Selection{Tags: list{"admin", "!admni"}},
			want:      "addPet delete_pets_by_id",
			problems:  `the tag pattern "!admni" matches no operation; did you mean "admin"?`,
		},
	} {
		api := newAPI(t, shop, openapi.Options{Select: test.selection, ReadOnly: test.readOnly})
		if got := toolNames(t, api); got != test.want {
			t.Errorf("%+v chose %q, want %q", test.selection, got, test.want)
		}
		if got := fmt.Sprint(api.Problems()); got != "["+test.problems+"]" {
			t.Errorf("%+v has the problems %s", test.selection, got)
		}
	}
}

func TestNamesAreSafeUniqueAndStable(t *testing.T) {
	long := strings.Repeat("word-", 20)
	paths := []string{
		`"/a": {"get":{"operationId":"a_b"}}`,
		`"/b": {"get":{"operationId":"a/b"}}`,
		`"/c": {"get":{"operationId":"twin"}, "put":{"operationId":"twin"}}`,
		`"/d.e": {"get":{}}, "/d/e": {"get":{}}`,
		`"/f": {"get":{"operationId":"` + long + `one"}}`,
		`"/g": {"get":{"operationId":"` + long + `two"}}`,
		`"/h": {"get":{"operationId":"查询"}}`,
		`"/用户": {"get":{}}`,
		`"/订单": {"get":{}}`,
	}
	safe := regexp.MustCompile(`^[\w-]{1,64}$`)
	nameOf := map[string]string{} // by description, which is the method and the path
	for n := range paths {
		api := newAPI(t, withPaths(strings.Join(paths[:n+1], ",")), openapi.Options{})
		for name, tool := range listTools(t, api) {
			if earlier := nameOf[tool.Description]; !safe.MatchString(name) || earlier != "" && earlier != name {
				t.Errorf("%s is named %q, and was %q", tool.Description, name, earlier)
			}
			nameOf[tool.Description] = name
		}
	}
	if len(nameOf) != 11 || nameOf["GET /a"] != "a_b" || nameOf["GET /b"] != "a_b_get_b" || nameOf["PUT /c"] != "twin_put_c" {
		t.Errorf("got %q", nameOf)
	}
	api := newAPI(t, withPaths(strings.Join(paths, ",")), openapi.Options{Select: openapi.Selection{Methods: []string{"PUT"}}})
	if got := toolNames(t, api); got != "twin_put_c" {
		t.Errorf("a selection changed a name to %q", got)
	}
}

func TestABadOperationCostsOnlyItself(t *testing.T) {
	api := newAPI(t, withPaths(`
		"/good": {"get":{}, "trace":{}},
		"/broken": {"get":{"parameters":[{"$ref":"#/components/parameters/missing"}]}},
		"/away": {"get":{"servers":[{"url":"https://uploads.example"}]}}`), openapi.Options{})
	if got := toolNames(t, api); got != "get_good" {
		t.Errorf("got %q", got)
	}
	problems := fmt.Sprint(api.Problems())
	for _, want := range []string{"TRACE /good: ", "GET /broken: ", "GET /away: it has its own server, https://uploads.example"} {
		if !strings.Contains(problems, want) {
			t.Errorf("%s lacks %q", problems, want)
		}
	}
}

func TestOddValuesDoNotStopTheAPI(t *testing.T) {
	for _, schema := range []string{
		`{"default":{"a":1,"a":2}}`,
		`{"enum":[{"a":1,"a":2}]}`,
		`{"const":{"a":1,"\u0061":2}}`,
		`{"properties":{"a":{},"a":{}}}`,
		`{"properties":{"\ud800":{},"\ud801":{}},"default":"\ud800"}`,
	} {
		content := `{"content":{"application/json":{"schema":` + schema + `}}}`
		document := withPaths(`"/a":{"get":{"responses":{"200":` + content + `}},"post":{"requestBody":` + content + `}}`)
		api, err := openapi.New(t.Context(), document, openapi.Options{Handler: echo, OutputSchemas: true})
		if err != nil {
			t.Errorf("%s: %v", schema, err)
		} else if tools := listTools(t, api); tools["get_a"].Name == "" || len(tools)+len(api.Problems()) != 2 {
			t.Errorf("%s gave %d tools and the problems %v", schema, len(tools), api.Problems())
		}
	}
}

func TestServers(t *testing.T) {
	document := withPaths(`
		"/plain": {"get":{}},
		"/below": {"get":{"servers":[{"url":"https://api.example/v1/beta"}]}},
		"/beside": {"get":{"servers":[{"url":"/v2"}]}}`, `"servers":[{"url":"https://api.example/v1"}]`)
	for _, test := range []struct{ baseURL, tool, want string }{
		{"", "get_plain", "api.example/v1/plain"},
		{"", "get_below", "api.example/v1/beta/below"},
		{"", "get_beside", "api.example/v2/beside"},
		{"http://own.example/api/", "get_plain", "own.example/api/plain"},
		{"http://own.example/api/", "get_below", "own.example/api/beta/below"},
		{"http://own.example", "get_below", "own.example/beta/below"},
		{"http://own.example/api/", "get_beside", "own.example/v2/beside"},
	} {
		api := newAPI(t, document, openapi.Options{BaseURL: test.baseURL})
		if got := call(t, api, test.tool, nil).Text(); got != "GET "+test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestNoUsableServerIsAnError(t *testing.T) {
	for _, servers := range []string{`[]`, `[{"url":"/v1"}]`, `[{"url":"ftp://files.example"}]`} {
		_, err := openapi.New(t.Context(), withPaths(`"/a":{"get":{}}`, `"servers":`+servers), openapi.Options{})
		wantError(t, err, "set the API's base URL (Options.BaseURL)")
	}
	_, err := openapi.New(t.Context(), shop, openapi.Options{BaseURL: "api.example"})
	wantError(t, err, "starts with http:// or https://")
}

func TestCredentialsAreNoArguments(t *testing.T) {
	document := withPaths(`"/a":{"get":{"parameters":[{"name":"x-key","in":"header","required":true,"schema":{"type":"string"}}]}}`)
	api := newAPI(t, document, openapi.Options{
		Header:  http.Header{"X-Key": {"secret"}},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Key") == "secret") }),
	})
	if schema := listTools(t, api)["get_a"].InputSchema; strings.Contains(string(schema), "x-key") {
		t.Errorf("the schema is %s", schema)
	}
	if got := call(t, api, "get_a", nil).Text(); got != "true" {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsCutCanBeAskedFor(t *testing.T) {
	var properties []string
	for i := range 600 {
		properties = append(properties, fmt.Sprintf(`"field%d":{"type":"object","properties":{"inner%d":{"type":"string"}}}`, i, i))
	}
	body := `"requestBody":{"content":{"application/json":{"schema":{"type":"object","properties":{` + strings.Join(properties, ",") + `}}}}}`
	api := newAPI(t, withPaths(`
		"/wide": {"post":{`+body+`}},
		"/wordy": {"get":{"description":"`+strings.Repeat(`\u0001é\"`, 9000)+`The end."}},
		"/small": {"get":{"operationId":"get_input_schema"}}`), openapi.Options{})
	checkDefinitions(t, api)
	mcptest.Run(t, api, func(t *testing.T, conn mcp.Handler) {
		const reader = "get_input_schema_2"
		tools := listTools(t, conn)
		for name, want := range map[string]bool{"post_wide": true, "get_wordy": true, "get_input_schema": false} {
			if got := strings.Contains(tools[name].Description, reader); got != want {
				t.Errorf("%s names %s: %t", name, reader, got)
			}
		}
		if !*tools[reader].Annotations.ReadOnly {
			t.Errorf("%s is not read-only", reader)
		}
		part := call(t, conn, reader, map[string]any{"tool": "post_wide", "path": "body.field599"}).Text()
		if !strings.Contains(part, "inner599") || strings.Contains(part, "inner598") {
			t.Errorf("got %.300s", part)
		}
		if whole := call(t, conn, reader, map[string]any{"tool": "get_wordy"}).Text(); !strings.Contains(whole, "The end.") {
			t.Errorf("got %.300s", whole)
		}
		if result := call(t, conn, reader, map[string]any{"tool": "post_wid"}); !result.IsError {
			t.Errorf("an unknown tool gave %.300s", result.Text())
		}
	})
}

func TestOutputSchemasAreOptional(t *testing.T) {
	document := withPaths(`"/a":{"get":{"responses":{"200":{"description":"","content":{"application/json":{"schema":
		{"type":"object","properties":{"n":{"type":"integer"}}}}}}}}}`)
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"n":1}`)
	})
	for _, wanted := range []bool{false, true} {
		api := newAPI(t, document, openapi.Options{Handler: service, OutputSchemas: wanted})
		if schema := listTools(t, api)["get_a"].OutputSchema; (schema != nil) != wanted {
			t.Errorf("with OutputSchemas %t, got %s", wanted, schema)
		}
		if got := call(t, api, "get_a", nil).StructuredContent; wanted && string(got) != `{"n":1}` {
			t.Errorf("the structured content is %q", got)
		}
	}
}

func TestOAuth(t *testing.T) {
	document := withPaths(`"/a":{"get":{"security":[{"login":["read"]}]}, "put":{"security":[{"login":["write"]}]}}`,
		`"components":{"securitySchemes":{"login":{"type":"oauth2","flows":{
			"implicit":{"authorizationUrl":"https://old.example","scopes":{}},
			"authorizationCode":{"authorizationUrl":"https://id.example/authorize","tokenUrl":"/token","scopes":{"read":"","write":"","admin":""}}}}}}`)
	got, ok := newAPI(t, document, openapi.Options{BaseURL: "https://api.example/v1", ReadOnly: true}).OAuth()
	want := openapi.OAuth{AuthorizationURL: "https://id.example/authorize", TokenURL: "https://api.example/token", Scopes: []string{"read"}}
	if !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, ok := newAPI(t, shop, openapi.Options{}).OAuth(); ok {
		t.Errorf("got %+v from a document with no scheme", got)
	}
}
