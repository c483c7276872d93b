// Package presets knows what the tools of popular servers do with data, and which of those servers hold no state.
package presets

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

// A preset describes one kind of server. Its lists are separated by white space.
type preset struct {
	name     string
	programs string // packages, images and commands
	hosts    string
	groups   []group
	routes   routes

	// stateless has those of the programs that remember nothing between calls, and never ask for roots or put a question.
	stateless string
}

// routes say where outbound tools send data. Each key is a list of tools. A tool that runs a script has no route.
type routes map[string]*guard.Route

func (r routes) of(tool string) *guard.Route {
	for tools, route := range r {
		if lists(tools, tool) {
			return route
		}
	}
	return nil
}

// toURL is the route of a tool whose argument "url" is its destination.
func toURL(along ...string) *guard.Route { return &guard.Route{URL: "url", Along: along} }

// opensURL is toURL for a tool that shows the page in place of the one that is open.
func opensURL(along ...string) *guard.Route {
	return &guard.Route{URL: "url", Along: along, Opens: true}
}

// A group is those of a server's tools that do the same with data. Tools and prompts go by their whole names,
// since a pattern such as get_* would also vouch for the ones that nobody has seen. Only URIs have patterns.
type group struct {
	labels guard.Label
	reads  string // tools that change nothing, write no file and reach no address of the caller's choice
	others string // the other tools, and prompts and resources
}

// Labels returns the config's labels for s, followed by its preset's, so that the config's win.
// What the preset does not know gets every label that the preset gives to anything.
// A renamed tool has its labels under its own name, whichever name the config used.
func Labels(s config.Server) []guard.Labeling {
	labels := slices.Clone(s.Labels)
	var cautious guard.Label
	p, _ := find(s)
	for _, g := range p.groups {
		cautious |= g.labels
		for name := range strings.FieldsSeq(g.reads + " " + g.others) {
			labels = append(labels, guard.Labeling{Pattern: name, Labels: g.labels, Route: p.routes.of(name)})
		}
	}
	if cautious != none {
		labels = append(labels, guard.Labeling{Pattern: "*", Labels: cautious})
	}
	return append(renamedLabels(s, labels), labels...)
}

// ReadOnly reports whether the preset for s knows a tool as one that only reads.
func ReadOnly(s config.Server, tool string) bool {
	p, _ := find(s)
	return slices.ContainsFunc(p.groups, func(g group) bool { return lists(g.reads, tool) })
}

// Shared reports whether one process of s may serve all of a user's windows.
// The entry's own "shared" decides. Without it, s is shared if its preset knows that it holds no state.
func Shared(s config.Server) bool {
	if s.Shared || s.Unshared {
		return s.Shared
	}
	p, program := find(s)
	return lists(p.stateless, program)
}

// find goes by the first word of the entry that names a known server, since later ones are that server's own arguments.
// It also returns the program that the word names, which is empty for a URL.
func find(s config.Server) (preset, string) {
	for i, word := range append([]string{s.URL, s.Command}, s.Args...) {
		var host, program string
		if u, err := url.Parse(word); err == nil && strings.HasPrefix(u.Scheme, "http") {
			host = strings.ToLower(u.Hostname())
		} else {
			program = programOf(word, i <= 2)
		}
		for _, p := range table {
			if lists(p.hosts, host) || lists(p.programs, program) {
				return p, program
			}
		}
	}
	return preset{}, ""
}

// lists reports whether an entry of list matches word.
func lists(list, word string) bool {
	for entry := range strings.FieldsSeq(list) {
		if names.Match(entry, word) {
			return true
		}
	}
	return false
}

// programOf returns the package or image that a word names, without its version. If mayBeFile, a path stands for its last element.
func programOf(word string, mayBeFile bool) string {
	word = strings.ToLower(strings.ReplaceAll(word, `\`, "/"))
	const modules = "node_modules/"
	if i := strings.LastIndex(word, modules); i >= 0 {
		first, rest, _ := strings.Cut(word[i+len(modules):], "/")
		second, _, _ := strings.Cut(rest, "/")
		switch {
		case first == ".bin":
			word = second
		case strings.HasPrefix(first, "@"):
			word = first + "/" + second
		default:
			word = first
		}
	} else if mayBeFile && (path.IsAbs(word) || strings.Index(word, ":/") == 1) {
		word = path.Base(word)
	}
	for _, prefix := range []string{"--package=", "--from=", "npm:", "docker.io/"} {
		word = strings.TrimPrefix(word, prefix)
	}
	if word == "" {
		return ""
	}
	if i := strings.IndexAny(word[1:], "@:=<>~["); i >= 0 {
		word = word[:i+1]
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(word, ".exe"), ".cmd"), "_", "-")
}
