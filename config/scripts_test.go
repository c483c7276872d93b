package config_test

import (
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
)

func TestScripts(t *testing.T) {
	for text, want := range map[string]config.Scripts{
		`{}`:                 config.ScriptsWithSearch,
		`{"scripts": null}`:  config.ScriptsWithSearch,
		`{"scripts": true}`:  config.ScriptsAlways,
		`{"scripts": false}`: config.ScriptsNever,
	} {
		if got := mustParse(t, text); got.Scripts != want || got.Warnings != nil {
			t.Errorf("%s: got %v and %q, want %v", text, got.Scripts, got.Warnings, want)
		}
	}
	for text, want := range map[string]string{
		`{"scripts": "off"}`: "must be true or false",
		`{"script": false}`:  `did you mean "scripts"?`,
	} {
		if _, err := config.Parse("toolbus.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
