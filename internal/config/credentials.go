package config

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// minCredential is the shortest value that is taken out of results. A shorter one may be an ordinary word.
const minCredential = 12

var (
	credentialWords   = []string{"key", "keys", "tokens", "secrets", "pass", "pwd", "pat", "jwt", "auth", "authorization", "bearer", "cookie", "creds"}
	credentialEndings = []string{"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "privatekey", "credential", "credentials"}

	// A name that ends in one of these tells about a credential, and holds none.
	aboutWords = []string{
		"file", "path", "dir", "directory", "folder", "store", "sock", "url", "uri", "endpoint", "host", "server", "domain", "issuer", "audience",
		"id", "name", "user", "username", "email", "type", "mode", "method", "provider", "scope", "scopes", "region", "env", "command",
	}
	// A key that follows one of these is an identifier.
	openKeyWords = []string{"public", "publishable", "project", "space", "partition", "sort", "primary", "cache", "idempotency"}
)

// isCredentialName reports whether the name of a variable, header, flag or query parameter says that it holds a credential.
func isCredentialName(name string) bool {
	words := splitWords(name)
	if len(words) == 0 || name == "PWD" || slices.Contains(aboutWords, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		if word == "key" && i > 0 && slices.Contains(openKeyWords, words[i-1]) {
			continue
		}
		if slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialEndings, func(end string) bool { return strings.HasSuffix(word, end) }) {
			return true
		}
	}
	return false
}

// splitWords splits at whatever is no letter, and where a capital follows a small letter.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// CredentialsIn returns the credentials in a setting: its value if its name is like a
// credential's, and those inside it if it is a URL, a connection string or a JSON object.
func CredentialsIn(name, value string) (found []string) {
	value = strings.TrimSpace(value)
	if isCredentialName(name) && !isLocation(value) {
		found = credentialForms(value)
	}
	for _, field := range innerFields(value) {
		if isCredentialName(field[0]) && !isLocation(field[1]) {
			found = append(found, credentialForms(field[1])...)
		}
	}
	return found
}

func innerFields(value string) (fields [][2]string) {
	if strings.HasPrefix(value, "{") {
		var members map[string]any
		rawjson.Unmarshal([]byte(value), &members) // What is no JSON has none.
		for name, member := range members {
			if text, ok := member.(string); ok {
				fields = append(fields, [2]string{name, text})
			}
		}
		return fields
	}
	userinfo, _, _ := safetext.URLSecrets(value)
	user, password, hasPassword := strings.Cut(userinfo, ":")
	if !hasPassword && !strings.ContainsAny(user, "/.@") && strings.HasPrefix(value, "http") {
		password = user // as in https://TOKEN@host
	}
	fields = append(fields, [2]string{"password", password})
	for _, pair := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("?&; ", r) }) {
		if name, text, ok := strings.Cut(pair, "="); ok && !strings.Contains(name, "/") {
			fields = append(fields, [2]string{name, text})
		}
	}
	for _, field := range fields {
		if decoded, err := url.PathUnescape(field[1]); err == nil && decoded != field[1] {
			fields = append(fields, [2]string{field[0], decoded})
		}
	}
	return fields
}

// isLocation reports whether a value is a URL or names a file. A key may start with a slash too, so the file must exist.
func isLocation(value string) bool {
	if scheme, _, ok := strings.Cut(value, "://"); ok && variableName.MatchString(scheme) || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") {
		return true
	}
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// credentialForms returns a credential without its HTTP scheme, and the password in a Basic one.
func credentialForms(value string) []string {
	forms := []string{value}
	if scheme, rest, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token", "bot", "apikey", "api-key", "key"}, strings.ToLower(scheme)) {
		forms[0] = strings.TrimSpace(rest)
		if pair, err := base64.StdEncoding.DecodeString(forms[0]); err == nil && strings.EqualFold(scheme, "basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			forms = append(forms, password)
		}
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minCredential })
}

func (e *entry) noteCredentials(name, value string) {
	e.server.Credentials = append(e.server.Credentials, CredentialsIn(name, value)...)
}

// noteArgs finds credentials in --flag VALUE, --flag=VALUE, NAME=VALUE and "Header: VALUE".
func (e *entry) noteArgs(args []string) {
	for i, arg := range args {
		flag := ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "--") {
			flag = args[i-1]
		}
		e.noteCredentials(flag, arg)
		if end := strings.IndexAny(arg, "=:"); end > 0 && IsHeaderName(arg[:end]) && (flag != "" || arg[end] == '=') {
			e.noteCredentials(arg[:end], arg[end+1:])
		}
	}
}

// noteNamed takes an element of "secrets" if it names a variable or a header of the server.
func (e *entry) noteNamed(m member) (named bool) {
	name := e.text(m)
	value, named := e.envFile[name]
	if values := e.server.Header.Values(name); values != nil {
		value, named = values[0], true
	}
	if named {
		e.noteListed(m, value)
	}
	return named
}

// noteValue takes an element of "secrets" that names nothing of a server's.
func (e *entry) noteValue(m member) {
	text := e.text(m)
	if value, isSet := os.LookupEnv(text); isSet {
		e.noteListed(m, value)
		return
	}
	value, err := e.substitute(text)
	if err != nil {
		e.warn(m, "this secret is not hidden: %v", err)
		return
	}
	if value == text && strings.Contains(text, "_") && text == strings.ToUpper(text) {
		e.warn(m, "this secret looks like a name, but no variable or header has it; check its spelling")
	}
	e.noteListed(m, value)
}

func (e *entry) noteListed(m member, value string) {
	forms := credentialForms(strings.TrimSpace(value))
	if len(forms) == 0 {
		e.warn(m, "this secret is shorter than %d characters, so results may still show it; use a longer one", minCredential)
	}
	e.server.Credentials = append(e.server.Credentials, forms...)
	e.hide(value)
}

// finishCredentials applies the server's "secrets", and the names among the config's.
func (e *entry) finishCredentials() {
	for _, m := range e.secrets {
		if !e.noteNamed(m) {
			e.noteValue(m)
		}
	}
	for i, m := range e.sharedSecrets {
		e.secretNamed[i] = e.noteNamed(m) || e.secretNamed[i]
	}
}

// finishSharedSecrets gives every server the values among the config's "secrets".
func (l *loader) finishSharedSecrets() {
	shared := &entry{loader: l}
	for i, m := range l.sharedSecrets {
		if !l.secretNamed[i] {
			shared.noteValue(m)
		}
	}
	for i := range l.Servers {
		s := &l.Servers[i]
		s.Credentials = slices.Compact(slices.Sorted(slices.Values(append(s.Credentials, shared.server.Credentials...))))
		s.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Secrets, s.Credentials, shared.server.Secrets))))
	}
}

// texts returns the elements of m that are text, and refuses the others.
func (l *loader) texts(m member) []member {
	return slices.DeleteFunc(l.list(m), func(element member) bool { return l.text(element) == "" })
}
