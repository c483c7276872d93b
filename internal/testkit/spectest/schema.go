// Package spectest checks messages against the specification's JSON Schemas.
// Importing it into a test binary checks every message on every connection that
// package mcptest makes there, in both directions.
//
// The schemas are not part of this repository, but of the folder "shared" beside it.
// Where they are absent, such tests fail if CI=true, and otherwise log that the check was skipped.
package spectest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yosida95/uritemplate/v3"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Shared returns the path of a file in the folder "shared" beside the checkout.
// If the file is absent, it fails the test when CI=true, and skips it otherwise.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	if !hasShared(t, path...) {
		t.SkipNow() // A test that has failed stays failed.
	}
	return sharedPath(path...)
}

// hasShared reports whether a file is in the folder "shared". If not, it tells t, which in CI is a failure.
func hasShared(t testing.TB, path ...string) bool {
	t.Helper()
	_, err := os.Stat(sharedPath(path...))
	switch {
	case err == nil:
	case os.Getenv("CI") == "true":
		t.Errorf("with CI=true, ../shared/%s must be beside the checkout: %v", filepath.Join(path...), err)
	default:
		t.Logf("skipping what needs ../shared/%s, which is absent", filepath.Join(path...))
	}
	return err == nil
}

// checkout is found before any test can change the working folder.
var checkout = findCheckout()

// findCheckout looks upwards from the test's package, since a build with -trimpath does not know where its source is.
func findCheckout() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "toolbus.schema.json")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func sharedPath(path ...string) string {
	return filepath.Join(checkout, "..", "shared", filepath.Join(path...))
}

// A spec is one revision's schema.
type spec struct {
	defs     string            // the member that holds the definitions
	names    map[string]bool   // of the definitions
	byMethod map[string]string // the definition of each request and notification

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var uriSyntax = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-fA-F]{2})*$`)

var specs sync.Map // by revision, a function that returns a *spec or nil

func specOf(revision string) *spec {
	load, _ := specs.LoadOrStore(revision, sync.OnceValue(func() *spec {
		data, err := os.ReadFile(sharedPath("spec", revision+".schema.json"))
		if err != nil {
			return nil
		}
		s := &spec{defs: "$defs", names: map[string]bool{}, byMethod: map[string]string{}, compiler: jsonschema.NewCompiler()}
		if rawjson.Get(data, s.defs) == nil {
			s.defs = "definitions"
		}
		for name, def := range rawjson.Members(rawjson.Get(data, s.defs)) {
			s.names[string(name)] = true
			if method := rawjson.String(rawjson.Get(def, "properties", "method", "const")); method != "" && !bytes.HasPrefix(name, []byte("Client")) {
				s.byMethod[method] = string(name)
			}
		}
		// The validator's own checks refuse an escape or a variable in the place of a host.
		s.compiler.RegisterFormat(&jsonschema.Format{Name: "uri", Validate: func(v any) error {
			if !uriSyntax.MatchString(fmt.Sprint(v)) {
				return errors.New("not a scheme and then the characters of RFC 3986")
			}
			return nil
		}})
		s.compiler.RegisterFormat(&jsonschema.Format{Name: "uri-template", Validate: func(v any) error {
			_, err := uritemplate.New(fmt.Sprint(v))
			return err
		}})
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err == nil {
			err = s.compiler.AddResource("urn:spec", doc)
		}
		if err != nil {
			panic(err)
		}
		return s
	}))
	return load.(func() *spec)()
}

// validate checks a value against the first of some definitions that the revision has.
func (s *spec) validate(value []byte, names ...string) error {
	for _, name := range names {
		if !s.names[name] {
			continue
		}
		s.mu.Lock()
		schema, err := s.compiler.Compile("urn:spec#/" + s.defs + "/" + name)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
		if err != nil {
			return err
		}
		return schema.Validate(doc)
	}
	return fmt.Errorf("the revision defines none of %q", names)
}
