package exchange

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	maxRefusalRead  = 256 << 10 // A page's text may come after much style and script.
	maxRefusalBytes = 4 << 10
)

// refusal is the result of a status that is no success.
func (x *call) refusal(resp response, m media) *mcp.ToolResult {
	x.timer.Reset(streamTime)
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalRead)) // The status stands, even if the body breaks off.
	lines := []string{x.describe(resp, "Location", "Allow", "WWW-Authenticate"), x.gist(m, body), resp.note, x.advice(resp)}
	result := failed(strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"))
	result.IsError = !x.hasRun // An error would invite the model to make the change again.
	return result
}

// gist returns the useful part of an error's body.
func (x *call) gist(m media, body []byte) string {
	if len(body) == 0 {
		return ""
	}
	if m = m.orSniffed(body); !m.isText() {
		return ""
	}
	body = x.hideBytes(m.decode(body)) // before a cut can leave half of a secret
	var text string
	switch {
	case m.isJSON():
		text = string(shortMembersFirst(compact(body)))
	case m.name == "text/html" || m.name == "application/xhtml+xml":
		text = x.hide(textOfPage(string(body)))
	default:
		text = strings.TrimSpace(string(body))
	}
	return safetext.Clip(text, maxRefusalBytes)
}

// shortMembersFirst reorders an object that will be cut, so that a stack trace does not crowd out the message.
func shortMembersFirst(value []byte) []byte {
	if len(value) <= maxRefusalBytes || rawjson.Kind(value) != '{' || rawjson.Check(value) != nil {
		return value
	}
	var members []string
	for name, member := range rawjson.Members(value) {
		members = append(members, string(rawjson.Quote(string(name)))+":"+string(member))
	}
	slices.SortStableFunc(members, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return []byte("{" + strings.Join(members, ",") + "}")
}

var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)<script\b.*?(</script\s*>|$)|<style\b.*?(</style\s*>|$)|<!--.*?(-->|$)|<[a-z/!?][^>]*(>|$)`)
})

func textOfPage(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup().ReplaceAllString(page, " "))), " ")
}

// advice says what to do about a status, where the API's own words will not.
func (x *call) advice(resp response) string {
	switch status := resp.StatusCode; {
	case x.hasRun:
		return fmt.Sprintf("The %s itself was accepted. Only its outcome could not be fetched, so do not send it again.", x.op.Method)
	case status == http.StatusUnauthorized && x.isAway:
		return fmt.Sprintf("This answer is from another origin, and credentials go only to %s.", originOf(x.Origin))
	case status == http.StatusUnauthorized:
		return "The credentials are missing, wrong or expired. No argument can supply them: " +
			"the user must set them in this API's configuration, or log in again." + x.wanted()
	case !isSafe(x.op.Method) && (status == http.StatusBadGateway || status == http.StatusGatewayTimeout):
		return "The call may have run. Check before you send it again."
	}
	return ""
}

// wanted says which credentials the operation takes, if the document does.
func (x *call) wanted() string {
	var ways []string
	for _, way := range waysOf(x.doc, x.op) {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(way)) {
			parts = append(parts, fmt.Sprintf("%s (%s)", kindOf(x.doc.Schemes[name]), name))
		}
		if parts != nil {
			ways = append(ways, strings.Join(parts, " with "))
		}
	}
	if ways == nil {
		return ""
	}
	return " The operation takes " + safetext.Clip(strings.Join(ways, ", or "), maxLineBytes) + "."
}

func kindOf(s spec.SecurityScheme) string {
	switch {
	case s.Type == "apiKey":
		return fmt.Sprintf("a key in the %s %q", s.In, s.Name)
	case s.Type == "mutualTLS":
		return "a client certificate"
	case s.Type == "oauth2" || s.Type == "openIdConnect":
		return "an OAuth login or token"
	case s.Scheme == "basic":
		return "a username and password"
	}
	return "a token"
}
