package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/setting"
)

const (
	downloadTimeout = 2 * time.Minute
	maxRedirects    = 10
)

// Download gets a document as [Load] does when [Options.Fetch] is not set. It follows redirects only
// within the URL's origin, and sends credentials only if that is the origin of [Options.BaseURL].
func Download(ctx context.Context, address string, options Options) ([]byte, error) {
	location, err := parseHTTPURL(address)
	if err != nil {
		return nil, fmt.Errorf("the URL of the OpenAPI document %w", err)
	}
	data, err := download(ctx, location, options)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The rest is the URL, with its query.
	}
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", withoutSecrets(location), httpclient.Explain(err))
	}
	return data, nil
}

func download(ctx context.Context, location *url.URL, options Options) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	base, err := parseHTTPURL(options.BaseURL)
	isAPIOrigin := err == nil && httpclient.SameOrigin(base, location)
	if !isAPIOrigin {
		options = Options{} // A Client can carry credentials too.
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	options.credentials().AuthorizeDownload(req)
	req.Header.Set("Accept", "application/json, application/yaml;q=0.9, */*;q=0.8")
	req.Close = options.Client == nil // Nothing would use the connection again.
	client := *options.httpClient()
	client.CheckRedirect = stayWithinOrigin
	res, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, statusError(res.StatusCode, isAPIOrigin)
	}
	return readDocument(res.Body, res.ContentLength)
}

func stayWithinOrigin(req *http.Request, via []*http.Request) error {
	if !httpclient.SameOrigin(req.URL, via[0].URL) {
		return fmt.Errorf("it redirects to another origin; if you trust %s, give that as the document's URL", withoutSecrets(req.URL))
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	return nil
}

func statusError(status int, sentCredentials bool) error {
	err := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	if !sentCredentials && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return fmt.Errorf("%w; credentials are sent for a document only if the base URL%s is set, and has the same origin", err, setting.Hint(baseURLField))
	}
	return err
}
