package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// A typist runs toolbus on a pseudo-terminal.
type typist struct {
	*testing.T
	terminal *os.File
	unread   string
}

func startTypist(t *testing.T, args ...string) (*typist, *exec.Cmd) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	check(err)
	check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	check(err)
	terminal := os.NewFile(uintptr(fd), "ptmx")
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	defer device.Close()
	cmd := exec.CommandContext(t.Context(), "toolbus", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	check(cmd.Start())
	t.Cleanup(func() { cmd.Wait(); terminal.Close() })
	return &typist{T: t, terminal: terminal}, cmd
}

// press types keys, and waits for each text in turn.
func (u *typist) press(keys string, texts ...string) {
	u.Helper()
	u.terminal.WriteString(keys)
	u.terminal.SetReadDeadline(time.Now().Add(10 * time.Second))
	for _, text := range texts {
		for buf := make([]byte, 4096); !strings.Contains(u.unread, text); {
			n, err := u.terminal.Read(buf)
			if u.unread += string(buf[:n]); err != nil {
				u.Fatalf("after %q there is no %q in %q: %v", keys, text, u.unread, err)
			}
		}
		_, u.unread, _ = strings.Cut(u.unread, text)
	}
}

// enter types at the next prompt.
func (u *typist) enter(keys string, texts ...string) {
	u.Helper()
	u.press("", "\x1b[?2004h> ")
	u.press(keys, texts...)
}

// library has what desk lacks: completions, and a tool that samples.
func library() mcp.Handler {
	title := func(_ context.Context, in named) (string, error) { return "The book " + in.Name, nil }
	titles := func(context.Context, string, map[string]string) ([]string, error) { return []string{"emma"}, nil }
	s := server.New("library", server.Config{})
	err := s.Add(
		server.Resource("book://{name}/text", title).Complete("name", titles).Describe("A book."),
		server.Prompt("review", title).Complete("name", titles).Describe("A book."),
		server.Tool("blurb", func(ctx context.Context, _ struct{}) (string, error) {
			res, err := server.Sample(ctx, mcp.Sampling{MaxTokens: 9, Messages: []mcp.SamplingMessage{{Role: mcp.User, Content: mcp.Blocks{mcp.Text("praise")}}}})
			if err != nil {
				return "", err
			}
			return res.Content[0].Text, nil
		}).Describe("Write a blurb."),
	)
	if err != nil {
		panic(err)
	}
	return s
}

const (
	placeOrder      = `call desk__place_order {"id":"7"}` + "\r"
	approvalChoices = "[N]o: "
)

// setUpChat gives toolbus a model, and the servers desk and library.
func setUpChat(t *testing.T, api http.HandlerFunc) {
	model, books := httptest.NewServer(api), httptest.NewServer(&mcphttp.Server{Handler: library()})
	t.Cleanup(model.Close)
	t.Cleanup(books.Close)
	dir := t.TempDir()
	for name, value := range map[string]string{
		"TOOLBUS_HOME": dir, "TOOLBUS_KEYRING": "off", "TOOLBUS_MODEL": "compatible/m", "OPENAI_BASE_URL": model.URL, "TERM": "xterm", "NO_COLOR": "",
	} {
		t.Setenv(name, value)
	}
	os.WriteFile(filepath.Join(dir, "toolbus.json"), fmt.Appendf(nil,
		`{"mcpServers": {"desk": {"command": "fixture", "args": ["desk"]}, "library": {"url": "%s/mcp"}}}`, books.URL), 0o600)
}

// typeAhead starts a chat and sends a message. It types keys while the model works, and waits for their echo.
func typeAhead(t *testing.T, message, keys, echo string) *typist {
	asked, typed := make(chan struct{}), make(chan struct{})
	wait := sync.OnceFunc(func() {
		close(asked)
		select {
		case <-typed:
		case <-t.Context().Done():
		}
	})
	setUpChat(t, func(w http.ResponseWriter, r *http.Request) { wait(); scriptedModel(w, r) })
	u, _ := startTypist(t, "chat")
	u.enter(message, "\x1b[?2004l")
	<-asked
	u.press(keys, echo)
	close(typed)
	return u
}

func TestLinesPastedWhileTheModelWorksAreOneMessage(t *testing.T) {
	u := typeAhead(t, "hello\r", "one\r/new\r@note://eve", "@note://eve")
	u.enter("", "[paste 1: 3 lines]")
	u.press("\r", "heard 4: one\r\n/new\r\n@note://eve")
}

func TestHalfALineTypedBeforeAQuestionDoesNotAnswerIt(t *testing.T) {
	u := typeAhead(t, placeOrder, "always", "always")
	u.press("", approvalChoices)
	u.press("\r", "did not approve")
	u.enter(" ask first\r", ": always ask first")
}

