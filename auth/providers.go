package auth

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// A knownProvider says how a hosted authorization server departs from what MCP expects.
type knownProvider struct {
	// issuers matches whole https identifiers, on hosts that only the provider controls.
	issuers func() *regexp.Regexp

	// unlistedPKCE says that it supports S256, and leaves that out of its metadata.
	unlistedPKCE bool

	// params are as [Client.Params], which override them.
	params map[string]string

	// isAlias, if set, reports whether the metadata of an issuer may state another identifier.
	isAlias func(issuer, stated string) bool
}

var knownProviders = []knownProvider{
	{ // Microsoft Entra ID. It gives refresh tokens without prompt=consent, and with it ignores an administrator's consent.
		issuers:      lazy.Regexp(`^https://login\.(microsoftonline\.(com|us)|partner\.microsoftonline\.cn)/[\w.-]+/v2\.0$`),
		unlistedPKCE: true,
		params:       map[string]string{"prompt": ""},
		isAlias:      isEntraAlias,
	},
	{ // Amazon Cognito. The region is spelled out, since anyone can have a bucket at cognito-idp.s3.amazonaws.com.
		issuers:      lazy.Regexp(`^https://(issuer-)?cognito-idp\.[a-z]{2}(-[a-z]+)+-\d+\.amazonaws\.com/[\w-]+$`),
		unlistedPKCE: true,
	},
	{ // Google gives a refresh token only for offline access, and only when the user has just consented.
		issuers: lazy.Regexp(`^https://accounts\.google\.com/?$`),
		params:  map[string]string{"access_type": "offline", "prompt": "consent"},
		isAlias: func(_, stated string) bool { return stated == "https://accounts.google.com" },
	},
	{ // Slack.
		issuers: lazy.Regexp(`^https://mcp\.slack\.com$`),
		isAlias: func(_, stated string) bool { return stated == "https://slack.com" },
	},
}

// quirksOf returns the zero value for an issuer that is not known.
func quirksOf(issuer string) knownProvider {
	for _, p := range knownProviders {
		if p.issuers().MatchString(issuer) {
			return p
		}
	}
	return knownProvider{}
}

// isBearer reports whether a token_type means a bearer token. Slack, and servers that pass
// its answers on, put there whom the token acts as. That changes nothing in how it is sent.
func isBearer(tokenType string) bool {
	return slices.Contains([]string{"", "bearer", "user", "bot"}, strings.ToLower(tokenType))
}

// anyTenant stands in the identifier of an issuer that serves many tenants.
const anyTenant = "{tenantid}"

var (
	tenantName = lazy.Regexp(`^[\w-][\w.-]*$`)
	tenantID   = lazy.Regexp(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
)

// fillsTemplate reports whether issuer is template with a tenant for the anyTenant in its path.
func fillsTemplate(issuer, template string) bool {
	before, after, isTemplate := strings.Cut(template, "/"+anyTenant)
	if u, err := url.Parse(before); !isTemplate || err != nil || u.Host == "" {
		return false
	}
	tenant, hasStart := strings.CutPrefix(issuer, before+"/")
	tenant, hasEnd := strings.CutSuffix(tenant, after)
	return hasStart && hasEnd && tenantName().MatchString(tenant)
}

// isEntraAlias allows for a tenant that is given by a name: "common" and "organizations"
// state a template, and "consumers" and domain names state the tenant's id.
func isEntraAlias(issuer, stated string) bool {
	const tenantAt = 3 // in https://HOST/TENANT/v2.0
	steps := strings.Split(issuer, "/")
	statedSteps := strings.Split(stated, "/")
	if len(statedSteps) != len(steps) || tenantID().MatchString(steps[tenantAt]) {
		return false
	}
	tenant := statedSteps[tenantAt]
	steps[tenantAt] = tenant
	return slices.Equal(steps, statedSteps) && (tenant == anyTenant || tenantID().MatchString(tenant))
}
