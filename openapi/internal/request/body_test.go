package request_test

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestBodies(t *testing.T) {
	const (
		form    = "application/x-www-form-urlencoded"
		patches = `"application/apply-patch+yaml":{},"application/json-patch+json":{},"application/strategic-merge-patch+json":{},"application/merge-patch+json":{}`
	)
	for _, test := range []struct{ contents, body, mediaType, want string }{
		{`"application/xml":{},"application/json":{}`, `{"n":12345678901234567890123}`, "application/json", `{"n":12345678901234567890123}`},
		{`"*/*":{"schema":{"$ref":"#/components/schemas/Loop"}}`, `{}`, "application/json", `{}`},
		{`"application/vnd.api+json; v=2":{}`, `"a"`, "application/vnd.api+json; v=2", `"a"`},
		{`"application/json":{}`, `null`, "", ""},
		{patches, `[{"op":"remove","path":"/a"}]`, "application/json-patch+json", `[{"op":"remove","path":"/a"}]`},
		{patches, `{"a":null}`, "application/merge-patch+json", `{"a":null}`},
		{`"text/plain":{}`, `"a\n\"b\""`, "text/plain", "a\n\"b\""},
		{`"application/yaml":{}`, `{"a":1}`, "application/yaml", `{"a":1}`},
		{`"application/x-ndjson":{}`, `[{"a": 1},2]`, "application/x-ndjson", "{\"a\":1}\n2\n"},
		{`"application/xml":{"schema":{"type":"object"}}`, `{"text":"<a/>"}`, "application/xml", "<a/>"},
		{`"application/octet-stream":{}`, `{"name":"a.png","base64":"AP8="}`, "application/octet-stream", "\x00\xff"},
		{`"application/octet-stream":{}`, `{"base64":"AP\n_-","mediaType":"application/zip"}`, "application/zip", "\x00\xff\xfe"},
		{`"image/*":{}`, `{"name":"a.png","text":""}`, "image/png", ""},
		{`"image/png":{},"image/gif":{}`, `{"text":"a","mediaType":"image/gif"}`, "image/gif", "a"},
		{`"*/*":{"schema":{"$ref":"#/components/schemas/File"}}`, `{"text":"_method=PUT","mediaType":"` + form + `"}`, "application/octet-stream", "_method=PUT"},
		{`"` + form + `":{}`, `{"a":"b&c","d":[1,2],"e":{"f":1},"g":null}`, form, "a=b%26c&d=1&d=2&e=%7B%22f%22%3A1%7D"},
		{`"` + form + `":{"schema":{"properties":{"limit":{}}}}`, `{"limit":1}`, form, "limit=1"},
		{
			`"` + form + `":{"encoding":{"items":{"style":"deepObject"},"tags":{"style":"deepObject"}}}`,
			`{"items":[{"price":{"id":"p"}},{"tax":[1]}],"tags":[]}`,
			form, "items%5B0%5D%5Bprice%5D%5Bid%5D=p&items%5B1%5D%5Btax%5D%5B0%5D=1&tags=",
		},
	} {
		req := mustBuild(t, withBody("patch", test.contents), `{"body":`+test.body+`}`)
		got := readAll(t, req.Body)
		if mediaType := req.Header.Get("Content-Type"); got != test.want || mediaType != test.mediaType || req.ContentLength != int64(len(got)) {
			t.Errorf("%s for %s: got %q as %s, want %q as %s", test.body, test.contents, got, mediaType, test.want, test.mediaType)
		}
	}
}

var upload = withBody("post", `"multipart/form-data":{"encoding":{"link":{"style":"deepObject"}},"schema":{"allOf":[{"properties":{
	"file":{"$ref":"#/components/schemas/File"},
	"more":{"anyOf":[{"type":"array","items":{"contentMediaType":"image/png"}},{"type":"null"}]},
	"about":{"type":"object"}}}]}}`)

func TestMultipart(t *testing.T) {
	req := mustBuild(t, upload, `{"body":{"file":{"name":"é\".png","base64":"AP8="},"more":[{"text":"a"},{"name":"b","text":"b","mediaType":"text/csv"}],
		"about":{"name":"a","text":"b"},"link":{"to":"a b"},"n":12345678901234567890}}`)
	parts, err := req.MultipartReader()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for {
		part, err := parts.NextPart()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		got = append(got, strings.Join([]string{part.FormName(), part.FileName(), part.Header.Get("Content-Type"), readAll(t, part)}, "|"))
	}
	want := []string{
		"file|é%22.png|image/png|\x00\xff", "more|more|application/octet-stream|a", "more|b|text/csv|b",
		`about||application/json|{"name":"a","text":"b"}`, "link[to]|||a b", "n|||12345678901234567890",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadForms(t *testing.T) {
	for body, cause := range map[string]string{
		`"a"`:                                             "must be an object",
		`{"file":"notes.txt"}`:                            "nothing is read from disk",
		`{"file":{"name":"notes.txt"}}`:                   "nothing is read from disk",
		`{"file":{"text":"a","base64":"YQ=="}}`:           "not both",
		`{"file":{"base64":"a b!"}}`:                      "not valid",
		`{"file":{"name":"../a","text":""}}`:              "file's name",
		`{"file":{"name":"a\r\nB: c","text":""}}`:         "file's name",
		`{"file":{"mediaType":"a/b;\r\nB: c","text":""}}`: "no media type",
		`{"a\r\nB: c":1}`:                                 "control characters",
		`{"api_key":1}`:                                   "cannot set",
		`{"limit":1}`:                                     "cannot set",
		`{"link":` + strings.Repeat("[", 33) + strings.Repeat("]", 33) + `}`: "more than 32 deep",
	} {
		wantRefusal(t, upload, `{"body":`+body+`}`, cause)
	}
}
