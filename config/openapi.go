package config

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
)

// An OpenAPI is an HTTP API that is served as tools, by its OpenAPI document.
type OpenAPI struct {
	Document string // an http or https URL, or an absolute path
	BaseURL  string // where calls go; empty for the document's own server

	Credentials   APICredentials
	TLS           TLS
	Operations    Operations
	OutputSchemas bool // tools declare the schemas of their results

	// The addresses in "oauth", which override those of the document's oauth2 scheme.
	AuthorizationURL string
	TokenURL         string
}

// IsFetched reports whether the document is at a URL.
func (o *OpenAPI) IsFetched() bool { return isWebURL(o.Document) }

// APICredentials are sent as the document's security schemes say.
type APICredentials struct {
	Token    string
	Username string
	Password string
	Keys     map[string]string // by the name of the scheme
}

// IsZero reports whether c holds none.
func (c APICredentials) IsZero() bool {
	return c.Token == "" && c.Username == "" && c.Password == "" && len(c.Keys) == 0
}

// TLS holds the absolute paths of PEM files. All are optional.
type TLS struct {
	CA   string // the authorities to trust for this server, beside the system's
	Cert string // the client's certificate
	Key  string // its private key; empty if that is in Cert's file
}

// Operations chooses among a document's operations, by patterns with *. One that starts with ! excludes.
type Operations struct {
	Tags    []string
	Paths   []string
	Methods []string
	Names   []string
}

var (
	// openAPIKeys are read only in an entry that has "openapi". In others, some hosts give them meanings of their own.
	openAPIKeys = []string{"baseUrl", "credentials", "tls", "operations", "outputSchemas"}

	// mcpKeys have no meaning for an API that does not speak MCP.
	mcpKeys = slices.Concat(stdioKeys, []string{"protocol", "roots", "idle", "maxMessageMB"})

	credentialKeys = keySet{own: []string{"token", "username", "password", "keys"}, closed: true}
	tlsKeys        = keySet{own: []string{"ca", "cert", "key"}, closed: true}
	operationKeys  = keySet{own: []string{"tags", "paths", "methods", "names"}, closed: true}
)

func (e *entry) readDocument(m member) {
	e.setAddress(m)
	document := strings.TrimSpace(e.expand(m, e.text(m)))
	if strings.Contains(document, "://") {
		document = e.webURL(m, "https://example.com/openapi.json")
	} else {
		document = e.path(m, document)
	}
	e.server.OpenAPI = &OpenAPI{Document: document}
}

// readOpenAPI reads the keys that only an OpenAPI document has use for.
func (e *entry) readOpenAPI(members []member) {
	api := e.server.OpenAPI
	for _, m := range slices.Concat(members, e.loginAddresses) {
		switch {
		case !slices.Contains(openAPIKeys, m.key) && m.key != "authorizationUrl" && m.key != "tokenUrl":
		case api == nil:
			e.warn(m, `%q is not a key of a server without "openapi", and has no effect; remove it`, m.key)
		case m.key == "baseUrl":
			api.BaseURL = e.webURL(m, "https://example.com/api/v1")
		case m.key == "credentials":
			api.Credentials = e.readAPICredentials(m)
		case m.key == "tls":
			api.TLS = e.readTLS(m)
		case m.key == "operations":
			api.Operations = e.readOperations(m)
		case m.key == "outputSchemas":
			api.OutputSchemas = e.flag(m)
		case m.key == "authorizationUrl":
			api.AuthorizationURL = e.webURL(m, "https://example.com/oauth/authorize")
		case m.key == "tokenUrl":
			api.TokenURL = e.webURL(m, "https://example.com/oauth/token")
		}
	}
}

func (e *entry) readAPICredentials(root member) (c APICredentials) {
	for _, m := range e.known(e.object(root), credentialKeys) {
		switch m.key {
		case "token":
			c.Token = e.credential(m, "token")
		case "username":
			c.Username = e.expand(m, e.text(m))
		case "password":
			c.Password = e.credential(m, "password")
		case "keys":
			c.Keys = map[string]string{}
			for _, key := range e.object(m) {
				c.Keys[key.key] = e.credential(key, "key for "+key.key)
			}
		}
	}
	if c.Username != "" || c.Password != "" { // This is the form in which an API may echo them.
		e.noteCredential("password", base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)))
	}
	return c
}

// credential returns a value that is secret whatever it looks like.
func (e *entry) credential(m member, label string) string {
	text := e.text(m)
	e.warnOfBareVariable(m, text)
	value := strings.TrimSpace(e.expand(m, text))
	if strings.ContainsFunc(value, unicode.IsControl) {
		e.problem(m, "%q has a line break or another control character; make it one line of text", m.key)
	}
	e.noteCredential(label, value)
	return value
}

func (e *entry) noteCredential(label, value string) {
	e.hide(value)
	e.server.Credentials.add(label, credentialForms(value, minCredential))
}

func (e *entry) readTLS(root member) (files TLS) {
	places := map[string]*string{"ca": &files.CA, "cert": &files.Cert, "key": &files.Key}
	for _, m := range e.known(e.object(root), tlsKeys) {
		switch path := e.expand(m, e.text(m)); {
		case strings.Contains(path, "-----BEGIN"):
			e.hide(path)
			e.problem(m, "%q takes the path of a PEM file, and not its content", m.key)
		case path != "":
			*places[m.key] = e.path(m, path)
		}
	}
	if files.Key != "" && files.Cert == "" {
		e.problem(root, `"tls" has a "key" and no "cert"; add the certificate's file`)
	}
	return files
}

func (e *entry) readOperations(root member) (chosen Operations) {
	places := map[string]*[]string{"tags": &chosen.Tags, "paths": &chosen.Paths, "methods": &chosen.Methods, "names": &chosen.Names}
	for _, m := range e.known(e.object(root), operationKeys) {
		patterns := places[m.key]
		for _, pattern := range e.list(m) {
			*patterns = append(*patterns, strings.TrimSpace(e.expand(pattern, e.text(pattern))))
		}
		if m.kind() == '[' && *patterns == nil {
			e.problem(m, "%q is empty, which could mean every operation or none; name some, or remove it", m.key)
		}
	}
	return chosen
}
