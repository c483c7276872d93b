package request_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/request"
)

// written returns how the parameter color, declared with the given members, appears in a request.
func written(t *testing.T, in, members, value string) string {
	t.Helper()
	path := "/a"
	if in == "path" {
		path = "/a/{color}"
	}
	req := mustBuild(t, get(path, `{"name":"color","in":"`+in+`",`+members+`}`), `{"color":`+value+`}`)
	switch in {
	case "path":
		return strings.TrimPrefix(req.URL.RequestURI(), "/v1/a/")
	case "header":
		return req.Header.Get("Color")
	case "cookie":
		return req.Header.Get("Cookie")
	}
	return req.URL.RawQuery
}

// The expected values are those of "Style Examples" in OpenAPI 3.2. It leaves the empty ones undefined.
func TestStyles(t *testing.T) {
	values := [3]string{`"blue"`, `["blue","black","brown"]`, `{"R":100,"G":200,"B":150}`}
	for _, test := range []struct {
		locations, style string
		explode          bool
		want             [3]string
	}{
		{"path", "matrix", false, [3]string{";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"}},
		{"path", "matrix", true, [3]string{";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"}},
		{"path", "label", false, [3]string{".blue", ".blue,black,brown", ".R,100,G,200,B,150"}},
		{"path", "label", true, [3]string{".blue", ".blue.black.brown", ".R=100.G=200.B=150"}},
		{"path header", "simple", false, [3]string{"blue", "blue,black,brown", "R,100,G,200,B,150"}},
		{"path header", "simple", true, [3]string{"blue", "blue,black,brown", "R=100,G=200,B=150"}},
		{"query cookie", "form", false, [3]string{"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"}},
		{"query", "form", true, [3]string{"color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"}},
		{"query", "spaceDelimited", false, [3]string{"", "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"}},
		{"query", "pipeDelimited", false, [3]string{"", "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"}},
		{"query", "deepObject", false, [3]string{"", "", "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"}},
		{"cookie", "cookie", false, [3]string{"color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"}},
		{"cookie", "cookie", true, [3]string{"color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"}},
	} {
		members := fmt.Sprintf(`"style":%q,"explode":%t`, test.style, test.explode)
		for in := range strings.FieldsSeq(test.locations) {
			for i, want := range test.want {
				if got := written(t, in, members, values[i]); want != "" && got != want {
					t.Errorf("%s, %s: got %s, want %s", in, members, got, want)
				}
			}
		}
	}
}

func TestValues(t *testing.T) {
	const (
		plain    = `"schema":{}`
		reserved = `"allowReserved":true`
		asJSON   = `"content":{"application/json":{}}`
	)
	for _, test := range []struct{ in, members, value, want string }{
		{"query", plain, `12345678901234567890123`, "color=12345678901234567890123"},
		{"path", plain, `9007199254740993.0`, "9007199254740993"},
		{"query", plain, `[1e3,1.5,1e999999999,1e-999999999,false]`, "color=1000&color=1.5&color=1e999999999&color=1e-999999999&color=false"},
		{"query", plain, `null`, ""},
		{"query", plain, `[]`, ""},
		{"query", plain, `""`, "color="},
		{"query", plain, `"a b&c=d+é#"`, "color=a%20b%26c%3Dd%2B%C3%A9%23"},
		{"query", `"explode":false`, `["a,b","c"]`, "color=a%2Cb,c"},
		{"query", reserved, `"a/b:c%2B%&d+#;"`, "color=a/b:c%2B%25%26d%2B%23%3B"},
		{"query", asJSON, `{"a": [1]}`, "color=%7B%22a%22%3A%5B1%5D%7D"},
		{"path", plain, `"docs/é b?.md"`, "docs%2F%C3%A9%20b%3F.md"},
		{"path", plain, `"https://a.example/b"`, "https%3A%2F%2Fa.example%2Fb"},
		{"path", plain, `"v1...v2"`, "v1...v2"},
		{"path", reserved, `"a:b/c?d"`, "a:b%2Fc%3Fd"},
		{"header", plain, `"W/\"a b\""`, `W/"a b"`},
		{"header", asJSON, "{\n\"a\": 12345678901234567890}", `{"a":12345678901234567890}`},
		{"cookie", plain, `["a; b","c"]`, "color=a%3B%20b; color=c"},
		{"cookie", `"style":"cookie"`, `"a%20b=="`, "color=a%20b=="},
		{"querystring", `"content":{"application/x-www-form-urlencoded":{}}`, `{"a":"b c","d":[1,2]}`, "a=b%20c&d=1&d=2"},
		{"querystring", `"content":{"text/plain":{}}`, `"a=b c&d#"`, "a=b%20c&d%23"},
		{"querystring", asJSON, `{"a":1}`, "%7B%22a%22%3A1%7D"},
	} {
		if got := written(t, test.in, test.members, test.value); got != test.want {
			t.Errorf("%s in %s, %s: got %s, want %s", test.value, test.in, test.members, got, test.want)
		}
	}
}

func TestPathCannotBeClimbed(t *testing.T) {
	for _, value := range []string{
		`""`, `null`, `[]`, `[""]`, `" "`, `"."`, `".."`, `"a/../b"`, `"/a"`, `"a/"`, `"a//b"`, `"..\\a"`,
		`"%2e%2E"`, `"%252e%252e%252fa"`, `"..;a"`, `".. "`, `"..\u0000"`, `[".."]`,
	} {
		wantRefusal(t, get("/a/{x}/b", ``), `{"x":`+value+`}`, `argument "x"`)
		wantRefusal(t, get("/a/{x}/b", `{"name":"x","in":"path","allowReserved":true}`), `{"x":`+value+`}`, `argument "x"`)
	}
	wantRefusal(t, get("/a/{x}", `{"name":"x","in":"path","style":"label"}`), `{"x":"."}`, `".."`)
	wantRefusal(t, get("/a/{x}{y}", ``), `{"x":".","y":"."}`, `".."`)
}

