package auth_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
)

func TestOnSecretHearsOfEachTokenBeforeItIsSent(t *testing.T) {
	s := newSite(t)
	var heard, sent sync.Map
	protected := s.Protect(echoBody)
	s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			if _, known := heard.Load(token); !known {
				t.Error("a token was sent unannounced")
			}
			sent.Store(token, true)
		}
		protected.ServeHTTP(w, r)
	}))
	mustLogIn(t, s.user())
	c := s.daemon()
	c.OnSecret = func(secret string) { heard.Store(secret, true) }
	mustEcho(t, c)
	s.Expire()
	mustEcho(t, c)
	tokens := 0
	for range sent.Range {
		tokens++
	}
	if tokens != 2 {
		t.Errorf("%d tokens were sent, want the stored one and a refreshed one", tokens)
	}
}
