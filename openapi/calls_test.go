package openapi_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/openapi"
	"github.com/toolbus-mcp/toolbus/validate"
)

func TestHeadersThatAreNeverSentAreNoArguments(t *testing.T) {
	api := newAPI(t, withPaths(`"/a":{"get":{"parameters":[
		{"name":"Host","in":"header","required":true}, {"name":"Content-Length","in":"header","required":true}, {"name":"X-Trace","in":"header"}]}}`), openapi.Options{})
	schema := string(listTools(t, api)["get_a"].InputSchema)
	if strings.Contains(schema, "Host") || strings.Contains(schema, "Content-Length") || !strings.Contains(schema, "X-Trace") {
		t.Errorf("the schema is %s", schema)
	}
	if got := call(t, api, "get_a", nil).Text(); got != "GET localhost/a" {
		t.Errorf("got %q", got)
	}
	if result := call(t, api, "get_a", map[string]any{"Host": "other.example"}); !result.IsError {
		t.Errorf("got %q", result.Text())
	}
}

func TestAnUpdateNeverDropsANull(t *testing.T) {
	taking := func(mediaType string) string {
		return `{"parameters":[{"name":"q","in":"query","schema":{"type":"string"}}],
			"requestBody":{"content":{"` + mediaType + `":{"schema":{"type":"object","properties":{"due":{"type":"string"}}}}}}}`
	}
	object := taking("application/json")
	form := taking("application/x-www-form-urlencoded")
	document := withPaths(`"/json":{"post":` + object + `,"put":` + object + `,"patch":` + object + `},"/form":{"patch":` + form + `}`)
	api := newAPI(t, document, openapi.Options{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s", r.URL.RequestURI(), body)
	})})
	for tool, want := range map[string]string{
		"patch_json": `/json {"due":null}`,
		"put_json":   `/json {"due":null}`,
		"post_json":  `/json {}`,
		"patch_form": `body.due: cannot be null`,
	} {
		if got := call(t, api, tool, map[string]any{"q": nil, "body": map[string]any{"due": nil}}).Text(); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", tool, got, want)
		}
	}
}

func TestAnOperationAtAnotherOrigin(t *testing.T) {
	named := func(name string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, name, " ", r.URL.Path, " ", r.Header.Get("Authorization") != "")
		})
	}
	home, uploads, proxy := named("home"), named("uploads"), named("proxy")
	document := withPaths(`"/a":{"get":{}}, "/files":{"post":{"operationId":"files/add","servers":[{"url":"`+uploads+`"}]}}`, `"servers":[{"url":"`+home+`"}]`)
	load := func(baseURL string, names ...string) *openapi.API {
		options := openapi.Options{BaseURL: baseURL, Select: openapi.Selection{Names: names}, Credentials: openapi.Credentials{Token: "a-secret"}}
		api, err := openapi.New(t.Context(), document, options)
		if err != nil {
			t.Fatal(err)
		}
		return api
	}

	for _, baseURL := range []string{"", home} {
		api := load(baseURL)
		problems := fmt.Sprint(api.Problems())
		if toolNames(t, api) != "get_a" || !strings.Contains(problems, uploads) || !strings.Contains(problems, `the name "files_add"`) {
			t.Errorf("the base URL %q gave the tools %q and the problems %s", baseURL, toolNames(t, api), problems)
		}
	}
	for want, api := range map[string]*openapi.API{
		"uploads /files true":   load(uploads, "files_add"), // as the problem says
		"proxy /api/files true": load(proxy + "/api"),
	} {
		if got := call(t, api, "files_add", nil).Text(); got != want || len(api.Problems()) > 0 {
			t.Errorf("got %q and the problems %v, want %q", got, api.Problems(), want)
		}
	}
}

