package exchange_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func TestTheNextPage(t *testing.T) {
	const next = "For the next page, call again with these arguments changed: "
	for _, c := range []struct {
		name, parameters, sent, body string
		headers                      []string
		want                         string
	}{
		{"GitHub", "page per_page", "per_page=2", `[1,2]`,
			[]string{"Link", `<https://a.test/r/1?page=9>; title="a, <b>; rel=next"; rel="last", <https://a.test/r/1?per_page=2&page=2>; REL="first next"`}, next + `{"page":2}`},
		{"a total", "page", "", `[1]`, []string{"Link", `</?page=2>; rel=next`, "X-Total-Count", "7"}, "There are 7 items in all. " + next + `{"page":2}`},
		{"the last page", "page", "page=2", `[1]`, []string{"Link", `</?page=1>; rel=prev`}, ""},
		{"no such argument", "", "", `[1]`, []string{"Link", `</?page=2>; rel=next`}, "There are more pages, but this tool has no argument that leads to the next."},
		{"only a total", "page", "", `[1,2]`, []string{"X-Total-Count", "3"}, "There are 3 items in all. " + next + `{"page":2}`},
		{"a short last page", "page", "page=2", `[3]`, []string{"X-Total-Count", "3"}, "There are 3 items in all."},
		{"all in one", "page", "", `[1,2]`, []string{"X-Total-Count", "2"}, ""},
		{"an offset", "offset", "offset=2", `[3,4]`, []string{"X-Total-Count", "5"}, "There are 5 items in all. " + next + `{"offset":4}`},
		{"GitLab", "page", "", `[1]`, []string{"X-Next-Page", "2"}, next + `{"page":2}`},
		{"Kubernetes", "continue", "", `{"metadata":{"continue":"123"},"items":[]}`, nil, next + `{"continue":"123"}`},
		{"no such parameter", "page", "", `{"metadata":{"continue":"abc"}}`, nil, ""},
		{"Stripe", "starting_after", "", `{"data":[{"id":"a"},{"id":"b"}],"has_more":true}`, nil, next + `{"starting_after":"b"}`},
		{"Stripe, backwards", "ending_before starting_after", "ending_before=c", `{"data":[{"id":"a"},{"id":"b"}],"has_more":true}`, nil, next + `{"ending_before":"a"}`},
		{"Stripe's end", "starting_after", "", `{"data":[{"id":"a"}],"has_more":false}`, nil, ""},
		{"Slack", "cursor", "", `{"response_metadata":{"next_cursor":"dXN="}}`, nil, next + `{"cursor":"dXN="}`},
		{"Slack's end", "cursor", "", `{"response_metadata":{"next_cursor":""}}`, nil, ""},
		{"Google", "pageToken", "", `{"nextPageToken":"a"}`, nil, next + `{"pageToken":"a"}`},
		{"OData", "$skiptoken", "", `{"@odata.nextLink":"https://a.test/?$skiptoken=a%20b"}`, nil, next + `{"$skiptoken":"a b"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := inProcess(typed(200, "application/json", c.body, c.headers...))
			for name := range strings.FieldsSeq(c.parameters) {
				kind := "string"
				if strings.HasSuffix(name, "page") || name == "offset" {
					kind = "integer"
				}
				a.op.Parameters = append(a.op.Parameters, query(name, kind))
			}
			result, got := a.call(t, "GET", "/?"+c.sent), ""
			if len(result.Content) > 1 {
				got = result.Content[1].Text
			}
			if got != c.want || result.Content[0].Text != c.body {
				t.Errorf("got %q, want %q", result.Text(), c.want)
			}
		})
	}
}

func FuzzTheNextArgumentsAreJSON(f *testing.F) {
	f.Add(`</?page=2&cursor=%22>; t="\""; rel=next`, `{"next_page":2}`)
	f.Add("", `{"has_more":true,"data":[{"id":1}],"links":{"next":"?page=-1"}}`)
	f.Fuzz(func(t *testing.T, link, body string) {
		a := inProcess(typed(200, "application/json", body, "Link", link))
		a.op.Parameters = []spec.Parameter{query("page", "integer"), query("cursor", "string"), query("after", "string")}
		for _, note := range a.call(t, "GET", "/").Content[1:] {
			if _, arguments, ok := strings.Cut(note.Text, "changed: "); ok && !json.Valid([]byte(arguments)) {
				t.Error(note.Text)
			}
		}
	})
}
