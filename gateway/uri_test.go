package gateway

import "testing"

func FuzzQualifiedURI(f *testing.F) {
	for _, uri := range []string{"skill://refunds/SKILL.md", "file:///a", "urn:a:b", "a/b", "", "ui://other.toolbus/page", "a:/"} {
		f.Add(uri)
	}
	server := &upstream{short: "shop"}
	f.Fuzz(func(t *testing.T, uri string) {
		qualified := server.qualify(uri)
		if prefix, own, ok := unqualify(qualified); !ok || prefix != "shop" || own != uri {
			t.Errorf("%q became %q, which leads to %q of %q", uri, qualified, own, prefix)
		}
	})
}

func TestAChildOfADirectoryIsNamedWithoutEscapes(t *testing.T) {
	children := childrenIn([]byte(`[{"uri":"skill://a/my%20form.md"}]`), "skill://a")
	if want := `{"uri":"skill://a/my%20form.md","name":"my form.md","mimeType":"text/markdown"}`; len(children) != 1 || string(children[0]) != want {
		t.Errorf("got %s, want %s", children, want)
	}
}
