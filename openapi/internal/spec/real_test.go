package spec_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func shared(t testing.TB) fs.FS { return os.DirFS(spectest.Shared(t, "data", "openapi")) }

func unpack(t testing.TB, name string) []byte {
	t.Helper()
	packed, err := fs.ReadFile(shared(t), name)
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var refPattern = regexp.MustCompile(`"\$ref":\s*"([^"]*)"`)

// checkServable fails for an operation with a problem, or with a reference that leads nowhere, however far down.
func checkServable(t *testing.T, doc *spec.Document) {
	t.Helper()
	var schemas []spec.Schema
	for _, op := range doc.Operations {
		if op.Problem != nil {
			t.Errorf("%s %s: %v", op.Method, op.Path, op.Problem)
		}
		schemas = append(schemas, schemasOf(op)...)
	}
	isFollowed := map[string]bool{}
	for i := 0; i < len(schemas); i++ {
		for _, match := range refPattern.FindAllSubmatch(schemas[i], -1) {
			if ref := string(match[1]); !isFollowed[ref] {
				isFollowed[ref] = true
				target, _ := doc.Resolve(ref)
				if target == nil {
					t.Errorf("%s leads nowhere", ref)
				}
				schemas = append(schemas, target)
			}
		}
	}
}

func schemasOf(op *spec.Operation) []spec.Schema {
	schemas := []spec.Schema{op.Output}
	for _, p := range op.Parameters {
		schemas = append(schemas, p.Schema)
	}
	if op.Body != nil {
		for _, content := range op.Body.Contents {
			schemas = append(schemas, content.Schema)
		}
	}
	return schemas
}

func TestRealDocuments(t *testing.T) {
	for name, want := range map[string]int{"stripe.yaml.gz": 468, "discord.json.gz": 242, "slack.json.gz": 174} {
		t.Run(name, func(t *testing.T) {
			doc := parse(t, string(unpack(t, name)), nil)
			if len(doc.Operations) != want {
				t.Errorf("got %d operations, want %d", len(doc.Operations), want)
			}
			checkServable(t, doc)
		})
	}
}

// TestOfficialExamples counts each example's operations in its text, and expects as many.
func TestOfficialExamples(t *testing.T) {
	data := shared(t)
	isDocument := regexp.MustCompile(`(?m)^\s*"?(openapi|swagger)"?:`)
	method := regexp.MustCompile(`(?m)^\s*"?(get|put|post|delete|patch|query)"?:\s*\{?\s*$`)
	callback := regexp.MustCompile(`(?m)^\s*"?(callbacks|webhooks)"?:`) // Each has one method, which the API calls itself.
	read := 0
	err := fs.WalkDir(data, "examples", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(data, name)
		if err != nil || !isDocument.Match(text) {
			return err
		}
		read++
		t.Run(name, func(t *testing.T) {
			doc, err := spec.Parse(t.Context(), spec.Source{Data: text, Open: func(_ context.Context, other string) ([]byte, error) {
				return fs.ReadFile(data, path.Join(path.Dir(name), other))
			}})
			if err != nil {
				t.Fatal(err)
			}
			want := len(method.FindAll(text, -1)) - len(callback.FindAll(text, -1))
			if len(doc.Operations) != want {
				t.Errorf("got %d operations, want %d", len(doc.Operations), want)
			}
			checkServable(t, doc)
		})
		return nil
	})
	if err != nil || read == 0 {
		t.Fatalf("read %d examples: %v", read, err)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, name := range []string{"stripe.yaml.gz", "discord.json.gz"} {
		b.Run(name, func(b *testing.B) {
			data := unpack(b, name)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := spec.Parse(b.Context(), spec.Source{Data: data}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
