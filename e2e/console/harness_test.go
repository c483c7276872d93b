// Package console_test drives the console in Chromium.
package console_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const patience = 60 * time.Second

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "toolbus-console-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binDir)
	for _, build := range [][]string{
		{"-C", "../..", "build", "-o", binDir, "./cmd/toolbus", "./examples/shop", "./examples/logbook"},
		{"build", "-o", binDir, "../peers/hostile"},
	} {
		if out, err := exec.Command("go", build...).CombinedOutput(); err != nil {
			log.Panicf("%v\n%s", err, out)
		}
	}
	os.Setenv("TOOLBUS_KEYRING", "off")
	os.Setenv("no_proxy", "127.0.0.1")
	m.Run()
}

type object = map[string]any

func program(name string, args ...string) object {
	return object{"command": filepath.Join(binDir, name), "args": append([]string{}, args...)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// configure gives the test a home of its own, with these servers and a rule that asks before a ticket is closed or some tools are called.
func configure(t *testing.T, servers object, ask ...string) {
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", home)
	if servers["logbook"] != nil {
		ask = append(ask, "logbook__close_ticket")
	}
	rules := []object{}
	for _, tool := range ask {
		rules = append(rules, object{"tool": tool, "action": "ask"})
	}
	config := object{"mcpServers": servers, "rules": rules}
	write(t, home, "toolbus.json", string(must(json.Marshal(config))))
}

// start runs toolbus until the test ends, and returns a function that gives the rest of its next line with a prefix.
func start(t *testing.T, args ...string) (next func(prefix string) string) {
	_, next = launch(t, args...)
	return next
}

// launch is start for a test that signals the process.
func launch(t *testing.T, args ...string) (_ *os.Process, next func(prefix string) string) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir, "toolbus"), args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	output := must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cmd.Wait() })
	lines, seen := bufio.NewScanner(output), []string(nil)
	return cmd.Process, func(prefix string) string {
		t.Helper()
		for i := 0; ; i++ {
			if i == len(seen) {
				if !lines.Scan() {
					t.Fatalf("toolbus ended without saying %q:\n%s", prefix, strings.Join(seen, "\n"))
				}
				seen = append(seen, lines.Text())
			}
			if rest, ok := strings.CutPrefix(seen[i], prefix); ok {
				return rest
			}
		}
	}
}

// host returns a client that cannot be asked, of a gateway in another process than the console's.
func host(t *testing.T) *client.Client {
	dialer := stdio.Dialer{Env: os.Environ()}
	c := client.New(dialer.Dial(filepath.Join(binDir, "toolbus"), "serve"))
	t.Cleanup(func() { c.Close() })
	return c
}

// openBeside returns the console of a gateway, and a client of that gateway.
func openBeside(t *testing.T) (tab, *client.Client) {
	next := start(t, "serve", "--no-auth", "--http", ":0", "--console", ":0")
	c := client.New(mcphttp.Dial(next("serving MCP at ")))
	t.Cleanup(func() { c.Close() })
	return open(t, savedLink(next)), c
}

// savedLink returns the console's link of a gateway that has no terminal.
func savedLink(next func(prefix string) string) string {
	return strings.TrimSpace(string(must(os.ReadFile(next("the console's link is in ")))))
}

// agreesAfter is a user who says yes once a channel is closed.
func agreesAfter(thinking <-chan struct{}) func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
	return func(ctx context.Context, _ *mcp.Elicitation) (*mcp.ElicitResult, error) {
		select {
		case <-thinking:
			return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{{Name: "confirm", Value: []byte("true")}}}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// A tab is the console in a browser of its own. An exception or a breach of the content security policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, link string) tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on PATH; run e2e/install")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(patience))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Source != "network" && (m.IsException() || m.Type == "error") {
				t.Errorf("the browser says: %v", m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); <-heard })
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1360, 760), chromedp.Navigate(link))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v; the page shows:\n%s", err, eval[string](b, "document.body.innerText"))
	}
}

func eval[T any](b tab, expression string) T {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))
}

// holding is the XPath of the elements with a tag whose text holds some.
func holding(tag, text string) string { return fmt.Sprintf(`//%s[contains(., '%s')]`, tag, text) }

func (b tab) see(tag, text string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(holding(tag, text)))
}

func (b tab) click(tag, text string) {
	b.t.Helper()
	b.do(chromedp.Click(holding(tag, text)))
}

// visit opens a view by the keyboard. A click could miss, since the tabs move when their counts arrive.
func (b tab) visit(view string) {
	b.t.Helper()
	b.see("a", view)
	b.do(chromedp.Focus(holding("a", view)))
	b.press(kb.Enter)
	b.do(chromedp.WaitReady(holding("title", view))) // It changes once the pages of the last view have had their teardown.
}

// field is the selector of the control for a property.
func field(name string) string { return `[data-field="` + name + `"]` }

func (b tab) fill(name, text string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(field(name))))
	b.press(text)
}

// press sends a key's text with its keydown, as a keyboard does. chromedp.KeyEvent types it even if the page prevents that.
func (b tab) press(keys string) {
	for _, r := range keys {
		k := kb.Keys[r]
		event := input.DispatchKeyEventParams{Type: "keyDown", Key: k.Key, Code: k.Code, Text: k.Text, WindowsVirtualKeyCode: k.Windows}
		must(chromedp.Call(b.ctx, input.DispatchKeyEvent, event))
		event.Type, event.Text = "keyUp", ""
		must(chromedp.Call(b.ctx, input.DispatchKeyEvent, event))
	}
}
