package hub

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/apidoc"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/openapi"
)

// fetchPatience is how long a document's URL is waited for when there is a copy to use instead.
const fetchPatience = 10 * time.Second

// loadOrUseCopy loads the document at the URL of s, and keeps a copy unless it is a dry run. If the document or one of its files
// is not to be had, it loads the whole of the earlier copy, so that files of two versions never meet.
func loadOrUseCopy(ctx context.Context, s config.Server, options openapi.Options, isDryRun bool) (*openapi.API, error) {
	address := s.OpenAPI.Document
	path := copyPath(address)
	download := &download{options: downloadOptions(address, options)}
	fetching := ctx
	if _, err := os.Stat(path); err == nil {
		var cancel context.CancelFunc
		fetching, cancel = context.WithTimeout(ctx, fetchPatience)
		defer cancel()
	}
	options.Fetch = download.fetch
	api, err := openapi.Load(fetching, address, options)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil || download.failures != nil {
		earlier, unreadable := apidoc.Read(path)
		if unreadable == nil {
			if reason := cmp.Or(err, download.lackOf(ctx, earlier)); reason != nil {
				options.Fetch = earlier.Fetch
				if api, err := openapi.Load(ctx, address, options); err == nil {
					options.Logger.Warn("using the cached OpenAPI document", "server", s.Name, "error", reason)
					return api, nil
				}
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if path != "" && !isDryRun {
		if err := download.fetched.Save(path); err != nil {
			options.Logger.Warn("the OpenAPI document was not cached", "server", s.Name, "error", err)
		}
	}
	return api, nil
}

// copyPath returns the file for the copy of the document at a URL, or "" if there is no home.
func copyPath(address string) string {
	dir, err := files.HomePath(catalogFolder)
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "documents", names.Digest(address)[:24]+".zip")
}

// A download fetches one version of a document and its files.
type download struct {
	options openapi.Options
	fetched apidoc.Copy

	mu       sync.Mutex
	failures map[string]error // by URL
}

func (d *download) fetch(ctx context.Context, address string) ([]byte, error) {
	data, err := openapi.Download(ctx, address, d.options)
	if err == nil {
		d.fetched.Add(address, data)
		return data, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failures == nil {
		d.failures = map[string]error{}
	}
	d.failures[address] = err
	return nil, err
}

// lackOf returns why d lacks files that an earlier copy has, or nil. A reference that never worked is no outage.
func (d *download) lackOf(ctx context.Context, earlier *apidoc.Copy) (reasons error) {
	for address, failure := range d.failures {
		if _, err := earlier.Fetch(ctx, address); err == nil {
			reasons = errors.Join(reasons, failure)
		}
	}
	return reasons
}

// downloadOptions is for an entry with no "baseUrl". Its document may be on some other service's host, and so gets the credentials only on demand.
func downloadOptions(address string, options openapi.Options) openapi.Options {
	if options.BaseURL == "" {
		options.BaseURL = address
		options.Client = &http.Client{Transport: anonymousFirst{options.Client.Transport}}
	}
	return options
}

// An anonymousFirst sends a GET without its headers, and again with them if it is refused.
type anonymousFirst struct{ next http.RoundTripper }

func (t anonymousFirst) RoundTrip(req *http.Request) (*http.Response, error) {
	anonymous := req.Clone(req.Context())
	anonymous.Header = http.Header{"Accept": req.Header["Accept"]}
	res, err := t.next.RoundTrip(anonymous)
	if err != nil || len(req.Header) == 1 || res.StatusCode != http.StatusUnauthorized && res.StatusCode != http.StatusForbidden {
		return res, err
	}
	res.Body.Close()
	return t.next.RoundTrip(req)
}
