package cli_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

func TestReplicaMakesNoTokenOfItsOwn(t *testing.T) {
	home := t.TempDir()
	writeConfig(t, home, `{"redis": "`+redistest.Start(t).URL+`", "mcpServers": {}}`)
	path := filepath.Join(home, "http-token")

	// The address is one that serve would refuse too, but only once it had a token.
	cmd := exec.CommandContext(t.Context(), "toolbus", "serve", "--http", "127.0.0.1:99999")
	cmd.Env = append(os.Environ(), "TOOLBUS_HOME="+home, "TOOLBUS_KEYRING=off")
	said, _ := cmd.CombinedOutput()
	wantIn(t, string(said), "replicas must accept the same callers")
	if _, err := os.Stat(path); err == nil {
		t.Error("the replica made a token")
	}

	if err := os.WriteFile(path, []byte(tokenA+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServe(t, home).listening()
	s.post(http.StatusOK, "", initialize, "Authorization", "Bearer "+tokenA)
	s.post(http.StatusUnauthorized, "", initialize, "Authorization", "Bearer "+tokenB)
}
