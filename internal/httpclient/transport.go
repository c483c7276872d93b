// Package httpclient has what every connection to a server or its issuer needs: a transport that trusts
// the user's private certificate authorities, and a cookie jar for one origin.
package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
)

// extraRootsVariable is the one that most MCP hosts read, so a server that they trust is trusted here too.
const extraRootsVariable = "NODE_EXTRA_CA_CERTS"

// NewTransport returns a copy of [http.DefaultTransport] that also trusts the certificates in the file
// that NODE_EXTRA_CA_CERTS names. If a program has put another type there, it returns that as it is.
func NewTransport() http.RoundTripper {
	shared, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	own := shared.Clone()
	own.MaxIdleConnsPerHost = own.MaxIdleConns // The default of 2 would have parallel calls dial again and again.
	if path := os.Getenv(extraRootsVariable); path != "" {
		if err := addRoots(own, path); err != nil { // As in Node.js, servers with public certificates still work.
			slog.Warn("ignored "+extraRootsVariable, "error", err)
		}
	}
	return own
}

func addRoots(t *http.Transport, path string) error {
	data, err := readPEM(path)
	if err != nil {
		return err
	}
	if t.TLSClientConfig == nil {
		t.TLSClientConfig = new(tls.Config)
	}
	roots := t.TLSClientConfig.RootCAs
	if roots != nil {
		roots = roots.Clone()
	} else if roots, err = x509.SystemCertPool(); err != nil {
		return err
	}
	if !roots.AppendCertsFromPEM(data) {
		return fmt.Errorf("%s has no certificate in PEM format, which starts with -----BEGIN CERTIFICATE-----", path)
	}
	t.TLSClientConfig.RootCAs = roots
	return nil
}

// Explain adds the cure to an error about a certificate from an unknown authority.
func Explain(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; to trust a private CA, set %s to its PEM file", err, extraRootsVariable)
	}
	return err
}
