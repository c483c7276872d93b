package config

import (
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A setting is a variable, a header, a flag or a URL, or a field inside one.
type setting struct{ name, value string }

var (
	// issuedKey matches the forms in which well-known services issue credentials.
	issuedKey = lazy.Regexp(`^(?:(?i:bearer) |gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|xapp-|AIza|hf_|npm_|pypi-|ntn_|lin_api_|nsec1)\S+$` +
		`|^eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+$|^-----BEGIN [A-Z ]*PRIVATE KEY`)

	// placeholder matches what stands where a credential is to go: $NAME, ${NAME}, %NAME%, <some words> and your-key.
	placeholder = lazy.Regexp(`^(?:\$[A-Z_]+|\$\{[^{}]+\}|%[A-Z_]+%|<[\w .:/-]+>|(?i:your[-_ ][a-z_ -]+))$`)

	// explicitPath matches a start that only paths have. A key may start with one slash too.
	explicitPath = lazy.Regexp(`^(?:(?:~|\.\.?|[A-Za-z]:)[/\\]|\\\\)`)

	// plainWord matches a word or a few in camel case, with a short number at most.
	plainWord = lazy.Regexp(`^(?:(?:[A-Z]+|[A-Za-z][a-z]*(?:[A-Z][a-z]{2,})*)\d{0,2}|\d{1,5})$`)

	// goDSN matches user:password@tcp(host), as MySQL's Go driver has it.
	goDSN = lazy.Regexp(`^[^:/@]+:(.+)@(?:tcp|unix)\(`)

	keyFileExtensions = []string{".json", ".pem", ".key", ".p8", ".p12", ".pfx", ".jks", ".crt", ".pub", ".ppk", ".keytab", ".txt", ".yaml", ".yml", ".toml", ".ini", ".env"}
)

// maxWordLength is the length of "authentication". A longer run of letters is more likely a key.
const maxWordLength = 14

// isCredential judges a setting by its name and its value. A relative path may count from any of dirs.
func (s setting) isCredential(dirs []string) bool {
	class := classifyName(s.name)
	bare := withoutScheme(s.value)
	switch {
	case s.value == "", class == publicName, placeholder().MatchString(bare), isURL(s.value), explicitPath().MatchString(s.value):
		return false
	case class == otherName:
		return issuedKey().MatchString(s.value) && !isPlain(bare)
	case namesFile(s.value, dirs):
		return false
	case class == passwordName, bare != s.value:
		return true
	case s.looksLikePath():
		return false
	case class == doubtfulName: // USER:PASSWORD and USER/PASSWORD can be plain words too.
		return !isPlain(s.value) || strings.ContainsAny(s.value, ":/") && endsInOneOf(splitWords(s.name), []string{"auth"})
	}
	return true
}

func isURL(value string) bool {
	scheme, _, ok := strings.Cut(value, "://")
	return ok && safetext.IsHeaderName(scheme)
}

func namesFile(value string, dirs []string) bool {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if filepath.IsAbs(value) {
		return exists(value)
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, value)) })
}

// looksLikePath is for a file that is not there: in a container, or before the first login.
func (s setting) looksLikePath() bool {
	if slices.Contains(keyFileExtensions, strings.ToLower(path.Ext(s.value))) || strings.HasPrefix(path.Base(s.value), "id_ed25519") {
		return true
	}
	// Under a name other than a key's, words with a slash between them may be USER/PASSWORD.
	isRelative := strings.Contains(s.value, "/") && endsInOneOf(splitWords(s.name), []string{"key"})
	return (isRelative || strings.HasPrefix(s.value, "/")) && isPlain(s.value)
}

// isPlain reports whether a value is made of words and short numbers, as names and paths are and keys are not.
func isPlain(value string) bool {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(` -_.,:/\@`, r) }) {
		isLong := func(part string) bool { return len(part) > maxWordLength }
		if !plainWord().MatchString(word) || slices.ContainsFunc(splitWords(word), isLong) {
			return false
		}
	}
	return true
}

