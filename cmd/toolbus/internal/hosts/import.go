package hosts

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/variables"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An Import is the config with the hosts' servers added. Nothing has been written.
type Import struct {
	Content    []byte
	Report     []string // a line for each entry found, and one for each thing to know about it
	Unreadable []error
}

// configured returns the servers of Toolbus's config as they are written.
func configured(env Env, file *fileedit.File) (servers []entry, err error) {
	for _, section := range []string{"mcpServers", "servers"} {
		own := Host{Name: gatewayName, section: section, format: jsonFormat{}, variables: configVariables}
		entries, err := own.entries(env, file, "")
		if err != nil {
			return nil, err
		}
		servers = append(servers, entries...)
	}
	return servers, nil
}

// PlanImport adds to the config the servers in the hosts' user-level files and, if its folder is given, in a project's.
func PlanImport(env Env, from []*Host, project string, file *fileedit.File) (*Import, error) {
	if len(bytes.TrimSpace(file.Content)) > 0 {
		if _, err := config.Parse(file.Path, file.Content); err != nil {
			return nil, err
		}
	}
	known, err := configured(env, file)
	if err != nil {
		return nil, err
	}
	plan := &Import{Content: file.Content}
	var found []entry
	for _, h := range from {
		for _, scope := range slices.Compact([]string{"", project}) {
			entries, err := h.read(env, scope)
			if err != nil {
				plan.Unreadable = append(plan.Unreadable, err)
			}
			// Two hosts can share a file. The first to read it speaks for it.
			entries = slices.DeleteFunc(entries, func(e entry) bool {
				return slices.ContainsFunc(found, func(other entry) bool { return other.file == e.file && other.host != e.host })
			})
			found = append(found, entries...)
		}
	}
	im := importer{Import: plan, env: env, path: file.Path, found: found, known: known}
	for _, e := range found {
		im.take(e)
	}
	return plan, nil
}

// An importer fills in an Import.
type importer struct {
	*Import
	env   Env
	path  string  // of the config
	found []entry // in the hosts' files
	known []entry // in the config so far
}

// take adds e to the config unless it is there or cannot be, and reports what became of it.
func (im *importer) take(e entry) {
	if e.inherits() {
		im.say(e, "already wrapped")
		return
	}
	if e.self {
		im.say(e, "skipped: it is Toolbus itself")
		return
	}
	if e.unusable != "" {
		im.say(e, "skipped: %s", e.unusable)
		return
	}
	if i := slices.IndexFunc(im.known, im.sameAs(e)); i >= 0 {
		im.say(e, "already in the config%s", underName(e, im.known[i]))
		im.explain(e, im.known[i])
		return
	}
	added, err := im.add(e)
	if err != nil {
		im.say(e, "skipped: %v", err)
		return
	}
	state := ""
	if added.spec.Disabled {
		state = ", disabled"
	}
	im.say(e, "added%s%s", underName(e, added), state)
	if added.needsHost != "" {
		im.say(e, `it is for wrapped entries only ("merge": false), because %s`, added.needsHost)
	}
	for _, name := range im.unsetVariables(e.spec) {
		im.say(e, "the variable %s is not set here; the server gets an empty value wherever that is so", name)
	}
	im.explain(e, added)
}

func (im *importer) say(e entry, format string, args ...any) {
	im.Report = append(im.Report, fmt.Sprintf("%s: %s: ", e.host, e.name)+fmt.Sprintf(format, args...))
}

func (im *importer) sameAs(e entry) func(entry) bool {
	return func(other entry) bool { return other.unusable == "" && e.spec.same(im.env, other.spec) }
}

// underName gives the configured server's name, where that is not the host's name for it.
func underName(e, server entry) string {
	if server.name == e.name {
		return ""
	}
	return " under the name " + server.name
}

