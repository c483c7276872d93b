package exchange_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/exchange"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

var schemes = map[string]spec.SecurityScheme{
	"bearer": {Type: "http", Scheme: "bearer"},
	"basic":  {Type: "http", Scheme: "basic"},
	"oauth":  {Type: "oauth2"},
	"mtls":   {Type: "mutualTLS"},
	"header": {Type: "apiKey", In: spec.InHeader, Name: "X-Key"},
	"query":  {Type: "apiKey", In: spec.InQuery, Name: "key"},
	"cookie": {Type: "apiKey", In: spec.InCookie, Name: "sid"},
	"raw":    {Type: "apiKey", In: spec.InHeader, Name: "authorization"},
}

func TestCredentialsGoWhereTheSchemesSay(t *testing.T) {
	type credentials = exchange.Credentials
	type keys = map[string]string
	for _, c := range []struct {
		name, ways string // "a b|c" is a with b, or c
		has        credentials
		want       string
	}{
		{"bearer", "bearer", credentials{Token: "t\n"}, "Authorization=Bearer t"},
		{"oauth", "basic|oauth", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"a token with its own scheme", "raw", credentials{Token: "Bot t"}, "Authorization=Bot t"},
		{"basic", "bearer|basic", credentials{Username: "u", Password: "p"}, "Authorization=Basic dTpw"},
		{"basic by name", "basic", credentials{Keys: keys{"basic": "u:p"}}, "Authorization=Basic dTpw"},
		{"together", "header query cookie", credentials{Keys: keys{"header": "h", "query": "a&b", "cookie": "c"}}, "X-Key=h Cookie=sid=c key=a%26b"},
		{"only the first way", "header|query", credentials{Keys: keys{"header": "h", "query": "q"}}, "X-Key=h"},
		{"a whole way before a part", "header cookie|query", credentials{Keys: keys{"header": "h", "query": "q"}}, "key=q"},
		{"a part, where a login has the rest", "header oauth", credentials{Keys: keys{"header": "h"}}, "X-Key=h"},
		{"a certificate", "mtls bearer", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"optional", "|bearer", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"open", "", credentials{Token: "t"}, ""},
		{"a token as the only key", "header", credentials{Token: "t"}, "X-Key=t"},
		{"Kubernetes", "raw", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"Gitea", "basic|query|raw|header", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"a header wins", "bearer", credentials{Token: "t", Header: http.Header{"authorization": {"token h"}}}, "Authorization=token h"},
		{"no schemes, a token", "none", credentials{Token: "t"}, "Authorization=Bearer t"},
		{"no schemes, a password", "none", credentials{Username: "u", Password: "p"}, "Authorization=Basic dTpw"},
		{"no schemes, a parameter", "none", credentials{Keys: keys{"appid": "a"}}, "appid=a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var seen []string
			a := inProcess(func(_ http.ResponseWriter, r *http.Request) {
				for _, name := range []string{"Authorization", "X-Key", "Cookie"} {
					if value := r.Header.Get(name); value != "" {
						seen = append(seen, name+"="+value)
					}
				}
				seen = append(seen, r.URL.RawQuery)
			})
			a.Credentials, a.op.Parameters = c.has, []spec.Parameter{query("appid", "string")}
			if c.ways != "none" {
				a.doc.Schemes = schemes
				for names := range strings.SplitSeq(c.ways, "|") {
					way := spec.Requirement{}
					for name := range strings.FieldsSeq(names) {
						way[name] = nil
					}
					a.op.Security = append(a.op.Security, way)
				}
			}
			a.call(t, "GET", "/")
			if got := strings.TrimSpace(strings.Join(seen, " ")); got != c.want {
				t.Errorf("sent %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnArgumentCannotStandInForAKey(t *testing.T) {
	a := inProcess(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery, " ", r.Header["Cookie"]) })
	a.doc.Schemes, a.op.Security = schemes, []spec.Requirement{{"query": nil, "cookie": nil}}
	a.Credentials.Keys = map[string]string{"query": "q", "cookie": "c"}
	a.header = http.Header{"Cookie": {"sid=theirs; lang=en"}}
	wantResult(t, a.call(t, "GET", "/?k%65y=theirs&b=1"), false, "b=1&key=q [lang=en; sid=c]")
}

func TestSupplies(t *testing.T) {
	credentials := exchange.Credentials{Header: http.Header{"X-Tenant": {"a"}}}
	for _, c := range []struct {
		in                spec.Location
		name, description string
		want              bool
	}{
		{spec.InHeader, "x-key", "", true},
		{spec.InHeader, "x-tenant", "", true},
		{spec.InHeader, "Authorization", "", true},
		{spec.InQuery, "key", "", true},
		{spec.InQuery, "token", "Authentication token. Requires scope: `chat:write`", true},
		{spec.InQuery, "token", "Where the last page ended", false},
		{spec.InPath, "token", "The access token to delete", false},
		{spec.InQuery, "sid", "", false},
	} {
		p := spec.Parameter{Name: c.name, In: c.in, Description: c.description}
		if got := credentials.Supplies(&spec.Document{Schemes: schemes}, p); got != c.want {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestEchoedCredentialsAreHidden(t *testing.T) {
	for _, status := range []int{200, 201, 400} {
		bothWays(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", "<"+r.RequestURI+"&page=2>; rel=next")
			w.Header().Set("Location", r.RequestURI)
			if w.WriteHeader(status); status != 201 {
				fmt.Fprint(w, r.RequestURI, r.FormValue("key"), r.Header)
			}
		}, func(t *testing.T, a *api) {
			a.withQueryKey().op.Parameters = []spec.Parameter{query("key", "string"), query("page", "integer")}
			a.Credentials.Header = http.Header{"X-Auth": {"s3cret-other"}, "Api-Version": {"2022-11-28"}}
			result := a.call(t, "GET", "/")
			wantResult(t, result, status == 400, "key=REDACTED")
			if status == 200 {
				wantResult(t, result, false, "2022-11-28", `{"page":2}`)
			}
		})
	}
}

// A login adds a token to every request, as an OAuth transport does.
type login struct{ next http.RoundTripper }

func (l login) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer s3cret-login")
	return l.next.RoundTrip(req)
}

func TestAnEchoedLoginIsHidden(t *testing.T) {
	bothWays(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}, func(t *testing.T, a *api) {
		a.HTTP.Transport = login{a.HTTP.Transport}
		a.doc.Schemes, a.op.Security = schemes, []spec.Requirement{{"oauth": nil}, {"header": nil}}
		wantResult(t, a.call(t, "GET", "/"), true, "HTTP 401", "bad: Bearer REDACTED", "log in again", `a key in the header "X-Key" (header)`)
	})
}

func TestAnOperationWithNoRequirement(t *testing.T) {
	a := inProcess(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Query().Has("key")) }).withQueryKey()
	wantResult(t, a.call(t, "GET", "/"), false, "true") // The document forgot to use its scheme.
	a.doc.Operations = []*spec.Operation{{Security: []spec.Requirement{{"k": nil}}}}
	wantResult(t, a.call(t, "GET", "/"), false, "false")
}

func TestATokenInAFormIsNoInput(t *testing.T) {
	doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(`{"swagger":"2.0","securityDefinitions":{"a":{"type":"oauth2"}},
		"paths":{"/a":{"post":{"parameters":[
			{"name":"token","in":"formData","type":"string","required":true,"description":"Authentication token. Requires scope: admin"},
			{"name":"user","in":"formData","type":"string","required":true}]}}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	op := doc.Operations[0]
	body := exchange.Credentials{}.Inputs(doc, op).Body
	if schema := string(body.Contents[0].Schema); strings.Contains(schema, "token") || !strings.Contains(schema, `"required":["user"]`) || !body.Required {
		t.Errorf("got %s", schema)
	}
	if !strings.Contains(string(op.Body.Contents[0].Schema), "token") {
		t.Error("the document was changed")
	}
}
