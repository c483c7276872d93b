package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An addedLogin fixes where a fetched document may send a login.
type addedLogin struct {
	Issuer           string `json:"issuer,omitempty"`
	AuthorizationURL string `json:"authorizationUrl,omitempty"`
	TokenURL         string `json:"tokenUrl,omitempty"`
}

// addAPI adds an OpenAPI document. It writes down the addresses that the document has today, so that a later version cannot move them.
func (a *app) addAPI(ctx context.Context, f *addFlags, name string) error {
	entry, err := f.apiEntry()
	if err != nil {
		return err
	}
	c, err := a.configOf(name, entry)
	if err != nil {
		return err
	}
	h, err := hub.Open(ctx, c, a.hubOptions(hub.Direct))
	if err != nil {
		return classify(err)
	}
	defer h.Close()
	s := c.Servers[0]
	api, err := h.InspectAPI(ctx, s, hub.ReadAPIOptions{Logger: a.screen.Logger(), DryRun: f.dryRun})
	if err != nil {
		return classify(err)
	}
	entry.fixAddresses(s.OpenAPI, api)
	pasted := []hosts.Pasted{{Name: name, Entry: rawjson.MustMarshal(entry)}}
	if err := a.addServers(f, pasted, withoutSecretURLs(entry.OpenAPI, entry.BaseURL)...); err != nil {
		return err
	}
	a.describeAPI(s, api)
	if ways := credentialAdvice(h, s, api); ways != nil && len(entry.Headers) == 0 {
		a.screen.Say("the API takes these credentials, which go into its entry:\n  %s", strings.Join(ways, "\n  "))
	}
	return nil
}

// fixAddresses writes the addresses of a document into its entry. Where the document's URL has a variable, those at its
// origin may hold the variable's value. They are left out, as an entry without them is held to that origin anyway.
func (entry *addedEntry) fixAddresses(o *config.OpenAPI, api *hub.APISummary) {
	followsVariable := o.IsFetched() && strings.Contains(entry.OpenAPI, "${") && httpclient.SameOriginText(o.Document, api.BaseURL)
	written := func(address string) string {
		if followsVariable && httpclient.SameOriginText(o.Document, address) {
			return ""
		}
		return address
	}
	if entry.BaseURL == "" {
		entry.BaseURL = written(api.BaseURL)
	}
	if o.IsFetched() {
		entry.OAuth = addedLogin{written(api.Issuer), written(api.AuthorizationURL), written(api.TokenURL)}
	}
}

// withoutSecretURLs leaves out the addresses that have a user or a query, where keys are often put.
func withoutSecretURLs(addresses ...string) []string {
	return slices.DeleteFunc(addresses, func(address string) bool {
		userinfo, query, _ := safetext.URLSecrets(address)
		return userinfo != "" || query != ""
	})
}

func (f *addFlags) apiEntry() (entry addedEntry, err error) {
	if len(f.env) > 0 {
		return entry, terminal.Usagef("--env is for a -- COMMAND; an API takes its keys from --header or --bearer-env")
	}
	entry.OpenAPI = f.openAPI
	entry.BaseURL = f.baseURL
	if f.baseURL != "" && !terminal.IsURL(f.baseURL) && !strings.HasPrefix(f.baseURL, "${") {
		return entry, terminal.Usagef("--base-url takes a URL that starts with http:// or https://")
	}
	if !strings.Contains(f.openAPI, "://") && !strings.HasPrefix(f.openAPI, "${") && !strings.HasPrefix(f.openAPI, "~") {
		if entry.OpenAPI, err = filepath.Abs(f.openAPI); err != nil {
			return entry, terminal.Usagef("cannot find the working folder: %w", err)
		}
	}
	entry.Headers, err = f.writtenHeaders()
	return entry, err
}

// configOf returns a config with only that entry. Headers whose variables are not set yet are left out, as most documents are public.
func (a *app) configOf(name string, entry addedEntry) (*config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	c, err := config.Parse(path, rawjson.MustMarshal(map[string]map[string]addedEntry{"mcpServers": {name: entry}}))
	if err != nil {
		return nil, terminal.Usagef("%w", err)
	}
	if c.Servers[0].Problem != nil && len(entry.Headers) > 0 {
		entry.Headers = nil
		return a.configOf(name, entry)
	}
	return c, nil
}

func (a *app) describeAPI(s config.Server, api *hub.APISummary) {
	a.screen.Say("%q has %s, and its calls go to %s", s.Name, countOf(api.Tools, "tool"), safetext.Line(api.BaseURL))
	if len(api.Problems) > 0 {
		a.screen.Say("%s cannot be served; to see why, run: %s", countOf(len(api.Problems), "operation"), a.suggestion("doctor "+safetext.ShellWord(s.Name)))
	}
}

// credentialAdvice says how to give an entry the credentials of each of its document's schemes.
func credentialAdvice(h *hub.Hub, s config.Server, api *hub.APISummary) (ways []string) {
	for _, scheme := range api.Schemes {
		var way string
		switch scheme.Type {
		case "apiKey":
			way = fmt.Sprintf(`"credentials": {"keys": {%q: "${KEY}"}}`, scheme.Name)
		case "bearer":
			way = `"credentials": {"token": "${TOKEN}"}`
		case "basic":
			way = `"credentials": {"username": "NAME", "password": "${PASSWORD}"}`
		case "oauth2", "openIdConnect":
			way = `"credentials": {"token": "${TOKEN}"}`
			if api.TokenURL != "" || api.Issuer != "" {
				way += `, or "clientId" and "clientSecret" in "oauth", and then: ` + h.LoginCommand(s)
			}
		case "mutualTLS":
			way = `"tls": {"cert": "FILE", "key": "FILE"}`
		default:
			way = `"headers": {"Authorization": "${AUTHORIZATION}"}`
		}
		ways = append(ways, safetext.Line(scheme.Name+": "+way))
	}
	return ways
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
