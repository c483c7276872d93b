package rank

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"list_pull-requests.v2": "list pull requests v 2 v2",
		"getHTTPServer":         "get http server gethttpserver",
		"URLs IDs":              "urls ids",
		"Cre\u0300me brûlée":    "creme brulee",
		"用API查天气":               "用 api 查 查天 天 天气 气",
		"ガイド の":                 "ガイ イド の",
		strings.Repeat("a", 49): "",
	} {
		var words []string
		new(splitter).split(text, func(word []byte) { words = append(words, string(word)) })
		if got := strings.Join(words, " "); got != want {
			t.Errorf("split(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("getHTTPServer_v2 天气ก้\xffİ")
	f.Fuzz(func(t *testing.T, text string) {
		new(splitter).split(text, func(word []byte) {
			if w := string(word); w == "" || len(w) > maxWord || !utf8.ValidString(w) || w != strings.ToLower(w) || strings.ContainsAny(w, " _-.") || stem(w) == "" {
				t.Fatalf("word %q", w)
			}
		})
	})
}
