package console

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const maxDomains = 64 // in each list of a policy

// originPattern fits one host source of a content security policy: no keyword, bare scheme, or second source or directive.
var originPattern = regexp.MustCompile(`^(?:(?:https?|wss?)://)?((?:\*\.)?[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)*)(?::(?:[0-9]{1,5}|\*))?(?:/[a-zA-Z0-9._~%@/+-]*)?$`)

// A pagePolicy is the part of a page's declared content security policy that the console honours.
type pagePolicy struct {
	Connect  []string `json:"connectDomains,omitzero"`
	Resource []string `json:"resourceDomains,omitzero"`
	Frame    []string `json:"frameDomains,omitzero"`
	BaseURI  []string `json:"baseUriDomains,omitzero"`
	Wasm     bool     `json:"wasmUnsafeEval,omitzero"`
}

// readPolicy reads a resource's _meta.ui.csp. It leaves out what it cannot honour, and says so in a warning.
func readPolicy(csp mcp.Object) (policy pagePolicy, warnings []string) {
	domains := func(list string) (valid []string) {
		declared := csp.Get(list)
		if !rawjson.IsNull(declared) && rawjson.Kind(declared) != '[' {
			warnings = append(warnings, fmt.Sprintf("csp.%s is ignored, since it is not an array.", list))
			return nil
		}
		seen := 0
		for element := range rawjson.Elements(declared) {
			if seen++; seen > maxDomains {
				warnings = append(warnings, fmt.Sprintf("csp.%s is cut to its first %d entries.", list, maxDomains))
				break
			}
			if domain := rawjson.String(element); isAllowedDomain(domain) {
				valid = append(valid, domain)
			} else {
				warnings = append(warnings, fmt.Sprintf("csp.%s: %.200s is ignored. Write one origin, such as https://api.example.com or https://*.example.com.", list, element))
			}
		}
		return valid
	}
	policy = pagePolicy{
		Connect:  domains("connectDomains"),
		Resource: domains("resourceDomains"),
		Frame:    domains("frameDomains"),
		BaseURI:  domains("baseUriDomains"),
		Wasm:     string(csp.Get("wasmUnsafeEval")) == "true",
	}
	return policy, warnings
}

// isAllowedDomain refuses the wildcard that covers the sandboxes. With it a page could frame an
// error of net/http on its own origin, which comes without a policy, and run its script there.
func isAllowedDomain(domain string) bool {
	parts := originPattern.FindStringSubmatch(domain)
	return parts != nil && len(domain) <= 256 && !strings.EqualFold(parts[1], "*"+sandboxSuffix)
}

// header is the policy that the specification of Apps gives, and no form may be sent anywhere.
func (p pagePolicy) header() string {
	sources := func(domains []string, otherwise string) string {
		if len(domains) == 0 {
			return otherwise
		}
		return strings.Join(domains, " ")
	}
	resources := func(always ...string) string { return strings.Join(slices.Concat(always, p.Resource), " ") }
	scripts := resources("'self'", "'unsafe-inline'")
	if p.Wasm {
		scripts += " 'wasm-unsafe-eval'"
	}
	return strings.Join([]string{
		"default-src 'none'",
		"script-src " + scripts,
		"style-src " + resources("'self'", "'unsafe-inline'"),
		"img-src " + resources("'self'", "data:"),
		"media-src " + resources("'self'", "data:"),
		"font-src " + sources(p.Resource, "'none'"),
		"connect-src " + sources(p.Connect, "'none'"),
		"frame-src " + sources(p.Frame, "'none'"),
		"base-uri " + sources(p.BaseURI, "'self'"),
		"object-src 'none'",
		"form-action 'none'",
		"sandbox allow-scripts allow-same-origin allow-forms",
	}, "; ")
}
