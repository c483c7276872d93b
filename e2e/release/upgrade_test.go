package release_test

import (
	"context"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// released is the commit of the first version.
const released = "9c20af3"

// TestUpgrade has the first version store one file of each of its formats, and the working tree use them.
func TestUpgrade(t *testing.T) {
	u := newUser(t)
	if exec.Command("git", "-C", u.checkout, "cat-file", "-e", released).Run() != nil {
		t.Skipf("this clone lacks the commit %s; run git fetch --unshallow", released)
	}
	u.run("git", "-C", u.checkout, "archive", "--prefix=source/", "-o", u.path("source.tar"), released)
	u.run("tar", "-xf", "source.tar")
	for out, source := range map[string]string{"old": u.path("source"), "new": u.checkout} {
		u.run("go", "-C", source, "build", "-buildvcs=false", "-o", u.path(out)+"/", "./cmd/toolbus", "./examples/logbook")
	}
	before, now := u.path("old/toolbus"), u.path("new/toolbus")
	u.env = append(u.env, "HOME="+u.dir, "XDG_CONFIG_HOME="+u.path(".config"))

	issuer := authtest.Start(t)
	desk := server.New("desk")
	desk.Add(server.Tool("check", func(context.Context, struct{}) (string, error) { return "all is well", nil }).Describe("Check."))
	web := httptest.NewServer(issuer.Protect(&mcphttp.Server{Handler: desk}, "read"))
	defer web.Close()

	u.write("entries.csv", "date,author,text\n2026-03-02 09:42,On-call,The quokka server was restarted.\n")
	u.run(u.path("old/logbook"), "-db", "ops.db", "-import", "entries.csv")
	cursor := `{"mcpServers": {"desk": {"url": "` + web.URL + `/mcp"}}} // mine`
	u.write(".cursor/mcp.json", cursor)
	u.run(before, "import", "cursor")
	u.run(before, "add", "ops", "--", u.path("new/logbook"), "-db", u.path("ops.db"))
	u.run("env", "SECRET=sesame99", before, "login", "desk", "--client-credentials", "--client-id", "ci", "--client-secret-env", "SECRET")
	u.run(before, "install", "cursor", "--yes")
	if strings.Contains(u.read(u.path(".cursor/mcp.json")), web.URL) {
		t.Fatal("install took no entry, so its record would prove nothing")
	}
	config, listed := u.read(u.path("home/toolbus.json")), u.run(before, "list")
	catalogs, _ := filepath.Glob(u.path("home/catalogs/*.json"))
	if len(catalogs) != 2 {
		t.Fatalf("cached catalogs: %q", catalogs)
	}

	// The token is used as it is, and once it has expired the login's settings get another.
	granted := len(issuer.Requests("client_credentials"))
	u.sees("all is well", now, "call", "desk", "check")
	if n := len(issuer.Requests("client_credentials")); granted == 0 || n != granted {
		t.Errorf("%d tokens were granted before the upgrade, and %d by now", granted, n)
	}
	issuer.Expire()
	u.sees("all is well", now, "call", "desk", "check")

	// A plain gateway reads the old catalog. The command, whose guards have not seen it, fetches the same anew.
	if got := cachedTools(u, u.read(catalogs[1])); !slices.Equal(got, []string{"ops__search_logbook", "ops__close_ticket"}) {
		t.Errorf("the old catalog has the tools %q", got)
	}
	if got := u.run(now, "list"); got != listed {
		t.Errorf("the list was:\n%s\nand is:\n%s", listed, got)
	}

	u.sees("quokka server was restarted", now, "call", "ops__search_logbook", "query=quokka", "--", now, "serve")
	u.run(now, "uninstall", "cursor")
	if got := u.read(u.path(".cursor/mcp.json")); got != cursor {
		t.Errorf("uninstall left:\n%s", got)
	}
	if got := u.read(u.path("home/toolbus.json")); got != config {
		t.Errorf("the config became:\n%s", got)
	}
}

// cachedTools returns what a gateway lists for a server with no tools, once catalog is in place of its cache.
func cachedTools(u *user, catalog string) []string {
	list := func() (names []string) {
		g := gateway.New(gateway.Config{CacheDir: u.path("cache")})
		defer g.Close()
		if err := g.Mount(gateway.Server{Name: "ops", Handler: server.New("empty"), CacheKey: "ops"}); err != nil {
			u.Fatal(err)
		}
		for tool, err := range client.New(g).Tools(u.Context()) {
			if err != nil {
				u.Fatal(err)
			}
			names = append(names, tool.Name)
		}
		return names
	}
	list()
	files, _ := filepath.Glob(u.path("cache/*.json"))
	if len(files) != 1 {
		u.Fatalf("cached catalogs: %q", files)
	}
	u.write("cache/"+filepath.Base(files[0]), catalog)
	return list()
}
