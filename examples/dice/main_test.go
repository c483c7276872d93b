package main

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualQuotesThePage(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/apps.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), dieHTML) {
		t.Error("docs/reference/apps.md has another die.html")
	}
}
