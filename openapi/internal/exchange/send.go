package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/reach"
)

const (
	maxRedirects = 10
	maxRetries   = 3
	maxWait      = 30 * time.Second // for all retries of a call
)

// A response is the last one of a call.
type response struct {
	*http.Response
	note string // why it is the last, if it asks for more
}

// send sends req, and follows the redirects and Retry-After headers that are safe to follow.
func (x *call) send(req *http.Request) (response, error) {
	var redirects, retries int
	var waited time.Duration
	resp, err := x.sendOnce(req)
	for err == nil {
		var next *http.Request
		if wait, ok := retryAfter(resp); ok {
			if !isSafe(req.Method) || retries == maxRetries || wait > maxWait-waited || !hasTime(req.Context(), wait) {
				return response{resp, fmt.Sprintf("The API asks you to wait %v before you try again.", wait.Round(time.Second))}, nil
			}
			discard(resp)
			if err := sleep(req.Context(), wait); err != nil {
				return response{}, err
			}
			retries++
			waited += wait
			if next, err = again(req); err != nil {
				return response{}, err
			}
		} else if isRedirect(resp) {
			if next, err = x.redirect(req, resp, redirects); err != nil {
				return response{resp, "The redirect was not followed: " + err.Error() + "."}, nil
			}
			discard(resp)
			redirects++
		} else {
			return response{Response: resp}, nil
		}

		previous := resp
		req = next
		if resp, err = x.sendOnce(req); errors.Is(err, reach.ErrRefused) {
			return response{previous, "The redirect was not followed: outside the API's own origin, only public addresses are reached, over https."}, nil
		}
	}
	return response{}, err
}

func (x *call) sendOnce(req *http.Request) (*http.Response, error) {
	x.target = req.URL
	x.isAway = x.isAway || !httpclient.SameOrigin(req.URL, x.Origin)
	client := &x.away
	if !x.isAway {
		client = &x.home
		x.Credentials.authorize(x.doc, x.op, req)
	}
	delete(req.Header, "Accept-Encoding") // With it, net/http would not decompress.
	if !isSafe(req.Method) {
		preventReplay(req.Header)
	}
	resp, err := client.Do(req)
	if err == nil && resp.Request != nil {
		if sent := resp.Request.Header.Get("Authorization"); sent != req.Header.Get("Authorization") {
			x.login = sent[strings.LastIndexByte(sent, ' ')+1:]
		}
	}
	return resp, err
}

func isSafe(method string) bool {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY":
		return true
	}
	return false
}

func isRedirect(resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return resp.Header.Get("Location") != ""
	}
	return false
}

// redirect returns the request that follows a redirect, or the reason why there is none.
func (x *call) redirect(req *http.Request, resp *http.Response, earlier int) (*http.Request, error) {
	seeOther := resp.StatusCode == http.StatusSeeOther
	if !isSafe(req.Method) {
		if !seeOther { // Browsers go on with a GET, whose success would pass for that of the change.
			return nil, fmt.Errorf("a %s is never sent twice. Check whether it had an effect before you call again", req.Method)
		}
		x.hasRun = true
	}
	if earlier == maxRedirects {
		return nil, fmt.Errorf("there were %d before it", maxRedirects)
	}
	target, err := req.URL.Parse(resp.Header.Get("Location"))
	if err != nil {
		return nil, errors.New("its address is malformed")
	}
	target.User = nil
	next, err := again(req)
	if err != nil {
		return nil, err
	}
	next.URL, next.Host = target, ""
	if seeOther && req.Method != http.MethodHead {
		next.Method, next.Body, next.GetBody, next.ContentLength = http.MethodGet, nil, nil, 0
		next.Header.Del("Content-Type")
	}
	if !x.isAway && httpclient.SameOrigin(target, x.Origin) {
		target.User = req.URL.User
		return next, nil
	}

	if next.ContentLength != 0 {
		return nil, errors.New("it would send the request's body to another origin")
	}
	target.RawQuery = withoutPairs(target.RawQuery, func(_, value string) bool { return x.Credentials.has(value) })
	if address := target.String(); x.hide(address) != address {
		return nil, errors.New("it would take credentials to another origin")
	}
	next.Header = http.Header{}
	for _, name := range [...]string{"Accept", "Range"} {
		if values, ok := req.Header[name]; ok {
			next.Header[name] = values
		}
	}
	return next, nil
}

// again returns a copy of a request that was sent, with its body rewound.
func again(req *http.Request) (next *http.Request, err error) {
	next = req.Clone(req.Context())
	if req.GetBody != nil {
		next.Body, err = req.GetBody()
	}
	return next, err
}

// discard ends a response. It reads a short body first, so that the connection can be used again.
func discard(resp *http.Response) {
	if resp.ContentLength > 0 && resp.ContentLength <= 4<<10 {
		io.Copy(io.Discard, resp.Body)
	}
	resp.Body.Close()
	resp.Body, resp.ContentLength = http.NoBody, 0
}

// retryAfter returns how long a refusal asks us to wait. GitHub's rate limit has the status 403.
func retryAfter(resp *http.Response) (time.Duration, bool) {
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusForbidden:
	default:
		return 0, false
	}
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		const year = 365 * 24 * 60 * 60
		return time.Duration(min(seconds, year) * float64(time.Second)), true
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(resp.Header.Get("Date")) // The server's clock may differ from ours.
	if err != nil {
		now = time.Now()
	}
	return max(date.Sub(now), 0), true
}

func hasTime(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return !ok || time.Until(deadline) > wait
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// withoutPairs removes pairs from a query, and keeps the order and spelling of the others, which may be signed.
func withoutPairs(query string, remove func(name, value string) bool) string {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		value, _ = url.QueryUnescape(value)
		if !remove(name, value) {
			kept = append(kept, pair)
		}
	}
	return strings.Join(kept, "&")
}
