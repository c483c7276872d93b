package openapi

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const baseURLField = "Options.BaseURL"

// servers knows where the operations of one document are sent.
type servers struct {
	base     *url.URL // the API's
	declared *url.URL // the document's own server, which base may replace; nil if it is malformed
	location *url.URL // the document's; nil if it was not fetched

	// isStandIn says that base is at none of the document's origins. Like a proxy, a mock or
	// a company's own installation, it then stands for all of them.
	isStandIn bool
}

// findServers takes the URL of the document, or nil if it has none.
func findServers(doc *spec.Document, location *url.URL, options Options) (servers, error) {
	server := declaredServer(doc)
	s := servers{location: location}
	s.declared, _ = url.Parse(server) // An error matters only if nothing replaces it.
	if options.BaseURL != "" {
		base, err := parseHTTPURL(options.BaseURL)
		if err != nil {
			return servers{}, fmt.Errorf("the base URL%s %w", setting.Hint(baseURLField), err)
		}
		s.base = base
		s.isStandIn = !s.namesBaseOrigin(doc)
		return s, nil
	}
	if location == nil && options.Handler != nil {
		location = &url.URL{Scheme: "http", Host: "localhost"}
	}
	base, err := resolveServer(server, location)
	if err != nil {
		return servers{}, fmt.Errorf("%w; set the API's base URL%s", err, setting.Hint(baseURLField))
	}
	s.base = base
	return s, nil
}

// namesBaseOrigin reports whether a server of the document is at the origin of the base URL.
// The document's own server is, if it is relative or missing.
func (s servers) namesBaseOrigin(doc *spec.Document) bool {
	isAtOrigin := func(server string, against *url.URL) bool {
		u, err := resolveServer(server, against)
		return err == nil && httpclient.SameOrigin(u, s.base)
	}
	hasOwnAtOrigin := func(op *spec.Operation) bool { return op.Server != "" && isAtOrigin(op.Server, s.anchor(op)) }
	return isAtOrigin(declaredServer(doc), s.base) || slices.ContainsFunc(doc.Operations, hasOwnAtOrigin)
}

// anchor returns what an operation's own server is resolved against: the document's URL if it names no host, or else the base URL.
func (s servers) anchor(op *spec.Operation) *url.URL {
	if ref, err := url.Parse(op.Server); err == nil && ref.Host == "" && s.location != nil {
		return s.location
	}
	return s.base
}

// checkTrusted refuses a server that would get credentials on the word of a fetched document alone.
func (s servers) checkTrusted(location *url.URL, options Options) error {
	isChosenByUser := location == nil || options.BaseURL != "" || options.Handler != nil
	if isChosenByUser || !options.hasCredentials() || httpclient.SameOrigin(s.base, location) {
		return nil
	}
	return fmt.Errorf("calls are refused, since the document names a server on another origin, %s; to send credentials there, set it as the base URL%s",
		withoutSecrets(s.base), setting.Hint(baseURLField))
}

// declaredServer returns the document's server or, if all operations have their own instead, the first one's.
func declaredServer(doc *spec.Document) string {
	if doc.Server != "" || len(doc.Operations) == 0 {
		return doc.Server
	}
	for _, op := range doc.Operations {
		if op.Server == "" && op.Problem == nil {
			return ""
		}
	}
	return doc.Operations[0].Server
}

// resolveServer makes a server absolute. No server stands for "/". A location of nil resolves only the scheme.
func resolveServer(server string, location *url.URL) (*url.URL, error) {
	if server == "" && location == nil {
		return nil, errors.New("the document names no server")
	}
	if server == "" {
		server = "/"
	}
	ref, err := url.Parse(server)
	if err != nil || strings.Contains(server, "{") {
		return nil, fmt.Errorf("the server %.200q is no URL", server)
	}
	against := &url.URL{Scheme: "https"}
	if location != nil {
		against = &url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
	}
	resolved := against.ResolveReference(ref)
	if !isHTTP(resolved) {
		return nil, fmt.Errorf("the server %.200q is no full http or https URL", server)
	}
	return resolved, nil
}

// of returns the base URL of an operation, which is always within the API's origin.
func (s servers) of(op *spec.Operation, toolName string) (*url.URL, error) {
	if op.Server == "" {
		return s.base, nil
	}
	anchor := s.anchor(op)
	own, err := resolveServer(op.Server, anchor)
	if err != nil {
		return nil, err
	}
	if s.declared != nil {
		declared := anchor.ResolveReference(s.declared)
		if httpclient.SameOrigin(own, declared) || s.isStandIn && !httpclient.SameOrigin(own, s.base) {
			return s.move(own, declared), nil
		}
	}
	if !httpclient.SameOrigin(own, s.base) {
		return nil, fmt.Errorf("it has its own server, %s, and calls go only to %s; "+
			"to use it, add the document a second time with its server as the base URL%s, and select only the name %q",
			withoutSecrets(own), withoutSecrets(s.base), setting.Hint(baseURLField), toolName)
	}
	return s.move(own, s.base), nil
}

// move takes an operation's own server to where the base URL has put the API. It gets the base URL's user and query.
func (s servers) move(own, declared *url.URL) *url.URL {
	prefix := strings.TrimSuffix(declared.Path, "/") + "/"
	moved := *s.base
	moved.Path = own.Path
	if rest, isBelow := strings.CutPrefix(own.Path+"/", prefix); isBelow {
		moved.Path = strings.TrimSuffix(s.base.Path, "/") + "/" + strings.TrimSuffix(rest, "/")
	}
	return &moved
}

// parseHTTPURL leaves the text out of its error, since a URL can hold a key.
func parseHTTPURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || !isHTTP(u) {
		return nil, errors.New("must be a full URL that starts with http:// or https://")
	}
	return u, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// withoutSecrets drops the parts of a URL that people put keys in.
func withoutSecrets(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
