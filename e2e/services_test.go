package e2e_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

// service returns the path of a program from a Debian package: redis-server, nginx or chromium.
func service(t *testing.T, name string) string {
	t.Helper()
	return installed(t, "services/"+name)
}

// startRedis runs a Redis until the test ends. After Kill, Restart brings it back empty at the same URL.
func startRedis(t *testing.T) *redistest.Server {
	t.Helper()
	service(t, "redis-server")
	return redistest.Start(t)
}

var (
	nginxServers = regexp.MustCompile(`(?m)(?:^ +server [\d.:]+(.*;\n))+`)
	nginxListen  = regexp.MustCompile(`listen \d+;`)
)

// startNginx balances over backends, which are URLs or HOST:PORT, until the test ends.
// It runs deploy/nginx.conf with only the addresses changed, and returns the URL of /mcp.
func startNginx(t *testing.T, backends ...string) string {
	t.Helper()
	program, dir, addr := service(t, "nginx"), t.TempDir(), redistest.FreeAddr(t)
	site, err := os.ReadFile(filepath.Join(here, "../deploy/nginx.conf"))
	if err != nil {
		t.Fatal(err)
	}
	var servers, temps strings.Builder
	for _, backend := range backends {
		if u, err := url.Parse(backend); err == nil && u.Host != "" {
			backend = u.Host
		}
		fmt.Fprintf(&servers, "server %s${1}", backend)
	}
	if !nginxServers.Match(site) || !nginxListen.Match(site) {
		t.Fatal("deploy/nginx.conf has no addresses to replace")
	}
	site = nginxListen.ReplaceAll(nginxServers.ReplaceAll(site, []byte(servers.String())), []byte("listen "+addr+";"))
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(&temps, "%s_temp_path %[1]s;\n", kind)
	}
	config := fmt.Appendf(nil, "daemon off;\nmaster_process off;\npid nginx.pid;\nevents { worker_connections 1024; }\nhttp {\naccess_log off;\n%s%s}\n", &temps, site)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), config, 0o600); err != nil {
		t.Fatal(err)
	}

	cmd := exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	cmd.Stderr = newStderr(t, cmd.Args)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	for ctx := deadline(t); ctx.Err() == nil; <-time.After(10 * time.Millisecond) { // nginx does not say when it listens.
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return "http://" + addr + "/mcp"
		}
	}
	t.Fatal("nginx did not start")
	return ""
}
