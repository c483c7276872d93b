package pin

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// No other setting in a page's policy can hide a domain that it asks for.
func FuzzPagePolicy(f *testing.F) {
	f.Add(`"permissions":{"camera":{}},"prefersBorder":true`, "https://a.test")
	f.Add(`"csp":{"frameDomains":[[[[["x"]]]],1e3,null]}`, "")
	f.Fuzz(func(t *testing.T, others, domain string) {
		if !json.Valid([]byte("{"+others+"}")) || !utf8.ValidString(domain) {
			return
		}
		resource := []byte(`{"_meta":{"ui":{` + others + `,"csp":{"connectDomains":[` + string(rawjson.Quote(domain)) + `]}}}}`)
		if grants := grantsOf(resource); rawjson.Check(resource) == nil && !slices.Contains(grants, "csp.connectDomains "+domain) {
			t.Errorf("%s asks only for %q", resource, grants)
		}
	})
}
