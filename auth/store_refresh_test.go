package auth_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
)

func TestProcessesShareOneRefresh(t *testing.T) {
	if url := os.Getenv("CHILD_SERVER"); url != "" {
		client := http.Client{Transport: &auth.Client{ServerURL: url, Store: openStore(t, os.Getenv("CHILD_STORE"))}}
		use := func() {
			resp, err := client.Get(url)
			if err != nil || resp.StatusCode != http.StatusOK {
				t.Fatal(resp, err)
			}
			resp.Body.Close()
		}
		use()
		fmt.Println("holding the token")
		io.ReadAll(os.Stdin)
		use()
		return
	}
	issuer, dir := authtest.Start(t), t.TempDir()
	server := httptest.NewServer(issuer.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	defer server.Close()
	c := &auth.Client{ServerURL: server.URL + "/mcp", Store: openStore(t, dir), Browser: &auth.Browser{Open: authtest.Visit}}
	if err := c.LogIn(t.Context()); err != nil {
		t.Fatal(err)
	}

	gate, release, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	children := map[*exec.Cmd]*bufio.Reader{}
	for range 20 {
		child := childTest(t, "CHILD_SERVER="+c.ServerURL, "CHILD_STORE="+dir)
		child.Stdin = gate
		out, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		children[child] = bufio.NewReader(out)
		children[child].ReadString('\n')
	}
	issuer.Expire()
	release.Close()
	for child, out := range children {
		said, _ := io.ReadAll(out)
		if err := child.Wait(); err != nil {
			t.Errorf("a process failed: %v\n%s", err, said)
		}
	}
	if n := len(issuer.Requests("refresh_token")); n != 1 {
		t.Errorf("%d refreshes, want 1", n)
	}
}
