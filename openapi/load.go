package openapi

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// Load reads the document in a file or at an http or https URL, as JSON or YAML. It also
// reads the files that the document refers to, within its own folder or origin.
func Load(ctx context.Context, fileOrURL string, options Options) (*API, error) {
	lower := strings.ToLower(fileOrURL)
	if strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") {
		return loadURL(ctx, fileOrURL, options)
	}
	return loadFile(ctx, fileOrURL, options)
}

// New is [Load] for a document in memory, which cannot refer to other files. It keeps document, which must not change.
func New(ctx context.Context, document []byte, options Options) (*API, error) {
	return newAPI(ctx, spec.Source{Data: document}, nil, options)
}

func loadFile(ctx context.Context, path string, options Options) (*API, error) {
	data, err := readFile(os.Open, path)
	if err != nil {
		return nil, fmt.Errorf("reading the OpenAPI document: %w", err)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	openBeside := func(name string) (*os.File, error) { return os.OpenInRoot(folder, filepath.FromSlash(name)) }
	open := func(_ context.Context, name string) ([]byte, error) { return readFile(openBeside, name) }
	api, err := newAPI(ctx, spec.Source{Data: data, Open: open}, nil, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return api, nil
}

func readFile(open func(string) (*os.File, error), name string) ([]byte, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readDocument(file, info.Size())
}

// readDocument reads up to the limit on a document's size. The expected size is zero or less if unknown.
func readDocument(r io.Reader, expectedSize int64) ([]byte, error) {
	errTooLarge := fmt.Errorf("it is larger than %d MB, the limit for an OpenAPI document", spec.MaxBytes>>20)
	if expectedSize > spec.MaxBytes {
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(expectedSize, 0)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(r, spec.MaxBytes+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > spec.MaxBytes {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}

func loadURL(ctx context.Context, address string, options Options) (*API, error) {
	location, err := parseHTTPURL(address)
	if err != nil {
		return nil, fmt.Errorf("the URL of the OpenAPI document %w", err)
	}
	fetch := options.Fetch
	if fetch == nil {
		fetch = func(ctx context.Context, address string) ([]byte, error) { return Download(ctx, address, options) }
	}
	data, err := fetch(ctx, address)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, name string) ([]byte, error) {
		beside := location.ResolveReference(&url.URL{Path: name})
		if !httpclient.SameOrigin(beside, location) {
			return nil, fmt.Errorf("%q is outside the document's origin", name)
		}
		return fetch(ctx, beside.String())
	}
	api, err := newAPI(ctx, spec.Source{Data: data, Open: open}, location, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", withoutSecrets(location), err)
	}
	return api, nil
}