func TestAPublicOperationGetsNoToken(t *testing.T) {
	const schemes = `"components":{"securitySchemes":{"bearer":{"type":"http","scheme":"bearer"}}}`
	const mixed = `"/a":{"get":{"security":[]}}, "/b":{"get":{}}`
	options := openapi.Options{
		Credentials: openapi.Credentials{Token: "a-secret"},
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization") != "") }),
	}
	for name, test := range map[string]struct {
		document []byte
		want     string // whether /a and /b get it
	}{
		"a default":     {withPaths(mixed, schemes, `"security":[{"bearer":[]}]`), "false true"},
		"unused scheme": {withPaths(mixed, schemes), "false true"},
		"no scheme":     {withPaths(mixed), "false true"},
		"all marked":    {withPaths(`"/a":{"get":{"security":[]}}, "/b":{"get":{"security":[]}}`, schemes), "true true"},
	} {
		api := newAPI(t, test.document, options)
		if got := call(t, api, "get_a", nil).Text() + " " + call(t, api, "get_b", nil).Text(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestASuccessWithNoJSONFitsTheOutputSchema(t *testing.T) {
	var paths []string
	for i, schema := range []string{
		`{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}`,
		`{"type":"array","minItems":1,"items":{"type":"string"}}`,
		`{"oneOf":[{"type":"string"},{"type":"object"}]}`,
		`{"type":"string","enum":["a"]}`,
	} {
		paths = append(paths, fmt.Sprintf(`"/%d":{"put":{"responses":{"200":{"content":{"application/json":{"schema":%s}}}}}}`, i, schema))
	}
	service := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	api := newAPI(t, withPaths(strings.Join(paths, ",")), openapi.Options{Handler: service, OutputSchemas: true})
	mcptest.Run(t, api, func(t *testing.T, conn mcp.Handler) {
		for name, tool := range listTools(t, conn) {
			result := call(t, conn, name, nil)
			if result.IsError || !strings.Contains(result.Text(), "204") {
				t.Errorf("%s gave %q", name, result.Text())
			}
			if tool.OutputSchema == nil { // Older revisions cannot list them all.
				continue
			}
			schema, err := validate.Compile(tool.OutputSchema)
			if err != nil {
				t.Fatal(err)
			}
			if err := schema.Check(result.StructuredContent); err != nil || result.StructuredContent == nil {
				t.Errorf("%q does not fit %s: %v", result.StructuredContent, tool.OutputSchema, err)
			}
		}
	})
}

func TestAFormDoesNotLoseTheRemovalOfAnEntry(t *testing.T) {
	api := newAPI(t, readShared(t, "stripe.yaml.gz"), openapi.Options{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Write(body)
	})})
	for value, want := range map[any]string{nil: "a form cannot carry null", "": "metadata%5Bold%5D="} {
		arguments := map[string]any{"customer": "c", "body": map[string]any{"metadata": map[string]any{"old": value}, "name": nil}}
		if got := call(t, api, "PostCustomersCustomer", arguments).Text(); !strings.Contains(got, want) {
			t.Errorf("%#v gave %q, want %q", value, got, want)
		}
	}
}

// echoAll answers with the request's URL, cookies and body.
func echoAll(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s|%s|%s", r.URL.RequestURI(), r.Header.Get("Cookie"), body)
}

func TestEmptyListIsNotLostWhereItMatters(t *testing.T) {
	const (
		ids   = `"name":"ids","in":"query","schema":{"type":"array"}`
		form  = `"requestBody":{"content":{"application/x-www-form-urlencoded":{"schema":{"properties":{"ids":{"type":"array"}}}%s}}}`
		whole = `"parameters":[{"name":"filter","in":"querystring","content":{"application/x-www-form-urlencoded":{}}}]`
	)
	empty := map[string]any{"ids": []any{}}
	inBody := map[string]any{"body": empty}
	for _, test := range []struct {
		method, operation string
		arguments         map[string]any
		want              string
	}{
		{"delete", `"parameters":[{` + ids + `}]`, empty, "empty list"},
		{"patch", `"parameters":[{"explode":false,` + ids + `}]`, empty, "empty list"},
		{"get", `"parameters":[{"required":true,` + ids + `}]`, empty, "empty list"},
		{"get", `"parameters":[{` + ids + `}]`, empty, "/a||"},
		{"delete", `"parameters":[{"style":"deepObject",` + ids + `}]`, empty, "/a?ids=||"},
		{"delete", `"parameters":[{"name":"filter","in":"query"}]`, map[string]any{"filter": empty}, "empty list"},
		{"patch", fmt.Sprintf(form, ""), inBody, "empty list"},
		{"patch", fmt.Sprintf(form, `,"encoding":{"ids":{"style":"deepObject"}}`), inBody, "/a||ids="},
		{"post", fmt.Sprintf(form, ""), inBody, "/a||"},
		{"delete", fmt.Sprintf(form, ""), inBody, "empty list"},
		{"delete", whole, map[string]any{"filter": empty}, "empty list"},
		{"get", whole, map[string]any{"filter": empty}, "/a||"},
	} {
		api := overSocket(t, withPaths(`"/a":{"`+test.method+`":{`+test.operation+`}}`), openapi.Options{BaseURL: "http://HOST"}, echoAll)
		if got := call(t, api, test.method+"_a", test.arguments).Text(); !strings.Contains(got, test.want) {
			t.Errorf("%s %s: got %q, want %q", test.method, test.operation, got, test.want)
		}
	}
}

func TestStyleOverrulesTheTypeOfAPartOnlySince31(t *testing.T) {
	document := string(withPaths(`"/a":{"post":{"requestBody":{"content":{"multipart/form-data":{
		"schema":{"properties":{"meta":{"type":"object"}}},"encoding":{"meta":{"contentType":"application/json","explode":true}}}}}}}`))
	for version, want := range map[string]string{
		"3.0.3": "name=\"meta\"\r\nContent-Type: application/json\r\n\r\n{\"size\":1}",
		"3.1.0": "name=\"size\"\r\n\r\n1",
	} {
		api := overSocket(t, []byte(strings.Replace(document, "3.1.0", version, 1)), openapi.Options{BaseURL: "http://HOST"}, echoAll)
		got := call(t, api, "post_a", map[string]any{"body": map[string]any{"meta": map[string]any{"size": 1}}}).Text()
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q", version, got)
		}
	}
}

