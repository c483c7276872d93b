package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
)

func parseOverrides(t *testing.T, overrides string) (*config.Config, error) {
	return config.Parse(filepath.Join(t.TempDir(), "toolbus.json"), []byte(`{"mcpServers": {"db": {"command": "db", "overrides": `+overrides+`}}}`))
}

func TestMistakesInOverrides(t *testing.T) {
	for overrides, want := range map[string]string{
		`["query"]`:                                "must be an object",
		`{"q*": {}}`:                               "takes no pattern",
		`{"q": {"nmae": "x"}}`:                     `did you mean "name"?`,
		`{"q": {"name": "two words"}}`:             "letters, digits",
		`{"q": {"hide": "x"}}`:                     "must be a list",
		`{"q": {"args": {"x": 1}, "hide": ["x"]}}`: "in both",
		`{"q": {"args": {"x": {"a": 1, "a": 2}}}}`: "a key twice",
		`{"a": {"name": "x"}, "b": {"name": "x"}}`: `both be named "x"`,
		`{"a": {"name": "b"}, "b": {}}`:            `both be named "b"`,
	} {
		if _, err := parseOverrides(t, overrides); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", overrides, err, want)
		}
	}
}

func TestFixedValues(t *testing.T) {
	t.Setenv("REGION", `e"u`)
	c, err := parseOverrides(t, `{"q": {"args": {"where": {"in": ["${REGION}", /* exact */ 1.10000000000000000001,]}, "password": "hunter2-Hunter2-77"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	s := c.Servers[0]
	if got, want := string(s.Overrides["q"].Args["where"]), `{"in":["e\"u",1.10000000000000000001]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if s.Credentials["password"] == nil {
		t.Errorf("the password is not among the credentials %v", s.Credentials.Names())
	}
	c, err = parseOverrides(t, `{"q": {"args": {"x": "${TOOLBUS_TEST_UNSET}"}}}`)
	if err != nil || c.Servers[0].Problem == nil {
		t.Errorf("an unset variable must cost only its server; got %v", err)
	}
}
