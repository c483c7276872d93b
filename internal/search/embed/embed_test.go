package embed_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/search/embed"
)

const key = "sk-a-secret-key"

var texts = []string{"a", "b"}

func serve(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s
}

func TestEmbed(t *testing.T) {
	for _, reply := range []string{
		`{"data":[{"index":1,"embedding":[3,4]},{"index":0,"embedding":[1,2]}]}`,
		`{"data":[{"embedding":[1,2]},{"embedding":[3,4]}]}`,
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := fmt.Sprintf("%s %s %s", r.URL.Path, r.Header.Get("Authorization"), body)
			if want := "/v1/embeddings Bearer " + key + ` {"model":"m","input":["a","b"]}`; got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			io.WriteString(w, reply)
		})
		for _, path := range []string{"", "/", "/v1", "/v1/", "/v1/embeddings", "/v1?api-version=1"} {
			got, err := embed.Client{URL: s.URL + path, Model: "m", APIKey: key + "\n"}.Embed(t.Context(), texts)
			if err != nil || !reflect.DeepEqual(got, [][]float32{{1, 2}, {3, 4}}) {
				t.Errorf("%q: got %v, %v", path, got, err)
			}
		}
	}
}

func TestErrorsNameTheCauseAndNotTheKey(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect") })
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, "wrong key " + key, "check the API key"},
		{404, key, "model's name"},
		{307, "", "redirects are not followed"},
		{200, "<html>" + key, "not a list of vectors"},
		{200, `{"data":[{"embedding":[NaN]},{"embedding":[1]}]}`, "not a list of vectors"},
		{200, `{"data":[{"embedding":[1]}]}`, "1 vectors for 2"},
		{200, `{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[1]}]}`, "misnumbered"},
		{200, `{"data":[{"index":1,"embedding":[1]},{"index":2,"embedding":[1]}]}`, "misnumbered"},
		{200, strings.Repeat(" ", 2<<20), "exceeds"},
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.WriteHeader(c.status)
			io.WriteString(w, c.body)
		})
		wantError(t, s.URL+"?key="+key, c.want)
	}
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantError(t, hangsUp.URL+"?key="+key, "embeddings from")
	wantError(t, "://?key="+key, "malformed")
}

func wantError(t *testing.T, url, want string) {
	t.Helper()
	_, err := embed.Client{URL: url, APIKey: key}.Embed(t.Context(), texts)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) {
		t.Errorf("got %v, want %q and no key", err, want)
	}
}
