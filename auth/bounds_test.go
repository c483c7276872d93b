package auth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeIssuer answers with its text, and never if that is empty.
type fakeIssuer string

func (f fakeIssuer) RoundTrip(req *http.Request) (*http.Response, error) {
	if f == "" {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(f)))}, nil
}

func TestARequestToAnIssuerIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask := func(size int) error {
			_, err := exchange(t.Context(), fakeIssuer(strings.Repeat("x", size)), http.MethodGet, "https://issuer.example", http.Header{}, nil)
			return err
		}
		if err := ask(1 << 20); err != nil {
			t.Errorf("a reply of 1 MiB: %v", err)
		}
		if err := ask(1<<20 + 1); err == nil || !strings.Contains(err.Error(), "larger than") {
			t.Errorf("one byte more: %v", err)
		}
		start := time.Now()
		if err := ask(0); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 30*time.Second {
			t.Errorf("no reply: %v after %v", err, time.Since(start))
		}
	})
}