// withoutScheme returns X for "Bearer X" and its kin.
func withoutScheme(value string) string {
	scheme, rest, ok := strings.Cut(value, " ")
	if ok && slices.Contains([]string{"bearer", "basic", "token", "bot", "apikey", "api-key", "key"}, strings.ToLower(scheme)) {
		return strings.TrimSpace(rest)
	}
	return value
}

// credentialForms returns a credential without its HTTP scheme, and the password in a Basic one, if they are long enough to hide.
func credentialForms(value string, minLength int) []string {
	forms := []string{withoutScheme(value)}
	if pair, err := base64.StdEncoding.DecodeString(forms[0]); err == nil && strings.HasPrefix(strings.ToLower(value), "basic ") {
		_, password, _ := strings.Cut(string(pair), ":")
		forms = append(forms, password)
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minLength })
}

// fields returns the settings inside a URL, a connection string, a header, a list of keys or JSON.
func (s setting) fields() (fields []setting) {
	unquoted := strings.Trim(s.value, "'") // as it was copied from a command line
	if strings.HasPrefix(unquoted, "{") || strings.HasPrefix(unquoted, "[") {
		var decoded any
		rawjson.Unmarshal([]byte(unquoted), &decoded) // What is no JSON has none.
		return jsonFields(s.name, decoded)
	}
	fields = append(fields, setting{"password", passwordIn(s.value)})
	for _, pair := range strings.FieldsFunc(s.value, func(r rune) bool { return strings.ContainsRune("?&; ", r) }) {
		if name, value, ok := strings.Cut(pair, "="); ok && !strings.Contains(name, "/") {
			fields = append(fields, setting{name, value})
		}
	}
	words := splitWords(s.name)
	if name, value, ok := strings.Cut(s.value, ":"); ok && safetext.IsHeaderName(name) && endsInOneOf(words, []string{"header", "headers"}) {
		fields = append(fields, setting{name, strings.TrimSpace(value)})
	}
	if strings.Contains(s.value, ",") && endsInOneOf(words, []string{"keys", "tokens"}) {
		for key := range strings.SplitSeq(s.value, ",") {
			fields = append(fields, setting{s.name, strings.TrimSpace(key)})
		}
	}
	if token := webhookToken(s); token != "" {
		fields = append(fields, setting{"token", token})
	}
	for _, field := range fields {
		if decoded, err := url.PathUnescape(field.value); err == nil && decoded != field.value {
			fields = append(fields, setting{field.name, decoded})
		}
	}
	return fields
}

func jsonFields(name string, value any) (fields []setting) {
	switch value := value.(type) {
	case string:
		field := setting{name, strings.TrimSpace(value)}
		return append(field.fields(), field)
	case []any:
		for _, element := range value {
			fields = append(fields, jsonFields(name, element)...)
		}
	case map[string]any:
		for _, member := range slices.Sorted(maps.Keys(value)) {
			fields = append(fields, jsonFields(member, value[member])...)
		}
	}
	return fields
}

func passwordIn(address string) string {
	if match := goDSN().FindStringSubmatch(address); match != nil {
		return match[1]
	}
	userinfo, _, _ := safetext.URLSecrets(address)
	user, password, hasPassword := strings.Cut(userinfo, ":")
	if !hasPassword && !strings.ContainsAny(user, "/.@") && strings.HasPrefix(address, "http") {
		return user // as in https://TOKEN@host
	}
	return password
}

// webhookToken returns the end of a webhook's URL, which is all that it takes to post there.
func webhookToken(s setting) string {
	u, err := url.Parse(s.value)
	if err != nil || u.Host == "" {
		return ""
	}
	isHook := func(word string) bool { return word == "webhook" || word == "webhooks" || word == "hooks" }
	before, token := path.Split(strings.TrimSuffix(u.Path, "/"))
	if !slices.ContainsFunc(splitWords(s.name+" "+u.Host+before), isHook) || isPlain(token) {
		return ""
	}
	return token
}
