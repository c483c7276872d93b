// Package redistest runs Redis or Valkey servers for one test.
package redistest

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A Server listens on a loopback port until its test ends. It saves nothing unless it is sent SAVE.
type Server struct {
	URL  string
	Addr string

	t     testing.TB
	ready string // what its log says once it listens
	argv  []string
	cmd   *exec.Cmd
}

// Start runs the program that REDIS_SERVER names, or redis-server, with more arguments. Without it the test skips.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return start(t, "Ready to accept connections", append([]string{"--save", ""}, args...))
}

func start(t testing.TB, ready string, args []string) *Server {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"))
	if err != nil {
		t.Skipf("install redis-server to run this test: %v", err)
	}
	s := &Server{Addr: FreeAddr(t), t: t, ready: ready}
	s.URL = "redis://" + s.Addr
	host, port, _ := net.SplitHostPort(s.Addr)
	s.argv = slices.Concat([]string{program}, args, []string{"--bind", host, "--port", port, "--dir", t.TempDir()})
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// FreeAddr returns a loopback address at which nothing listens. It leaves the port in TIME_WAIT,
// where Linux gives it to nobody who asks for any port, but lets a server ask for this one.
func FreeAddr(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	near, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	far, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	far.Close() // The side that closes first is the one that waits.
	return l.Addr().String()
}

// Kill ends the server at once, if it is running.
func (s *Server) Kill() {
	if s.cmd != nil {
		s.cmd.Process.Kill()
		s.cmd.Wait()
		s.cmd = nil
	}
}

// Restart kills the server, and starts it at the same address with only what it has saved.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(s.argv[0], s.argv[1:]...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(out, &log)); lines.Scan(); {
		if strings.Contains(lines.Text(), s.ready) {
			go io.Copy(io.Discard, out)
			return
		}
	}
	s.t.Fatalf("%s did not start:\n%s", s.argv[0], &log)
}
