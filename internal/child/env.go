package child

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
)

// A Setting is a variable of this process that a child inherits.
type Setting struct {
	Name, Value string

	// Stripped means that Value lacks the credentials that were in its URLs. The rest is
	// still passed on, so that the child fails to log in rather than go somewhere else.
	Stripped bool
}

// Inherited returns what a child gets beside own, which holds NAME=VALUE pairs.
func Inherited(own []string) []Setting {
	var settings []Setting
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !isInherited(name) || isOverridden(name, own) {
			continue
		}
		clean := value
		if isProxy := isAmong(name, proxyVariables); isProxy || strings.Contains(value, "://") {
			clean = withoutCredentials(value, !isProxy)
		}
		settings = append(settings, Setting{name, clean, clean != value})
	}
	return settings
}

func isInherited(name string) bool {
	return isAmong(name, systemVariables, proxyVariables, certificateVariables, desktopVariables, registryVariables, toolchainVariables, accountVariables)
}

// ChoosesAccount reports whether a variable chooses an account, a region or a cluster.
func ChoosesAccount(name string) bool { return isAmong(name, accountVariables) }

// NamesCertificates reports whether a variable says which certificates to trust.
func NamesCertificates(name string) bool { return isAmong(name, certificateVariables) }

// NeedsUserSession reports whether a variable leads to the user's display, installations or caches.
func NeedsUserSession(name string) bool { return isAmong(name, desktopVariables, toolchainVariables) }

// DescribesWindow reports whether a variable only tells one window or shell from another.
func DescribesWindow(name string) bool { return isAmong(name, windowVariables) }

func isAmong(name string, families ...[]string) bool {
	name = strings.ToUpper(name)
	for _, family := range families {
		for _, pattern := range family {
			if names.Match(pattern, name) {
				return true
			}
		}
	}
	return false
}

// rivals has, for a variable, the others that make the same choice. Programs differ on which of them wins.
var rivals = map[string][]string{
	"AWS_ACCESS_KEY_ID":    {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"},
	"AWS_PROFILE":          {"AWS_DEFAULT_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"},
	"AWS_DEFAULT_REGION":   {"AWS_REGION"},
	"AWS_REGION":           {"AWS_DEFAULT_REGION"},
	"DOCKER_HOST":          {"DOCKER_CONTEXT"},
	"DOCKER_CONTEXT":       {"DOCKER_HOST"},
	"UV_INDEX_URL":         {"UV_DEFAULT_INDEX"},
	"GCLOUD_PROJECT":       {"GOOGLE_CLOUD_PROJECT"},
	"GOOGLE_CLOUD_PROJECT": {"GCLOUD_PROJECT"},
}

// isOverridden reports whether own makes the choice that an inherited variable would.
// Letter case does not count: beside its own HTTPS_PROXY, a child would still obey an https_proxy.
func isOverridden(inherited string, own []string) bool {
	for _, pair := range own {
		name, _, _ := strings.Cut(pair, "=")
		if strings.EqualFold(name, inherited) && (name == inherited || !isAmong(name, systemVariables)) {
			return true
		}
		if slices.Contains(rivals[name], inherited) {
			return true
		}
	}
	return false
}

// withoutCredentials takes the userinfo and the query out of each URL in a list.
// It does not parse them, since people leave characters such as / and @ in a password unescaped.
func withoutCredentials(urls string, hasPaths bool) string {
	parts := strings.Split(urls, "://")
	for i, part := range parts {
		authority := part
		if first, _, _ := strings.Cut(part, "/"); hasPaths && endsInHost(first) {
			authority = first // A path may have an @ too.
		}
		at := strings.LastIndexByte(authority, '@')
		isSSHUser := i > 0 && strings.HasSuffix(parts[i-1], "ssh") && !strings.Contains(part[:at+1], ":")
		if !isSSHUser {
			part = part[at+1:]
		}
		part, query, _ := strings.Cut(part, "?")
		if next := strings.LastIndexAny(query, " ,|"); next >= 0 && i < len(parts)-1 {
			part += query[next:] // the next URL's scheme
		}
		parts[i] = part
	}
	return strings.Join(parts, "://")
}

// endsInHost reports whether text ends in HOST or HOST:PORT, and not in USER:PASSWORD.
func endsInHost(text string) bool {
	_, port, _ := strings.Cut(text[strings.LastIndexAny(text, "@]")+1:], ":")
	return strings.Trim(port, "0123456789") == ""
}

// environment returns all the variables of a child whose own are given.
func environment(own []string) []string {
	env := []string{} // To os/exec, nil would mean everything.
	for _, setting := range Inherited(own) {
		env = append(env, setting.Name+"="+setting.Value)
	}
	return append(env, own...)
}

// lookupEnv returns a variable's last value, which is the one that counts.
func lookupEnv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if key, value, _ := strings.Cut(pair, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
