package cli

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/redact"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// secrets hides what must not be shown. It is safe for concurrent use.
type secrets struct {
	urls   *strings.Replacer // for whole parts of URLs, however short
	values redact.Secrets
}

func (s *secrets) Replace(text string) string { return s.values.Text(s.urls.Replace(text)) }

func (s *secrets) add(values ...string) { s.values.Add(values...) }

// secretsIn hides the userinfo and the query of each URL
// among args, also where a server quotes one of their values back.
func secretsIn(args []string) *secrets {
	s := &secrets{values: redact.Secrets{Mask: "***"}}
	var parts [][2]string
	for _, arg := range args {
		if !isURL(arg) {
			continue
		}
		userinfo, query, inQuery := safetext.URLSecrets(arg)
		if userinfo != "" {
			parts = append(parts, [2]string{"//" + userinfo + "@", "//***@"})
		}
		if query != "" {
			parts = append(parts, [2]string{"?" + query, "?***"})
		}
		s.add(append(strings.SplitN(userinfo, ":", 2), inQuery...)...)
	}
	slices.SortFunc(parts, func(a, b [2]string) int { return len(b[0]) - len(a[0]) }) // One may start another.
	var pairs []string
	for _, part := range parts {
		pairs = append(pairs, part[:]...)
	}
	s.urls = strings.NewReplacer(pairs...)
	return s
}

// addServer hides a configured server's secrets, and each of their lines, since standard error is shown by lines.
func (s *secrets) addServer(entry config.Server) {
	values := slices.Clone(entry.Secrets)
	for _, secret := range entry.Secrets {
		for line := range strings.Lines(secret) {
			values = append(values, strings.TrimSpace(line))
		}
	}
	if values != nil {
		s.add(values...)
	}
}

// addHeader hides each value, and also what follows a scheme such as Bearer.
func (s *secrets) addHeader(header http.Header) {
	for _, values := range header {
		for _, value := range values {
			_, credentials, _ := strings.Cut(value, " ")
			s.add(value, strings.TrimSpace(credentials))
		}
	}
}
