package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// The shortest values that are taken out of results. One that is only guessed to be a secret
// may be an ordinary word if it is short. Of one that "secrets" lists, the user has said that it is not.
const (
	minCredential = 12
	minListed     = mask.MinSecret
)

// Credentials are secret values by the setting that holds them, such as "API_KEY" or "password in DATABASE_URL".
type Credentials map[string][]string

// Names returns the settings, sorted.
func (c Credentials) Names() []string { return slices.Sorted(maps.Keys(c)) }

// Values returns each value once, sorted.
func (c Credentials) Values() []string {
	values := slices.Concat(slices.Collect(maps.Values(c))...)
	slices.Sort(values)
	return slices.Compact(values)
}

func (c *Credentials) add(name string, values []string) {
	if len(values) == 0 {
		return
	}
	if *c == nil {
		*c = Credentials{}
	}
	(*c)[name] = append((*c)[name], values...)
}

// CredentialsIn returns the credentials in a setting: its value, or parts of it if it is a URL, a connection string or JSON.
func CredentialsIn(name, value string) []string {
	e := &entry{loader: &loader{Config: &Config{}}}
	e.noteCredentials(name, value)
	e.judgeSettings()
	return e.server.Credentials.Values()
}

// noteCredentials keeps a setting for [entry.judgeSettings], which needs the whole entry.
func (e *entry) noteCredentials(name, value string) {
	e.settings = append(e.settings, setting{name, strings.TrimSpace(value)})
}

// judgeSettings sorts the values of the server's settings, and of the fields inside them, into credentials and ordinary ones.
func (e *entry) judgeSettings() {
	dirs := []string{e.server.Dir, filepath.Dir(e.Path)}
	exempt := e.exemptValues()
	var secret []string // of any length
	for _, s := range e.settings {
		for _, part := range append(s.fields(), s) {
			isExempt := slices.Contains(exempt, part.value)
			if !isExempt && part.isCredential(dirs) {
				e.server.Credentials.add(s.label(part, dirs), credentialForms(part.value, minCredential))
				secret = append(secret, part.value)
				continue
			}
			if part.value != "" && (isExempt || isPlain(part.value) || namesFile(part.value, dirs)) {
				e.server.Ordinary = append(e.server.Ordinary, part.value)
			}
			if isExempt || part.wasCredential() {
				e.FormerCredentials = append(e.FormerCredentials, credentialForms(part.value, minCredential)...)
			}
		}
	}
	e.server.Ordinary = slices.DeleteFunc(e.server.Ordinary, func(value string) bool { return slices.Contains(secret, value) })
}

// label names a part of s, which is s itself or a field in it.
func (s setting) label(part setting, dirs []string) string {
	switch {
	case part == s, s.isCredential(dirs): // In a credential, what looks like a field's name is secret too.
		return s.name
	case strings.HasPrefix(s.value, part.name) && (s.name == "args" || strings.HasPrefix(s.name, "-")): // such as --token=X
		return part.name
	}
	return part.name + " in " + s.name
}

// exemptValues returns the values of the settings and fields that "notSecrets" names.
func (e *entry) exemptValues() (values []string) {
	for _, m := range e.notSecrets {
		before := len(values)
		for _, s := range e.settings {
			for _, part := range append(s.fields(), s) {
				if strings.EqualFold(part.name, e.text(m)) {
					values = append(values, part.value)
				}
			}
		}
		if len(values) == before {
			e.warn(m, `"notSecrets" names no variable, header, flag or parameter of this server; check its spelling`)
		}
	}
	return values
}

// noteArgs finds credentials in --flag VALUE, --flag=VALUE, NAME=VALUE and "Header: VALUE".
func (e *entry) noteArgs(args []string) {
	for i, arg := range args {
		flag := ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "--") {
			flag = args[i-1]
		}
		end := strings.IndexAny(arg, "=:")
		isPair := end > 0 && safetext.IsHeaderName(arg[:end]) && !isURL(arg) && (flag != "" || arg[end] == '=')
		e.noteCredentials(cmp.Or(flag, "args"), arg)
		if isPair {
			e.noteCredentials(arg[:end], arg[end+1:])
		}
	}
}

// noteNamed takes an element of "secrets" if it names a variable or a header of the server.
func (e *entry) noteNamed(m member) (named bool) {
	name := e.text(m)
	value, named := e.envFile[name]
	if values := e.server.Header.Values(name); values != nil {
		value = values[0]
		named = true
	}
	if named {
		e.noteListed(m, name, value)
	}
	return named
}

// noteValue takes an element of "secrets" that names nothing of a server's.
func (e *entry) noteValue(m member) {
	text := e.text(m)
	if value, isSet := os.LookupEnv(text); isSet {
		e.noteListed(m, text, value)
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
	e.noteListed(m, `a value in "secrets"`, value)
}

func (e *entry) noteListed(m member, name, value string) {
	forms := credentialForms(strings.TrimSpace(value), minListed)
	if len(forms) == 0 {
		e.warn(m, "this secret is shorter than %d characters, so results may still show it; use a longer one", minListed)
	}
	e.server.Credentials.add(name, forms)
	e.server.Ordinary = slices.DeleteFunc(e.server.Ordinary, func(ordinary string) bool { return ordinary == strings.TrimSpace(value) })
	e.hide(value)
}

// finishCredentials judges the server's settings, and applies its "secrets" and the names among the config's.
func (e *entry) finishCredentials() {
	e.judgeSettings()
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
		for name, values := range shared.server.Credentials {
			s.Credentials.add(name, values)
		}
		credentials := s.Credentials.Values()
		s.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Secrets, credentials, shared.server.Secrets))))
		s.Ordinary = slices.DeleteFunc(s.Ordinary, func(value string) bool { return slices.Contains(shared.server.Secrets, value) })
	}
}

// texts returns the elements of m that are text, and refuses the others.
func (l *loader) texts(m member) []member {
	return slices.DeleteFunc(l.list(m), func(element member) bool { return l.text(element) == "" })
}
