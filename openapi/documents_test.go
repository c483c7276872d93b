package openapi_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
	"github.com/toolbus-mcp/toolbus/validate"
)

// checkDefinitions checks each tool's size and schemas, and counts the tools that serve operations.
func checkDefinitions(t *testing.T, api *openapi.API) (count int) {
	t.Helper()
	for entry, err := range client.New(api).List(t.Context(), mcp.MethodListTools) {
		if err != nil {
			t.Fatal(err)
		}
		name := rawjson.String(rawjson.Get(entry, "name"))
		if len(entry) > 16_000 {
			t.Errorf("%s takes %d bytes", name, len(entry))
		}
		for _, member := range []string{"inputSchema", "outputSchema"} {
			if schema := rawjson.Get(entry, member); schema != nil {
				if _, err := validate.Compile(schema); err != nil {
					t.Errorf("the %s of %s: %v", member, name, err)
				}
			}
		}
		if name != "get_input_schema" {
			count++
		}
	}
	return count
}

func checkEveryOperationIsServed(t *testing.T, api *openapi.API, operations int) {
	t.Helper()
	for _, problem := range api.Problems() {
		t.Error(problem)
	}
	if got := checkDefinitions(t, api); got != operations {
		t.Errorf("got %d tools for %d operations", got, operations)
	}
}

func readShared(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.Open(spectest.Shared(t, "data", "openapi", name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRealDocuments(t *testing.T) {
	for name, operations := range map[string]int{"discord.json.gz": 242, "slack.json.gz": 174} {
		t.Run(name, func(t *testing.T) {
			checkEveryOperationIsServed(t, newAPI(t, readShared(t, name), openapi.Options{}), operations)
		})
	}
}

// Stripe has 468 operations, and takes uploads at a second origin.
func TestStripe(t *testing.T) {
	document := readShared(t, "stripe.yaml.gz")
	api := newAPI(t, document, openapi.Options{})
	if got := checkDefinitions(t, api); got != 467 {
		t.Errorf("got %d tools", got)
	}
	if problems := api.Problems(); len(problems) != 1 || problems[0].Operation != "POST /v1/files" {
		t.Errorf("got the problems %v", problems)
	}
	checkEveryOperationIsServed(t, newAPI(t, document, openapi.Options{BaseURL: "http://localhost:12111"}), 468)
	uploads := openapi.Options{BaseURL: "https://files.stripe.com", Select: openapi.Selection{Names: []string{"PostFiles"}}}
	checkEveryOperationIsServed(t, newAPI(t, document, uploads), 1)
}

func TestTheSpecificationsExamples(t *testing.T) {
	root := spectest.Shared(t, "data", "openapi", "examples")
	isDocument := regexp.MustCompile(`(?m)^\s*"?(openapi|swagger)"?\s*:`)
	var checked int
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !isDocument.Match(data) {
			return err
		}
		checked++
		t.Run(path[len(root)+1:], func(t *testing.T) {
			api, err := openapi.Load(t.Context(), path, openapi.Options{Handler: echo, OutputSchemas: true})
			if err != nil {
				t.Fatal(err)
			}
			checkEveryOperationIsServed(t, api, countOperations(data))
		})
		return nil
	})
	if err != nil || checked == 0 {
		t.Errorf("checked %d documents: %v", checked, err)
	}
}

// countOperations goes by the text alone: in the examples, it is the methods with the least indent after "paths".
func countOperations(document []byte) int {
	paths := regexp.MustCompile(`(?ms)^ *"?paths"?:.*?(^\w|\z)`).Find(document)
	methods := regexp.MustCompile(`(?m)^( *)"?(get|put|post|patch|delete)"?:`).FindAllSubmatch(paths, -1)
	var count int
	for _, method := range methods {
		if len(method[1]) == len(methods[0][1]) {
			count++
		}
	}
	return count
}