func TestSlashReachesNoOtherOperation(t *testing.T) {
	pods := get("/pods/{x}", ``) + "," + get("/pods/{x}/log", ``) + "," + get("/pods/{x}/proxy/{path}", ``)
	for _, value := range []string{"web/log", "web/LOG", `web\\log`, "web%2Flog", "web/log;a", "a/b/log", "web/proxy/a/b"} {
		wantRefusal(t, pods, `{"x":"`+value+`"}`, "another operation, GET /pods/{x}/")
	}
	mustBuild(t, pods, `{"x":"feature/login"}`)

	repos := get("/repos/{owner}/{repo}/contents/{path}", ``) + "," + get("/repos/{owner}/{repo}", ``) + "," +
		get("/repos/{owner}/{repo}/issues", ``) + "," + get("/repos/{owner}/{repo}/raw/{path}", ``)
	mustBuild(t, repos, `{"owner":"a","repo":"b","path":"docs/raw/issues"}`)
	wantRefusal(t, repos, `{"owner":"a/b","repo":"raw","path":"c"}`, "another operation")
	wantRefusal(t, repos, `{"owner":"a","repo":"b/raw","path":"c/d"}`, "another operation")
}

func TestDocumentCannotChangeTheHost(t *testing.T) {
	doc := document(t, get("/a", ``))
	op := doc.Operations[0]
	root := &url.URL{Scheme: "https", Host: "api.example"}
	for path, want := range map[string]string{
		"@other.example/a":       "/@other.example/a",
		".other.example":         "/.other.example",
		"https://other.example/": "/https://other.example/",
		"//other.example/a":      "//other.example/a",
		"/a b/?kind=x#Action":    "/a%20b/?kind=x",
	} {
		op.Path = path
		req, err := request.New(t.Context(), doc, root, op, nil)
		if err != nil || req.URL.String() != "https://api.example"+want {
			t.Errorf("%s: got %v, %v", path, req, err)
		}
	}
	op.Path = "/%2e%2e/admin"
	if _, err := request.New(t.Context(), doc, base, op, nil); err == nil {
		t.Error("a path that leaves the base URL was accepted")
	}
}

func TestNamesCannotBeOverridden(t *testing.T) {
	query := get("/a?kind=x", `{"name":"x","in":"query"},{"name":"limit","in":"query"},{"name":"y","in":"query"}`)
	for _, name := range []string{"limit", "LIMIT", "limit[0]", "api_key", "api.key", "api[key", "access_token", "_method", "kind"} {
		wantRefusal(t, query, `{"x":{"`+name+`":1}}`, "cannot set")
	}
	wantRefusal(t, query, `{"x":{"a":1},"y":{"a":2}}`, "cannot set")
	wantRefusal(t, get("/a", `{"name":"x","in":"querystring","content":{"text/plain":{}}}`), `{"x":"a=1&api%5Fkey=2"}`, "cannot set")
	wantRefusal(t, get("/a", `{"name":"x","in":"query","style":"deepObject"}`), `{"x":{"a][b":1}}`, "bracket")
	wantRefusal(t, get("/a", `{"name":"x","in":"query","style":"pipeDelimited"}`), `{"x":["a|b"]}`, "between items")

	cookie := get("/a", `{"name":"x","in":"cookie","style":"cookie"}`)
	wantRefusal(t, cookie, `{"x":{"session":1}}`, "cannot set")
	wantRefusal(t, cookie, `{"x":{"%73ession":1}}`, "name of a cookie")
	wantRefusal(t, cookie, `{"x":"a; session=1"}`, "percent-encode")
}

func TestParameterThatIsNoArgumentCannotBeSet(t *testing.T) {
	doc := document(t, get("/a", `{"name":"x","in":"query"},{"name":"token","in":"query"}`))
	withoutToken := *doc.Operations[0]
	withoutToken.Parameters = withoutToken.Parameters[:1]
	if req, err := request.New(t.Context(), doc, base, &withoutToken, []byte(`{"x":{"token":1}}`)); err == nil {
		t.Errorf("got %s, want an error", req.URL)
	}
}

func TestNoHeaderCanBeAdded(t *testing.T) {
	wantRefusal(t, get("/a", `{"name":"x","in":"header"}`), `{"x":"a\r\nB: c"}`, "line breaks")
	for _, name := range []string{"Host", "content-length", "Transfer-Encoding", "Cookie", "X-HTTP-Method-Override", "a: b"} {
		req := mustBuild(t, get("/a", `{"name":"`+name+`","in":"header"}`), `{"`+name+`":"1"}`)
		if len(req.Header) != 1 || req.Host != base.Host || req.Body != http.NoBody {
			t.Errorf("%s: got the host %s and %v", name, req.Host, req.Header)
		}
	}
}

func TestAccept(t *testing.T) {
	doc := document(t, get("/a", ``))
	op := doc.Operations[0]
	for produces, want := range map[string]string{
		"": "application/json",
		"text/html application/json;stream=watch application/json": "application/json",
		"application/xml application/vnd.api+json":                 "application/vnd.api+json",
		"text/plain image/* text/html":                             "text/plain, text/html",
	} {
		op.Produces = strings.Fields(produces)
		req, err := request.New(t.Context(), doc, base, op, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := req.Header.Get("Accept"); got != want+", */*;q=0.1" {
			t.Errorf("%s: got %s", produces, got)
		}
	}
}
