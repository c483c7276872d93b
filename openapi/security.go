package openapi

import (
	"maps"
	"slices"
)

// A SecurityScheme is one way in which an API takes credentials.
type SecurityScheme struct {
	Name string // as the document has it, and [Credentials.Keys]
	Type string // apiKey, oauth2, openIdConnect, mutualTLS, or a scheme of HTTP such as basic or bearer
}

// SecuritySchemes returns the document's schemes, sorted by name.
func (a *API) SecuritySchemes() (schemes []SecurityScheme) {
	for _, name := range slices.Sorted(maps.Keys(a.doc.Schemes)) {
		scheme := a.doc.Schemes[name]
		if scheme.Type == "http" {
			scheme.Type = scheme.Scheme
		}
		schemes = append(schemes, SecurityScheme{name, scheme.Type})
	}
	return schemes
}
