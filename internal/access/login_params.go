package access

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// Some web frameworks read "state[]" or "redirect.uri" as one of the reserved names.
var loginParamName = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_-]*$`)

// CheckLoginParam returns an error unless a user may set or remove this parameter of an OAuth authorization request.
func CheckLoginParam(name string) error {
	if !loginParamName().MatchString(name) {
		return fmt.Errorf("%.40q is not a parameter's name; use letters, digits, _ and -", name)
	}
	switch strings.ToLower(name) {
	case "state", "code_challenge", "code_challenge_method", "code_verifier", "redirect_uri", "response_type", "response_mode",
		"request", "request_uri": // A request object overrides all the others (RFC 9101).
		return fmt.Errorf("%q keeps the login safe, and cannot be changed; remove it", name)
	case "client_id", "client_secret", "scope":
		return fmt.Errorf("%q has a setting of its own; use that", name)
	}
	return nil
}
