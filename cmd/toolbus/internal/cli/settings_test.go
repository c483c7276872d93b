package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRefusalsNameFlagsAndNoGoFields(t *testing.T) {
	home := t.TempDir()
	writeConfig(t, home, twoProfiles)
	s := startServe(t, home, "--no-auth", "--max-message-mb", "1").listening()
	refusal := func(value, origin string) string {
		body := `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"a":` + value + `}}`
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url, strings.NewReader(body))
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Origin", origin)
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		text, _ := io.ReadAll(res.Body)
		return string(text)
	}
	wantIn(t, refusal(`"`+strings.Repeat("x", 1<<20)+`"`, ""), "bytes (start the toolbus that received it with a larger --max-message-mb)")
	wantIn(t, refusal(strings.Repeat("[", 1001)+strings.Repeat("]", 1001), ""), `1000 levels"`)
	wantIn(t, refusal("1", "https://other.example"), "origins (--allow-origin)")
}
