// Package giteatest runs a real Gitea on loopback, for tests and benchmarks.
package giteatest

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"
)

const config = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %s

[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
DOMAIN = 127.0.0.1
OFFLINE_MODE = true
DISABLE_SSH = true

[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL

[security]
INSTALL_LOCK = true

[indexer]
ISSUE_INDEXER_TYPE = db

[cron.update_checker]
ENABLED = false
`

var tokenLine = regexp.MustCompile(`created\.\.\. (\w+)`)

// A Server is a Gitea whose only user is the administrator ada.
type Server struct {
	URL   string
	Token string // ada's

	program string
	dir     string
	web     *exec.Cmd
}

// Start runs the Gitea at the path program, with its files in dir, and waits until it answers at addr.
func Start(ctx context.Context, program, dir, addr string) (*Server, error) {
	_, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "app.ini"), fmt.Appendf(nil, config, dir, port), 0o600); err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + addr, program: program, dir: dir}
	var log bytes.Buffer
	s.web = s.command(ctx, "web")
	s.web.Stdout = &log
	s.web.Stderr = &log
	if err := s.web.Start(); err != nil {
		return nil, err
	}
	if err = s.await(ctx); err == nil {
		s.Token, err = s.createUser(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("starting Gitea: %w\nits log ends:\n%s", err, log.Bytes()[max(0, log.Len()-1500):])
	}
	return s, nil
}

// Stop ends the server at once.
func (s *Server) Stop() {
	s.web.Process.Kill()
	s.web.Wait()
}

// command runs Gitea with none of the user's environment.
func (s *Server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, append(args, "--config", filepath.Join(s.dir, "app.ini"))...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + filepath.Dir(s.program) + ":/usr/bin:/bin"}
	cmd.WaitDelay = time.Second
	return cmd
}

// await polls, since Gitea does not say when it is ready.
func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/api/v1/version", nil)
	if err != nil {
		return err
	}
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
		if res, err := http.DefaultClient.Do(req); err == nil {
			return res.Body.Close()
		}
	}
	return ctx.Err()
}

func (s *Server) createUser(ctx context.Context) (token string, err error) {
	said, err := s.command(ctx, "admin", "user", "create", "--admin", "--username", "ada", "--email", "ada@example.com",
		"--random-password", "--must-change-password=false", "--access-token").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	match := tokenLine.FindSubmatch(said)
	if match == nil {
		return "", fmt.Errorf("no token in %q", said)
	}
	return string(match[1]), nil
}
