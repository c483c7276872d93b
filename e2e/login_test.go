package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

// protectedLogbook runs the logbook behind a provider, and returns its URL.
func protectedLogbook(t *testing.T, issuer string) string {
	addr := redistest.FreeAddr(t) // Its URL is the tokens' audience.
	return listenAs(t, logbook.with("-http", addr, "-issuer", issuer, "-resource", "http://"+addr+"/mcp")).url
}

// logIn runs a program that prints a login URL on stderr, signs in there, and returns the program's stdout.
// It pastes the redirect into the program, or else follows it as a browser would.
func logIn(t *testing.T, program command, issuer string, paste bool) string {
	t.Helper()
	argv := program(t)
	cmd := exec.CommandContext(deadline(t), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "BROWSER=true")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stdin, _ := cmd.StdinPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	loginURL, signedIn := regexp.MustCompile(regexp.QuoteMeta(issuer)+`/auth\?\S+`), false
	for lines := bufio.NewScanner(io.TeeReader(stderr, newStderr(t, argv))); lines.Scan(); {
		address := loginURL.FindString(lines.Text())
		if address == "" {
			continue
		}
		signedIn = true
		if redirect := signIn(t, address); paste {
			fmt.Fprintln(stdin, redirect)
		} else if page, err := http.Get(redirect); err != nil {
			t.Error(err)
		} else {
			page.Body.Close()
		}
	}
	if err := cmd.Wait(); err != nil || !signedIn {
		t.Fatalf("%q: %v; signed in: %v", argv, err, signedIn)
	}
	return stdout.String()
}

func TestLoginBehindARealProvider(t *testing.T) {
	issuer := startProvider(t).URL
	url := protectedLogbook(t, issuer)
	expect := func(wantStatus int, want string, args ...string) {
		t.Helper()
		argv := cli.with(args...)(t)
		cmd := exec.CommandContext(deadline(t), argv[0], argv[1:]...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != wantStatus || !strings.Contains(string(out), want) {
			t.Errorf("%q: %v with %s, want status %d and %q", args, cmd.ProcessState, out, wantStatus, want)
		}
	}
	search := []string{"call", url, "search_logbook", "query=transfer timeout"}
	closeTicket := []string{"call", url, "close_ticket", "ticket_id=OPS-1", "--yes"}

	expect(3, "toolbus login "+url, search...)
	logIn(t, cli.with("login", url, "--client-id", clientID), issuer, false)
	expect(0, "excerpt", search...)
	expect(3, `scope "tickets:write"`, closeTicket...)
	logIn(t, cli.with("login", url), issuer, true)
	expect(0, "OPS-1", closeTicket...)
	expect(0, "", "logout", url)
	expect(3, "toolbus login "+url, search...)
}

func TestTheTypeScriptClientLogsIn(t *testing.T) {
	issuer := startProvider(t).URL
	client := node("ts1-login.js").with(protectedLogbook(t, issuer), clientID, "search_logbook", `{"query":"transfer timeout"}`)
	if out := logIn(t, client, issuer, true); !strings.Contains(out, "excerpt") {
		t.Errorf("got %s", out)
	}
}
