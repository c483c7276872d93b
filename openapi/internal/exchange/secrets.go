package exchange

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// index returns the secrets among the credentials and in the base URL. To hide a value such as an API's version would garble results.
func (c Credentials) index(doc *spec.Document, base *url.URL) *mask.Index {
	var secrets mask.Secrets
	secrets.Add(c.Token, withScheme("Bearer", c.Token), c.basic())
	for name, key := range c.Keys {
		secrets.Add(key, c.valueFor(name, doc.Schemes[name]))
	}
	secretName := regexp.MustCompile(`(?i)auth|key|token|secret|cookie|pass|session|credential|signature|jwt`)
	isSecret := func(name string, in spec.Location) bool {
		return secretName.MatchString(name) || (Credentials{}).Supplies(doc, spec.Parameter{Name: name, In: in})
	}
	password, _ := base.User.Password()
	secrets.Add(Credentials{Username: base.User.Username(), Password: password}.basic())
	for name, values := range base.Query() {
		if isSecret(name, spec.InQuery) {
			secrets.Add(values...)
		}
	}
	for name, values := range c.Header {
		if isSecret(name, spec.InHeader) {
			secrets.Add(values...)
		}
		if strings.EqualFold(name, "Cookie") {
			for pair := range strings.SplitSeq(strings.Join(values, ";"), ";") {
				_, value, _ := strings.Cut(pair, "=")
				secrets.Add(value)
			}
		}
	}
	return secrets.Index()
}

// has reports whether value is the token or one of the keys.
func (c Credentials) has(value string) bool {
	for _, key := range c.Keys {
		if value != "" && value == strings.TrimSpace(key) {
			return true
		}
	}
	return value != "" && value == strings.TrimSpace(c.Token)
}

// hide masks the credentials in what the API or the transport said.
func (x *call) hide(text string) string {
	if len(x.login) >= mask.MinSecret {
		text = strings.ReplaceAll(text, x.login, mask.Mark)
	}
	return x.secrets.Hide(text, mask.Mark)
}

// hideBytes is hide with no copy in the usual case.
func (x *call) hideBytes(data []byte) []byte {
	if x.login == "" && !x.secrets.MayHold(data) {
		return data
	}
	return []byte(x.hide(string(data)))
}
