package request_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/request"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// everyEncoding returns a document for each way to write x. Each also has the parameters fixed and crumb, and a second operation.
func everyEncoding(t testing.TB) []*spec.Document {
	var docs []*spec.Document
	for _, place := range []string{
		"path simple", "path label", "path matrix", "header simple", "cookie form", "cookie cookie",
		"query form", "query spaceDelimited", "query pipeDelimited", "query deepObject",
	} {
		in, style, _ := strings.Cut(place, " ")
		template := "/pods/web"
		if in == "path" {
			template = "/pods/{x}"
		}
		for flags := range 4 {
			x := fmt.Sprintf(`{"name":"x","in":%q,"style":%q,"explode":%t,"allowReserved":%t}`, in, style, flags&1 != 0, flags&2 != 0)
			parameters := x + `,{"name":"fixed","in":"query"},{"name":"crumb","in":"cookie"}`
			docs = append(docs, document(t, get(template, parameters)+","+get("/pods/{name}/log", ``)))
		}
	}
	return docs
}

// checkPromises reads the request for a value as a server would. It reports whether there was one.
func checkPromises(t *testing.T, doc *spec.Document, value any) bool {
	op := doc.Operations[0]
	arguments := rawjson.MustMarshal(map[string]any{"x": value, "fixed": "1", "crumb": "1"})
	sent, err := request.New(t.Context(), doc, base, op, arguments)
	if err != nil {
		return false
	}
	var wire bytes.Buffer
	check := func(ok bool, fault string) {
		if !ok {
			t.Fatalf("%s with %s, %+v: %s", fault, arguments, op.Parameters[0].Encoding, sent.URL)
		}
	}
	check(sent.Write(&wire) == nil, "the request cannot be written")
	got, err := http.ReadRequest(bufio.NewReader(&wire))
	check(err == nil, "the request cannot be read")
	check(got.Host == base.Host && sent.URL.Host == base.Host, "the host changed")
	check(strings.Count(got.URL.EscapedPath(), "/") == 3, "the path has another segment")

	for decoded, previous := got.URL.Path, ""; decoded != previous && decoded != ""; {
		routed := path.Clean(strings.ReplaceAll(decoded, `\`, "/"))
		name, isBelow := strings.CutPrefix(routed, "/v1/pods/")
		check(isBelow, "the path was climbed")
		check(!strings.HasSuffix(name, "/log"), "another operation was reached")
		previous = decoded
		decoded, _ = url.PathUnescape(decoded)
	}

	query, err := url.ParseQuery(got.URL.RawQuery)
	check(err == nil && len(query["fixed"]) == 1 && !query.Has("api_key"), "a query parameter was overridden")
	check(len(got.CookiesNamed("crumb")) == 1 && len(got.CookiesNamed("session")) == 0, "a cookie was overridden")
	for name, values := range got.Header {
		check(len(values) == 1 && strings.Contains(" Accept Cookie User-Agent X ", " "+name+" "), "a header was added")
	}
	if p := op.Parameters[0]; p.In == spec.InQuery && !p.AllowReserved {
		text, isText := value.(string)
		check(!isText || query.Get("x") == text, "the value changed")
	}
	return true
}

func shapesOf(a, b string) []any {
	return []any{a, []string{a, b}, map[string]string{a: b}, map[string]any{a: map[string]string{b: a}}}
}

func TestArgumentsStayData(t *testing.T) {
	pieces := []string{
		"a", "é", ".", "..", "/", "/", `\`, "%", "%2e", "%2F", "%25", "?", "#", "&", ";", "; ", ",", "=", "@", ":", "://", "[", "]",
		" ", "+", `"`, "\r\n", "\x00", "log", "/log", "fixed", "crumb", "api_key", "session", "session=1", "&fixed=2", "B: c",
	}
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string {
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	for _, doc := range everyEncoding(t) {
		sent := 0
		for range 200 {
			for _, value := range shapesOf(word(), word()) {
				if checkPromises(t, doc, value) {
					sent++
				}
			}
		}
		if sent < 50 {
			t.Errorf("only %d requests were built for %+v", sent, doc.Operations[0].Parameters[0])
		}
	}
}

func FuzzArgumentsStayData(f *testing.F) {
	docs := everyEncoding(f)
	f.Add(uint8(0), "web/log", "..")
	f.Add(uint8(25), "api_key", "a&fixed=2")
	f.Fuzz(func(t *testing.T, encoding uint8, a, b string) {
		for _, value := range shapesOf(strings.ToValidUTF8(a, "?"), strings.ToValidUTF8(b, "?")) {
			checkPromises(t, docs[int(encoding)%len(docs)], value)
		}
	})
}