// add puts e into the config, if the config's own parser finds nothing wrong with the result.
// What any host restricts decides for all, since they share the config.
func (im *importer) add(e entry) (entry, error) {
	added := entry{name: freeName(e, im.known), spec: e.spec.withEmptyDefaults(im.unsetVariables(e.spec))}
	isSame := im.sameAs(e)
	runs, limited := false, false
	for _, other := range im.found {
		if !isSame(other) {
			continue
		}
		runs = runs || !other.spec.Disabled
		limited = limited || len(other.limits) > 0
		added.needsHost = cmp.Or(added.needsHost, other.needsHost)
		if len(other.filters) > 0 {
			added.needsHost = cmp.Or(added.needsHost, other.host+" hides some of its tools")
		}
	}
	added.spec.Disabled = limited || !runs

	content, err := fileedit.AddServer(im.path, im.Content, added.name, added.configJSON(), false)
	if err != nil {
		return entry{}, err
	}
	parsed, err := config.Parse(im.path, content)
	if err != nil {
		return entry{}, err
	}
	if server, _ := parsed.Server(added.name); server.Problem != nil {
		return entry{}, fmt.Errorf("it would not work in the config: %w", server.Problem)
	}
	im.Content = content
	im.known = append(im.known, added)
	return added, nil
}

// configJSON returns e as an entry of the config.
func (e entry) configJSON() []byte {
	var members jsonObject
	for key, value := range rawjson.Members(rawjson.MustMarshal(e.spec)) {
		members.add(string(key), value)
	}
	if e.needsHost != "" {
		members.add("merge", []byte("false"))
	}
	return members.json()
}

var plainVariable = lazy.Regexp(`\$?\$\{\w+\}`)

// unsetVariables returns the variables in s that have no default, and no value here. The host may well have one.
func (im *importer) unsetVariables(s spec) (names []string) {
	for _, reference := range plainVariable().FindAllString(string(rawjson.MustMarshal(s)), -1) {
		for _, name := range variables.NamesIn(reference) {
			if im.env.Getenv(name) == "" {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withEmptyDefaults lets the named variables be unset in env and headers. Elsewhere
// an empty value could name another program, folder or address, so they stay required.
func (s spec) withEmptyDefaults(names []string) spec {
	lenient := s.mapText(func(text string) string {
		return plainVariable().ReplaceAllStringFunc(text, func(reference string) string {
			if name := reference[2 : len(reference)-1]; slices.Contains(names, name) {
				return "${" + name + ":-}"
			}
			return reference
		})
	})
	s.Env = lenient.Env
	s.Headers = lenient.Headers
	return s
}

// explain reports each setting of e that the configured server does not have.
func (im *importer) explain(e, server entry) {
	merged := !server.spec.Disabled && server.needsHost == ""
	if e.spec.Disabled && merged {
		im.say(e, "it is disabled in %s, but the gateway serves it", e.host)
	}
	for _, limit := range e.limits {
		if server.spec.Disabled {
			im.say(e, `Toolbus lacks %s; to do without it, take out "disabled"`, limit)
		} else {
			im.say(e, "Toolbus serves it without %s", limit)
		}
	}
	for _, filter := range e.filters {
		if merged && !slices.Contains(server.filters, filter) {
			im.say(e, `the gateway serves it without %s; copy that into the config's entry, or add "merge": false`, filter)
		} else {
			im.say(e, "%s keeps %s", e.host, filter)
		}
	}
	if len(e.kept) > 0 {
		im.say(e, "left with %s, where a wrapped entry keeps them: %s", e.host, strings.Join(e.kept, ", "))
	}
	if len(e.dropped) > 0 {
		im.say(e, "not copied, since Toolbus has no use for them here: %s", strings.Join(e.dropped, ", "))
	}
}

var oddInName = lazy.Regexp(`(?:[^\pL\pN_-]|__+)+`)

// freeName returns a name for e that is easy to type, and that no known server has.
func freeName(e entry, known []entry) string {
	base := strings.Trim(oddInName().ReplaceAllString(e.name, "-"), "-_")
	if base == "" {
		base = "server"
	}
	name := base
	for n := 1; slices.ContainsFunc(known, func(k entry) bool { return strings.EqualFold(k.name, name) }); n++ {
		if name = base + "-" + e.host; n > 1 {
			name += fmt.Sprint("-", n)
		}
	}
	return name
}
