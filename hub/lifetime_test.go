package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// processOf returns the process that serves the tool desk__pid.
func processOf(t *testing.T, h mcp.Handler) int {
	t.Helper()
	res, err := client.New(h).CallTool(t.Context(), "desk__pid", nil)
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(res.Text())
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	process, _ := os.FindProcess(pid)
	deadline := time.After(time.Minute)
	for process.Signal(syscall.Signal(0)) == nil {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-deadline:
			t.Fatalf("process %d still runs", pid)
		}
	}
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals and a shell")
	}
}

func TestARemovedTokenEndsItsProcessAndANewSecretDoesNot(t *testing.T) {
	needUnix(t)
	setTokens(t)
	const content = `{"mcpServers": {"desk": {"command": "desk"}}, "auth": {"tokens": {%s}}}`
	f := serve(t, fmt.Sprintf(content, `"a": {"token": "${TOKEN_A}"}, "b": {"token": "${TOKEN_B}"}`))
	a, b := processOf(t, f.dialAs(tokenA, "", "")), processOf(t, f.dialAs(tokenB, "", ""))
	f.mustReload(fmt.Sprintf(content, `"b": {"token": "${TOKEN_C}"}`))
	awaitExit(t, a)
	if now := processOf(t, f.dialAs(tokenC, "", "")); now != b {
		t.Errorf("b's process was %d, and is %d", b, now)
	}
}

func TestAnIdleRestartIsAnnouncedThroughTheGuards(t *testing.T) {
	needUnix(t)
	h := open(t, `{"mcpServers": {"desk": {"command": "desk", "idle": "1s"}}}`, hub.Options{}).Handler("")
	awaitExit(t, processOf(t, h))
	wantIn(t, call(t, h, "desk__greet"), `"hello"},{"type":"text","text":"Toolbus: this server was restarted before this call, because it was idle.`)
}

// scriptedServer is a legacy server that announces no changes. Its tools answer with its version, "slow" once a file exists.
const scriptedServer = `
reply() { printf '{"jsonrpc":"2.0","id":%%s,"result":%%s}\n' "$1" "$2"; }
answer='{"content":[{"type":"text","text":"%[1]s"}]}'
while read -r line; do
	id=$(printf '%%s' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
	case $line in
	*'"initialize"'*) reply "$id" '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) reply "$id" '{"tools":[{"name":"%[1]s","inputSchema":{"type":"object"}},{"name":"slow","inputSchema":{"type":"object"}}]}' ;;
	*'"slow"'*) (while [ ! -e "$0.go" ]; do sleep 0.05; done; reply "$id" "$answer") & touch "$0.began" ;;
	*) [ -z "$id" ] || reply "$id" "$answer" ;;
	esac
done
`

func watchScript(t *testing.T) (h mcp.Handler, script string, build func(version string)) {
	needUnix(t)
	script = filepath.Join(t.TempDir(), "server.sh")
	build = func(version string) {
		if err := os.WriteFile(script+".new", fmt.Appendf(nil, scriptedServer, version), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(script+".new", script); err != nil {
			t.Fatal(err)
		}
	}
	build("first")
	const content = `{"mcpServers": {"s": {"command": "sh", "args": [%q], "protocol": "2025-11-25", "watch": true, "pins": false}}}`
	return open(t, fmt.Sprintf(content, script), hub.Options{}).Handler(""), script, build
}

func TestACallRightAfterABuildGetsTheNewProgram(t *testing.T) {
	h, _, build := watchScript(t)
	wantIn(t, call(t, h, "s__first"), `"first"`)
	build("second")
	got := call(t, h, "s__second")
	wantIn(t, got, `"second"`)
	wantIn(t, got, "its program changed")
}

func TestABuildIsAnnouncedAndCutsNoCallShort(t *testing.T) {
	h, script, build := watchScript(t)
	toolNames(t, h)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	notices := make(chan string, 16)
	go h.ServeMCP(ctx, &mcp.Request{
		Method: mcp.MethodListen,
		Params: mcp.Object{{Name: "notifications", Value: json.RawMessage(`{"toolsListChanged":true}`)}},
		Notify: func(n mcp.Notification) { notices <- n.Method },
	})
	<-notices // the acknowledgement
	slow := make(chan string, 1)
	go func() { slow <- call(t, h, "s__slow") }()
	for _, err := os.Stat(script + ".began"); err != nil && ctx.Err() == nil; _, err = os.Stat(script + ".began") {
		time.Sleep(10 * time.Millisecond)
	}
	build("second")
	wantIn(t, call(t, h, "s__first"), `"first"`) // This has seen the change, and the old process is still needed.
	if err := os.WriteFile(script+".go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantIn(t, <-slow, `"first"`)
	select {
	case <-notices:
	case <-ctx.Done():
		t.Fatal("the client was not told to list again")
	}
	if names := toolNames(t, h); !strings.Contains(names, "second") {
		t.Errorf("the tools are %s", names)
	}
}
