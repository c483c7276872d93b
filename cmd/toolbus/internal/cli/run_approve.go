package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// attended returns a context in which the guards put their questions about the script's calls to the terminal.
// Servers' questions take another way, so that neither --yes nor --answer can approve a call.
func (r *scriptRun) attended(ctx context.Context) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.script == nil {
		running := serving.ScriptFrom(ctx)
		r.script = &serving.Script{ID: running.ID, Hold: running.Hold, Elicit: r.askApproval}
	}
	return serving.WithScript(ctx, r.script)
}

// askApproval answers a guard's form. After an error, the guard holds the call.
func (r *scriptRun) askApproval(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	r.asking.Lock()
	defer r.asking.Unlock()
	r.screen.ClearProgress()
	d, err := terminal.OpenDialog(ctx, r.in)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	d.Print(mcp.Split(params).Text("message") + "\n")
	accept := func(extent guard.Extent) json.RawMessage {
		return fmt.Appendf(nil, `{"action":"accept","content":{"allow":%q}}`, extent)
	}
	for {
		line, err := d.Ask(ctx, "Allow it? [y]es, once; this tool for the rest of this [s]cript; [N]o: ")
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		switch strings.ToLower(strings.TrimSpace(line)) {
		case "y", "yes":
			return accept(guard.Once), nil
		case "s", "script":
			return accept(guard.ForScript), nil
		case "", "n", "no":
			return json.RawMessage(`{"action":"decline"}`), nil
		}
	}
}

// refuseHeld says why a script's call was held. On a terminal, the person has said no
// so quickly that the guard took it for a client with nobody at it.
func (s *session) refuseHeld(_ context.Context, call guard.Approval) error {
	if terminal.IsTerminal(os.Stdin) {
		return errDeclined
	}
	return s.nobodyToAsk(call)
}
