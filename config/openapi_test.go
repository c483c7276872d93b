package config_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
)

func parseAPI(t *testing.T, dir, members string) (*config.Config, config.Server) {
	t.Helper()
	c, err := config.Parse(filepath.Join(dir, "toolbus.json"), []byte(`{"mcpServers": {"api": {`+members+`}}}`))
	if err != nil {
		t.Fatal(err)
	}
	return c, c.Servers[0]
}

func TestOpenAPIEntry(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("API_PASS", "correct horse battery")
	_, s := parseAPI(t, dir, `"oauth": {"tokenUrl": "https://id.example/token"}, "openapi": "docs/api.yaml", "baseUrl": "https://api.example/v1",
		"credentials": {"token": "plainwordstoken", "username": "ada", "password": "${API_PASS}", "keys": {"site": "publishable-looking"}},
		"tls": {"ca": "ca.pem"}, "operations": {"tags": ["issue", "!admin"]}, "outputSchemas": true`)
	want := &config.OpenAPI{
		Document: filepath.Join(dir, "docs", "api.yaml"),
		BaseURL:  "https://api.example/v1",
		Credentials: config.APICredentials{
			Token: "plainwordstoken", Username: "ada", Password: "correct horse battery", Keys: map[string]string{"site": "publishable-looking"},
		},
		TLS:           config.TLS{CA: filepath.Join(dir, "ca.pem")},
		Operations:    config.Operations{Tags: []string{"issue", "!admin"}},
		OutputSchemas: true,
		TokenURL:      "https://id.example/token",
	}
	if !reflect.DeepEqual(s.OpenAPI, want) || s.Problem != nil {
		t.Errorf("got %+v and %v", s.OpenAPI, s.Problem)
	}
	const basic = "YWRhOmNvcnJlY3QgaG9yc2UgYmF0dGVyeQ=="
	for _, secret := range []string{"plainwordstoken", "correct horse battery", "publishable-looking", basic} {
		if !slices.Contains(s.Credentials.Values(), secret) || !slices.Contains(s.Secrets, secret) || slices.Contains(s.Ordinary, secret) {
			t.Errorf("%q is not known as a secret", secret)
		}
	}
}

func TestEachOpenAPISettingChangesTheKey(t *testing.T) {
	seen := map[string]string{}
	for _, setting := range []string{
		``, `"baseUrl": "https://a.example"`, `"credentials": {"token": "a"}`, `"credentials": {"keys": {"k": "a"}}`, `"credentials": {"keys": {"k": "b"}}`,
		`"tls": {"ca": "a"}`, `"operations": {"names": ["a"]}`, `"outputSchemas": true`, `"oauth": {}`, `"oauth": {"tokenUrl": "https://a.example"}`,
	} {
		_, s := parseAPI(t, ".", `"openapi": "api.json", `+setting)
		if other, ok := seen[s.Key()]; ok {
			t.Errorf("%s and %s have one key", setting, other)
		}
		seen[s.Key()] = setting
	}
}

func TestOpenAPIMistakesNameTheCure(t *testing.T) {
	for members, want := range map[string]string{
		`"openapi": "ftp://example.com/api.json"`:          "not an http or https URL",
		`"openapi": "a", "baseUrl": "api.example"`:         "should look like https://",
		`"openapi": "a", "tls": {"key": "k.pem"}`:          `no "cert"`,
		`"openapi": "a", "tls": {"ca": "-----BEGIN CERT"}`: "not its content",
		`"openapi": "a", "operations": {"tags": []}`:       "name some",
		`"openapi": "a", "credentials": {"token": "a\nb"}`: "one line",
	} {
		if _, s := parseAPI(t, ".", members); s.Problem == nil || !strings.Contains(s.Problem.Error(), want) {
			t.Errorf("%s: got %v, want %q", members, s.Problem, want)
		}
	}
}

func TestOtherHostsKeysOfTheSameNamesOnlyWarn(t *testing.T) {
	c, s := parseAPI(t, ".", `"url": "https://a.example", "tls": true, "credentials": "include", "oauth": {"tokenUrl": 1}`)
	if len(c.Warnings) != 3 || s.Problem != nil || s.OpenAPI != nil {
		t.Errorf("got %q and %v", c.Warnings, s.Problem)
	}
}
