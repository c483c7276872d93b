package request

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// reservedHeaders frame, route or authorize a request, or are set from other parts of the document.
var reservedHeaders = []string{
	"accept", "accept-encoding", "authorization", "connection", "content-length", "content-type", "cookie", "expect",
	"forwarded", "host", "http2-settings", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer",
	"transfer-encoding", "upgrade", "x-forwarded-host", "x-http-method", "x-http-method-override", "x-method-override",
	"x-original-url", "x-rewrite-url",
}

// Ignores reports whether a parameter is a header that no argument may set, such as Host. [New] never sends its value.
func Ignores(p spec.Parameter) bool {
	name := strings.ReplaceAll(strings.ToLower(p.Name), "_", "-")
	return p.In == spec.InHeader && (!isToken(name) || slices.Contains(reservedHeaders, name))
}

func (c *call) addHeaders(header http.Header) error {
	for i := range c.op.Parameters {
		p := &c.op.Parameters[i]
		value := c.arguments[p.Argument]
		if p.In != spec.InHeader || value == nil || Ignores(*p) {
			continue
		}
		line, err := expand(p, value, verbatim)
		if err != nil {
			return argumentError(p.Argument, err)
		}
		if hasControl(strings.ReplaceAll(line, "\t", "")) {
			return argumentError(p.Argument, errors.New("it is a header, so it cannot contain line breaks or other control characters"))
		}
		if line != "" || rawjson.Kind(value) == '"' {
			header.Set(p.Name, line)
		}
	}
	return nil
}

func (c *call) addCookies(header http.Header) error {
	var names owners
	var cookies []string
	for i := range c.op.Parameters {
		p := &c.op.Parameters[i]
		value := c.arguments[p.Argument]
		if p.In != spec.InCookie || value == nil {
			continue
		}
		if names == nil {
			names = c.owners(spec.InCookie)
		}
		cookie, err := cookieParameter(p, value, names)
		if err != nil {
			return argumentError(p.Argument, err)
		}
		if cookie != "" {
			cookies = append(cookies, cookie)
		}
	}
	if len(cookies) > 0 {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
	return nil
}

// cookieParameter writes a parameter's cookies. The cookie style and plain text encode nothing, so they refuse what could end a value.
func cookieParameter(p *spec.Parameter, value []byte, names owners) (string, error) {
	escapeValue := escaper(p.AllowReserved, reservedInCookie)
	isSafe := true
	if p.Style == "cookie" || essence(p.MediaType) == "text/plain" {
		escapeValue = func(s string) string {
			isSafe = isSafe && !strings.ContainsFunc(s, endsCookie)
			return s
		}
	}
	fields, err := fieldsOf(p.Name, value, p.Encoding, escapeValue)
	if err != nil {
		return "", err
	}
	if !isSafe {
		return "", errors.New("it is a cookie, so percent-encode its spaces, commas, semicolons, quotes, backslashes and all but ASCII")
	}
	for _, f := range fields {
		// Some servers decode a cookie's name, so an encoded one could be another's.
		if !isToken(f.name) || f.isMember && strings.ContainsAny(f.name, "%+") {
			return "", fmt.Errorf("%q cannot be the name of a cookie; use letters, digits, - and _", f.name)
		}
	}
	return joinFields(fields, "; ", verbatim), names.claimFields(p, fields)
}

func endsCookie(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`",;\`, r)
}