func TestPlainTextCookieIsNotEncoded(t *testing.T) {
	document := withPaths(`"/a":{"get":{"parameters":[{"name":"c","in":"cookie","content":{"text/plain":{"schema":{"type":"string"}}}}]}}`)
	api := overSocket(t, document, openapi.Options{BaseURL: "http://HOST"}, echoAll)
	if got := call(t, api, "get_a", map[string]any{"c": "a/b%20c=="}).Text(); got != "/a|c=a/b%20c==|" {
		t.Errorf("got %q", got)
	}
	if result := call(t, api, "get_a", map[string]any{"c": "a; admin=1"}); !result.IsError {
		t.Errorf("got %q", result.Text())
	}
}

func TestPanicOfHandlerGoesToLogger(t *testing.T) {
	var log strings.Builder
	api := newAPI(t, withPaths(`"/a":{"get":{}}`), openapi.Options{
		Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("out of order") }),
		Logger:  slog.New(slog.NewTextHandler(&log, nil)),
	})
	_, err := client.New(api).CallTool(t.Context(), "get_a", nil)
	wantError(t, err, "panicked")
	if !strings.Contains(log.String(), "out of order") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestRequiredNullIsSentAsJSON(t *testing.T) {
	const nullable = `"content":{"application/json":{"schema":{"type":["array","null"]}}}`
	for _, test := range []struct{ operation, argument, want string }{
		{`"requestBody":{"required":true,` + nullable + `}`, "body", "/a||null"},
		{`"requestBody":{` + nullable + `}`, "body", "/a||"},
		{`"requestBody":{"required":true,"content":{"*/*":{}}}`, "body", "/a||null"},
		{`"requestBody":{"required":true,"content":{"text/plain":{"schema":{"type":["string","null"]}}}}`, "body", "/a||"},
		{`"parameters":[{"name":"q","in":"query","required":true,` + nullable + `}]`, "q", "/a?q=null||"},
		{`"parameters":[{"name":"q","in":"query",` + nullable + `}]`, "q", "/a||"},
	} {
		api := overSocket(t, withPaths(`"/a":{"put":{`+test.operation+`}}`), openapi.Options{BaseURL: "http://HOST"}, echoAll)
		if got := call(t, api, "put_a", map[string]any{test.argument: nil}).Text(); got != test.want {
			t.Errorf("%s: got %q, want %q", test.operation, got, test.want)
		}
	}
}

func TestSwaggerArrayOfArrays(t *testing.T) {
	const (
		csv   = `"items":{"type":"array","items":{"type":"string"}}`
		pipes = `"items":{"type":"array","collectionFormat":"pipes","items":{"type":"string"}}`
	)
	rows := [][]string{{"a", "b"}, {"c&d"}}
	for _, test := range []struct {
		parameter string
		arguments map[string]any
		want      string
	}{
		{`"in":"query",` + pipes, map[string]any{"x": rows}, "/a?x=a%7Cb,c%26d||"},
		{`"in":"query","collectionFormat":"multi",` + csv, map[string]any{"x": rows}, "/a?x=a%2Cb&x=c%26d||"},
		{`"in":"formData",` + pipes, map[string]any{"body": map[string]any{"x": rows}}, "/a||x=a%7Cb,c%26d"},
		{`"in":"query","items":{"type":"array","collectionFormat":"ssv",` + pipes + `}`, map[string]any{"x": []any{rows}}, "/a?x=a%7Cb%20c%26d||"},
		{`"in":"query",` + pipes, map[string]any{"x": [][]string{{"a|b"}}}, `an item cannot contain "|"`},
	} {
		document := `{"swagger":"2.0","paths":{"/a":{"post":{"parameters":[{"name":"x","type":"array",` + test.parameter + `}]}}}}`
		api := overSocket(t, []byte(document), openapi.Options{BaseURL: "http://HOST"}, echoAll)
		if got := call(t, api, "post_a", test.arguments).Text(); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.parameter, got, test.want)
		}
	}
}
