package cli_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestOpenAPI serves each script's folder "site" at $SITE.
func TestOpenAPI(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/openapi",
		Setup: func(env *testscript.Env) error {
			isolate(env)
			site := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "site"))))
			env.Defer(site.Close)
			env.Setenv("SITE", site.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) { exits(ts, args[0], args[1], args[2:]) },
		},
	})
}
