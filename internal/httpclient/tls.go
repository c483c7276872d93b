package httpclient

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
)

// NewTLSTransport is [NewTransport] that also trusts the authorities in the file ca, and shows
// the client certificate in the files cert and key. Each may be "": the key is then in cert's file.
func NewTLSTransport(ca, cert, key string) (http.RoundTripper, error) {
	transport := NewTransport()
	if ca == "" && cert == "" {
		return transport, nil
	}
	own, ok := transport.(*http.Transport)
	if !ok {
		return nil, errors.New("certificates cannot be added to this program's http.DefaultTransport")
	}
	if ca != "" {
		if err := addRoots(own, ca); err != nil {
			return nil, err
		}
	}
	if cert == "" {
		return own, nil
	}
	pair, err := readKeyPair(cert, key)
	if err != nil {
		return nil, err
	}
	if own.TLSClientConfig == nil {
		own.TLSClientConfig = new(tls.Config)
	}
	own.TLSClientConfig.Certificates = []tls.Certificate{pair}
	return own, nil
}

func readKeyPair(cert, key string) (tls.Certificate, error) {
	certPEM, err := readPEM(cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyPEM := certPEM
	if key != "" {
		if keyPEM, err = readPEM(key); err != nil {
			return tls.Certificate{}, err
		}
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return pair, fmt.Errorf("%s needs its own key, unencrypted, and both in PEM format: %w", cert, err)
	}
	return pair, nil
}

// readPEM drops a byte order mark. Package files would too, but tool servers link this package and not that one.
func readPEM(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}