func TestChatOnATerminal(t *testing.T) {
	setUpChat(t, scriptedModel)
	const order, choices = placeOrder, approvalChoices

	u, cmd := startTypist(t, "chat", "--allow", "desk__close", "--allow", "desk__hang", "--allow", "library__*")
	u.enter("/he\t\r", "/servers", "/library__review name=")
	u.enter("\x1b[200~one\r@note://eve\x1b[201~\r", "[paste 1: 2 lines]", "heard 2: one\r\n@note://eve")
	u.enter("garble\r", `a\x1b[2Jb`)
	u.enter("@bo\t\t\r", "book://emma/text", "The book emma")
	u.enter("/lib\t\t\t\r", "name=emma", "The book emma")

	// What was typed before a question does not answer it.
	u.enter(order+"y\r", `with {"id":"7"}?`, choices)
	u.press("n\r", "did not approve", ": y\r\n")
	u.enter(order, choices)
	u.press("y\r", `"count":1`)
	u.enter(order, choices)
	u.press("\x03", "Interrupted.")
	u.enter("\x1b[A\r", choices)
	u.press("a\r", `"count":1`)
	u.enter(order, `"count":1`)

	u.enter("call desk__close {}\r", "The server (desk) asks:", "[y/N] ")
	u.press("y\r", "closed")
	u.enter("call library__blurb {}\r", "the server library to use the model", "praise", choices)
	u.press("y\r", "heard 1: praise")

	u.enter("stall\r", "\x1b[1mso far")
	u.press("\x03", "Interrupted.")
	u.enter("call desk__hang {}\r", "-> desk__hang")
	u.press("\x03", "<- desk__hang", "Interrupted.")
	u.enter("/servers of\td\t\r", "desk             off")
	u.enter(order, "switched off")
	u.enter("/servers on desk\r", "on, 6 tools")
	u.enter("/tools\r", "library__blurb")
	u.enter("/usage\r", "0 tokens in")
	u.enter("/save work\r", "work.json")
	u.enter("/new\r")
	u.enter("fresh\r", "heard 2: fresh")
	u.enter("/resume w\t\r", "Resumed work")
	u.enter("\x03", "/exit leaves")
	u.enter("\x04", "--resume work")
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}

	// An answer of always does not count for a script.
	if out, err := exec.Command("toolbus", "chat", "--resume", "work", "-p", strings.TrimSpace(order)).CombinedOutput(); err != nil || !strings.Contains(string(out), "add --allow") {
		t.Errorf("%v: %s", err, out)
	}
	u, _ = startTypist(t, "chat", "--resume")
	u.press("", "Resumed work")
	u.enter("\x1b[A", "/resume work")
}

func TestSlashResumeKeepsAConversationsProfileAndConfig(t *testing.T) {
	const config = `{"mcpServers": {"desk": {"command": "fixture", "args": ["desk"]}}, "profiles": {"reading": ["desk__getenv"]}, "search": "on"}`
	setUpChat(t, scriptedModel)
	writeConfig(t, os.Getenv("TOOLBUS_HOME"), config)
	other := t.TempDir()
	writeConfig(t, other, config)
	for name, flags := range map[string][]string{"narrow": {"--profile", "reading"}, "other": {"--config", filepath.Join(other, "toolbus.json")}} {
		u, _ := startTypist(t, append([]string{"chat"}, flags...)...)
		u.enter("hello\r", "heard")
		u.enter("/save "+name+"\r", "Saved as")
	}

	u, _ := startTypist(t, "chat")
	u.enter("/resume other\r", "toolbus chat --resume other")
	u.enter("/resume narrow\r", `under the profile "reading"`)
	u.enter(placeOrder, "unknown tool")
	u.enter("/new\r")
	u.enter(placeOrder, "unknown tool")
}

func TestChatAllowsADestinationForTheConversation(t *testing.T) {
	setUpChat(t, scriptedModel)
	writeConfig(t, os.Getenv("TOOLBUS_HOME"), `{"mcpServers": {"desk": {"command": "fixture", "args": ["desk"],
		"labels": {"place_order": ["untrusted", "private", "outbound"]}}}}`)
	u, _ := startTypist(t, "chat", "--allow", "desk__place_order")
	u.enter(placeOrder, `"count":1`)
	u.enter(placeOrder, "[d]estination", approvalChoices)
	u.press("d\r", `"count":1`)
	u.enter(placeOrder, `"count":1`)
}

func TestAlwaysHoldsOnlyInTheFolderWhereItWasGiven(t *testing.T) {
	setUpChat(t, scriptedModel)
	u, _ := startTypist(t, "chat")
	u.enter(placeOrder, approvalChoices)
	u.press("a\r", `"count":1`)
	u.enter("\x04", "--resume")

	u, _ = startTypist(t, "chat", "--resume")
	u.enter(placeOrder, `"count":1`)
	u.enter("\x04", "--resume")

	t.Chdir(t.TempDir())
	u, _ = startTypist(t, "chat", "--resume")
	u.press("", "need approval again")
	u.enter(placeOrder, approvalChoices)
}

func TestAnAnswerCanCoverTheRestOfAScript(t *testing.T) {
	setUpChat(t, scriptedModel)
	os.WriteFile(filepath.Join(os.Getenv("TOOLBUS_HOME"), "toolbus.json"),
		[]byte(`{"mcpServers": {"desk": {"command": "fixture", "args": ["desk"]}}, "scripts": true}`), 0o600)
	const orders = `call run_script {"code":"for (const id of 'abc') await call('desk__place_order', {id})"}` + "\r"
	u, _ := startTypist(t, "chat")
	u.enter("/tools\r", "run_script (built in)")
	u.enter(orders, "| for (const id", "[s]cript", approvalChoices)
	u.press("s\r", `ok {"id":"c"}`, "<- run_script")
	u.enter(orders, approvalChoices)
	u.press("n\r", "did not approve")
}
