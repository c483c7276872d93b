package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Feature is what [Tool], [RawTool], [Resource] and [Prompt] return.
// [Server.Add] copies it, so changes after that have no effect.
type Feature interface {
	// declare checks the feature for a server, whose lock is held.
	declare(*Server) declaration
}

// A declaration is a feature that is ready to be added, if it has no mistakes.
type declaration struct {
	identity
	name     string // as its author wrote it
	aliases  []string
	page     *page // of a tool that has one
	mistakes []error
	add      func(*declared)
}

// keys returns all that the feature answers to, its own key first.
func (d declaration) keys() []string { return append([]string{d.key}, d.aliases...) }

// No two features of a server have the same identity.
type identity struct{ kind, key string }

// Add adds features, before or while the server serves. It leaves out those
// whose declarations have mistakes, and its error lists every one.
//
// Before the first request, a mistake also stops the whole server: see [Server.Err].
// After it, the clients that listen are told which lists have changed.
func (s *Server) Add(features ...Feature) error {
	subjects, mistakes := s.add(features, false)
	s.announce(subjects...)
	return listMistakes(mistakes)
}

func (s *Server) add(features []Feature, replacing bool) (subjects []string, mistakes []error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var added []identity // while serving
	for _, feature := range features {
		if feature == nil || reflect.ValueOf(feature).IsNil() {
			mistakes = append(mistakes, errors.New("a feature is nil"))
			continue
		}
		d := feature.declare(s)
		var old string
		if replacing {
			old = s.predecessor(d)
		}
		d.mistakes = slices.Concat(d.mistakes, s.clashes(d, old), s.pageClashes(d, replacing))
		for _, mistake := range d.mistakes {
			mistakes = append(mistakes, fmt.Errorf("%s %q: %w", d.kind, d.name, mistake))
		}
		if len(d.mistakes) == 0 {
			if old == "" {
				d.add(&s.declared)
			} else {
				s.replace(old, d)
			}
			if s.serving {
				added = append(added, d.identity)
			}
			if d.page != nil && s.keepPage(*d.page) {
				added = append(added, identity{"page", d.page.uri})
			}
		}
		// At start-up a faulty feature holds its name too, so that its duplicate is listed at once.
		if len(d.mistakes) == 0 || !s.serving {
			for _, key := range d.keys() {
				s.taken[identity{d.kind, key}] = d.key
			}
		}
	}
	if replacing {
		s.dropUnusedPages()
	}
	if !s.serving {
		s.mistakes = append(s.mistakes, mistakes...)
	}
	return s.changed(added), mistakes
}

// clashes returns a mistake for each name of d that a feature has, other than the one with the key old.
func (s *Server) clashes(d declaration, old string) (mistakes []error) {
	for _, key := range d.keys() {
		owner, taken := s.taken[identity{d.kind, key}]
		switch {
		case !taken || owner == old:
		case key != d.key:
			mistakes = append(mistakes, fmt.Errorf("duplicate: the %s %q already answers to its alias %q", d.kind, owner, key))
		case owner != key:
			mistakes = append(mistakes, fmt.Errorf("duplicate: that is an alias of the %s %q", d.kind, owner))
		default:
			mistakes = append(mistakes, fmt.Errorf("duplicate: an earlier %s already answers to that", d.kind))
		}
	}
	return mistakes
}

// Err lists the mistakes in the options and in the features that were added
// before the first request. If there are any, every request fails with that text.
func (s *Server) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return listMistakes(s.mistakes)
}

func listMistakes(mistakes []error) error {
	if len(mistakes) == 0 {
		return nil
	}
	return fmt.Errorf("mistakes in the server's declarations:\n%w", errors.Join(mistakes...))
}

// A draft is what the definitions of all features have in common.
type draft struct {
	fn       any // whose doc comment describes the feature
	mistakes []error
}

func newDraft(fn any) draft {
	d := draft{fn: fn}
	if reflect.ValueOf(fn).IsNil() {
		d.fn = nil
		d.mistake("its function is nil")
	}
	return d
}

func (d *draft) mistake(format string, args ...any) {
	// Clipped, since a copy of the draft may share the array.
	d.mistakes = append(slices.Clip(d.mistakes), fmt.Errorf(format, args...))
}

const nameRule = "a name is 1 to 128 ASCII letters, digits, '_', '-' or '.'"

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	return name != "" && len(name) <= 128 && strings.Trim(name, allowed) == ""
}

func (d *draft) checkName(name string) {
	if !validName(name) {
		d.mistake(nameRule)
	}
}

// compile is for the type of a function's result. It returns nil after a mistake.
func (d *draft) compile(s *Server, t reflect.Type) *schema.Type {
	compiled, err := s.types.ForOutput(t)
	if err != nil {
		d.mistake("%w", err)
		return nil
	}
	return compiled
}

// compileInput is compile for the type of a function's arguments.
func (d *draft) compileInput(s *Server, t reflect.Type) *schema.Type {
	input, err := s.types.For(t)
	if err != nil {
		d.mistake("%w", err)
		return nil
	}
	if input.JSONType() != "object" {
		d.mistake("its input is %v: use a struct with a field for each argument, or struct{} for none", t)
		return nil
	}
	return input
}

func (d *draft) setMeta(meta *mcp.Object, name string, value any) {
	data, err := rawjson.Marshal(value)
	if err != nil {
		d.mistake("_meta %q: %w", name, err)
		return
	}
	*meta = meta.With(name, data)
}

// A lazySchema is encoded when a list first needs it, once for all the tools that share its Go type.
type lazySchema func() json.RawMessage

type schemaKey struct {
	of     *schema.Type
	output bool
}

// schema needs s.mu held.
func (s *Server) schema(key schemaKey) lazySchema {
	if s.schemas[key] == nil {
		s.schemas[key] = sync.OnceValue(func() json.RawMessage {
			if key.output {
				return key.of.OutputSchema(s.docs.fields())
			}
			return key.of.InputSchema(s.docs.fields())
		})
	}
	return s.schemas[key]
}
