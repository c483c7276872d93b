package hub_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func keeperMain() {
	if err := hub.RunKeeper(context.Background()); err != nil {
		log.Fatal(err)
	}
	syscall.Exit(0)
}

// tallyMain is a server with state.
func tallyMain() {
	type none struct{}
	type named struct {
		Name string `json:"name"`
	}
	var count, waiting atomic.Int64
	s := server.New("tally", server.Config{})
	err := s.Add(
		server.Tool("count", func(context.Context, none) (string, error) {
			fmt.Fprintln(os.Stderr, "counting")
			return fmt.Sprint(count.Add(1)), nil
		}).Describe("Count the calls."),
		server.Tool("ask", func(ctx context.Context, _ none) (string, error) {
			waiting.Add(1)
			defer waiting.Add(-1)
			answer, err := server.Ask[named](ctx, "Who?")
			return answer.Name, err
		}).Describe("Ask for a name."),
		server.Tool("hang", func(ctx context.Context, _ none) (string, error) {
			waiting.Add(1)
			defer waiting.Add(-1)
			server.Progress(ctx, 1, 2, "waiting")
			<-ctx.Done()
			return "", ctx.Err()
		}).Describe("Never answer."),
		server.Tool("waiting", func(context.Context, none) (string, error) { return fmt.Sprint(waiting.Load()), nil }).Describe("Count the open calls."),
		server.Tool("connect", func(_ context.Context, in named) (string, error) {
			_, err := net.Dial("unix", in.Name)
			return fmt.Sprint(err), nil
		}).Describe("Connect to a socket."),
	)
	if err != nil {
		log.Fatal(err)
	}
	stdio.Serve(context.Background(), s)
	syscall.Exit(0)
}

// A user has a Toolbus folder with a config in it, and runs commands and windows there.
type user struct {
	*testing.T
	home   string
	starts atomic.Int32
}

func newUser(t *testing.T, entry string) *user {
	// The folder is too deep for a socket's address.
	u := &user{T: t, home: filepath.Join(t.TempDir(), strings.Repeat("deep", 30))}
	if err := os.Mkdir(u.home, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOOLBUS_HOME", u.home)
	u.configure(entry)
	t.Cleanup(func() {
		for _, k := range u.kept() {
			if err := k.Stop(context.Background()); err != nil {
				t.Error(err)
			}
		}
	})
	return u
}

func (u *user) configure(entry string) {
	if err := os.WriteFile(filepath.Join(u.home, "toolbus.json"), []byte(`{"mcpServers": {"s": {`+entry+`}}}`), 0o600); err != nil {
		u.Fatal(err)
	}
}

// connect stands for a new process. The end of the test closes the connection, if the caller has not.
func (u *user) connect(opts hub.Options) mcp.Conn {
	if opts.Keep == nil {
		opts.Keep = &hub.KeepOptions{Command: []string{"keeper"}}
	}
	opts.Keep.OnStart = func(hub.KeptServer) { u.starts.Add(1) }
	return u.connectAsGiven(opts)
}

// connectAsGiven is connect with no keeper, unless opts names one.
func (u *user) connectAsGiven(opts hub.Options) mcp.Conn {
	conn, err := u.open(opts).Server("s")
	if err != nil {
		panic(err)
	}
	u.Cleanup(func() { conn.Close() })
	return conn
}

func (u *user) open(opts hub.Options) *hub.Hub {
	cfg, err := config.Load(filepath.Join(u.home, "toolbus.json"))
	if err != nil {
		panic(err)
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	h, err := hub.Open(u.Context(), cfg, opts)
	if err != nil {
		panic(err)
	}
	u.Cleanup(func() { h.Close() })
	return h
}

// run is one command that calls a tool.
func (u *user) run(tool string) string { return u.runWith(hub.Options{}, tool) }

func (u *user) runWith(opts hub.Options, tool string) string {
	opts.Mode = hub.Direct
	conn := u.connect(opts)
	defer conn.Close()
	return u.text(client.New(conn), tool)
}

func (u *user) text(c *client.Client, tool string) string {
	res, err := c.CallTool(u.Context(), tool, nil)
	if err != nil {
		return err.Error()
	}
	return res.Text()
}

func (u *user) kept() []hub.KeptServer {
	kept, err := hub.Kept()
	if err != nil {
		u.Fatal(err)
	}
	return kept
}

func (u *user) only() hub.KeptServer {
	u.Helper()
	kept := u.kept()
	if len(kept) != 1 {
		u.Fatalf("kept: %+v", kept)
	}
	return kept[0]
}

func (u *user) socket() string {
	sockets, _ := filepath.Glob(filepath.Join(u.home, "kept", "*.sock"))
	if len(sockets) != 1 {
		u.Fatalf("sockets: %q", sockets)
	}
	return sockets[0]
}

func (u *user) want(got, want string) {
	u.Helper()
	if got != want {
		u.Errorf("got %q, want %q", got, want)
	}
}

// await polls, since other processes tell this one nothing.
func (u *user) await(what string, done func() bool) {
	u.Helper()
	deadline := time.After(30 * time.Second)
	for tick := time.Tick(10 * time.Millisecond); !done(); {
		select {
		case <-tick:
		case <-deadline:
			u.Fatalf("still waiting for %s", what)
		}
	}
}

// awaitEnd waits for a keeper and its server without speaking to it, which would make it check.
func (u *user) awaitEnd(k hub.KeptServer) {
	u.Helper()
	if len(k.ServerPIDs) == 0 {
		u.Fatal("the keeper names no server")
	}
	for _, pid := range append(k.ServerPIDs, k.PID) {
		u.await(fmt.Sprint("the end of ", pid), func() bool {
			if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); strings.Contains(string(stat), ") Z ") {
				return true // A container may have nothing that reaps orphans.
			}
			p, err := os.FindProcess(pid)
			return err != nil || errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
		})
	}
}

func withTallyOfEachEra(t *testing.T, test func(*user)) {
	for _, revision := range bothEras {
		t.Run(revision, func(t *testing.T) { test(newUser(t, `"command": "tally", "protocol": "`+revision+`"`)) })
	}
}

func TestAKeptServerHoldsItsStateUntilItIsStopped(t *testing.T) {
	withTallyOfEachEra(t, func(u *user) {
		u.want(u.run("count"), "1")
		u.want(u.run("count"), "2")
		k := u.only()
		if k.Name != "s" || k.Idle != 15*time.Minute || u.starts.Load() != 1 {
			u.Errorf("%d starts of %+v", u.starts.Load(), k)
		}
		if err := k.Stop(u.Context()); err != nil {
			u.Fatal(err)
		}
		u.awaitEnd(k)
		u.want(u.run("count"), "1")
	})
}

func TestTwentyCommandsStartOneKeeperAndEachCallRunsOnce(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	counts := make([]int, 20)
	var commands sync.WaitGroup
	for i := range counts {
		commands.Go(func() { counts[i], _ = strconv.Atoi(u.run("count")) })
	}
	commands.Wait()
	slices.Sort(counts)
	if counts[0] != 1 || counts[19] != 20 || len(slices.Compact(counts)) != 20 || u.starts.Load() != 1 {
		t.Errorf("%d starts gave %v", u.starts.Load(), counts)
	}
}

func TestWhatKeepsServersApart(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	u.want(u.run("count"), "1")
	t.Setenv("TERM", "another")
	t.Setenv("LC_CTYPE", "C.utf8")
	t.Setenv("NOT_INHERITED", "1")
	u.want(u.run("count"), "2")

	u.want(u.runWith(hub.Options{Keep: &hub.KeepOptions{Command: []string{"keeper"}, Session: "other"}}, "count"), "1")
	u.want(u.runWith(hub.Options{Overrides: hub.Overrides{Roots: []string{t.TempDir()}}}, "count"), "1")
	u.want(u.runWith(hub.Options{Overrides: hub.Overrides{Protocol: bothEras[1]}}, "count"), "1")
	t.Setenv("AWS_PROFILE", "another")
	u.want(u.run("count"), "1")
	t.Chdir(t.TempDir())
	u.want(u.run("count"), "1")
}

func TestQuestionsProgressAndCancellationCrossAKeeper(t *testing.T) {
	withTallyOfEachEra(t, func(u *user) {
		c := client.New(u.connect(hub.Options{Mode: hub.Direct}))
		ctx, cancel := context.WithCancel(u.Context())
		defer cancel()
		c.OnProgress = func(mcp.Progress) { cancel() }
		c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Split([]byte(`{"name":"Ada"}`))}, nil
		}
		u.want(u.text(c, "ask"), "Ada")
		if _, err := c.CallTool(ctx, "hang", nil); !errors.Is(err, context.Canceled) {
			u.Errorf("got %v", err)
		}
		u.await("the cancellation", func() bool { return u.text(c, "waiting") == "0" })
	})
}

func TestAQuestionEndsWithTheCommandThatWasAsked(t *testing.T) {
	u := newUser(t, `"command": "tally", "protocol": "2025-11-25"`)
	conn := u.connect(hub.Options{Mode: hub.Direct})
	meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}}
	res, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "ask", Meta: meta})
	if err != nil || res.Type != mcp.InputRequired {
		t.Fatal(res, err)
	}
	conn.Close()
	u.await("the command to leave", func() bool { return u.only().Clients == 0 })
	retry := &mcp.Request{Method: mcp.MethodCallTool, Name: "ask", Meta: meta, State: res.State}
	_, err = u.connect(hub.Options{Mode: hub.Direct}).ServeMCP(t.Context(), retry)
	wantIn(t, fmt.Sprint(err), "requestState has expired")
}

func TestAKeptServerAnswersAsAChildDoes(t *testing.T) {
	for _, entry := range []string{
		`"command": "desk", "maxMessageMB": 1`,
		`"command": "desk", "maxMessageMB": 1, "protocol": "2025-06-18"`,
		`"command": "no-such-program"`,
		`"command": "leaky", "env": {"KEY": "sk-0123456789abcdef0123"}`,
	} {
		t.Run("", func(t *testing.T) {
			u := newUser(t, entry)
			kept := u.connect(hub.Options{Mode: hub.Direct})
			own := u.connectAsGiven(hub.Options{Mode: hub.Direct})
			for _, req := range []mcp.Request{
				{Method: mcp.MethodDiscover},
				{Method: mcp.MethodListTools},
				{Method: mcp.MethodCallTool, Name: "greet"},
				{Method: mcp.MethodCallTool, Name: "missing"},
				{Method: mcp.MethodCallTool, Name: "large"},
			} {
				describe := func(conn mcp.Conn) string {
					res, err := conn.ServeMCP(t.Context(), &req)
					if err == nil {
						return fmt.Sprintf("%s %s", res.Fields.JSON(), res.Meta.JSON())
					}
					refusal, refused := errors.AsType[*mcp.Error](err)
					text := regexp.MustCompile(`\d{4}/\S+ \S+`).ReplaceAllString(err.Error(), "TIME")
					return fmt.Sprint(text, refused && refusal.FromPeer, errors.Is(err, mcp.ErrInterrupted))
				}
				u.want(describe(kept), describe(own))
			}
			u.only()
		})
	}
}

func TestAKeptServersStderrReachesWhoAsksForIt(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	r, w := io.Pipe()
	defer r.Close()
	conn := u.connect(hub.Options{Mode: hub.Direct, Stderr: func() io.Writer { return w }})
	u.want(u.text(client.New(conn), "count"), "1")
	var word string
	fmt.Fscan(r, &word)
	u.want(word, "counting")
}

func TestAKeepersWarningsReachTheCommandWithoutSecrets(t *testing.T) {
	needUnix(t)
	const secret = "hunter2-hunter2-hunter2"
	u := newUser(t, `"command": "sh", "args": ["-c", "echo banner $API_KEY; exec tally"], "env": {"API_KEY": "`+secret+`"}`)
	var logged strings.Builder
	u.want(u.runWith(hub.Options{Logger: slog.New(slog.NewTextHandler(&logged, nil))}, "count"), "1")
	wantIn(t, logged.String(), `level=WARN msg="skipped a line`)
	wantIn(t, logged.String(), "banner")
	if strings.Contains(logged.String(), secret) {
		t.Error(logged.String())
	}
	filepath.WalkDir(u.home, func(path string, _ os.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); filepath.Base(path) != "toolbus.json" && strings.Contains(string(content), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return nil
	})
}

func TestAKeeperEnds(t *testing.T) {
	for name, cause := range map[string]func(*user, hub.KeptServer){
		"when its entry changes": func(u *user, _ hub.KeptServer) { u.configure(`"command": "tally", "args": ["new"]`) },
		"when it is disabled":    func(u *user, _ hub.KeptServer) { u.configure(`"command": "tally", "disabled": true`) },
		"with Toolbus's folder":  func(u *user, _ hub.KeptServer) { os.RemoveAll(u.home) },
		"with its server if it is killed": func(u *user, k hub.KeptServer) {
			p, _ := os.FindProcess(k.PID)
			p.Kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, `"command": "tally"`)
			u.want(u.run("count"), "1")
			k := u.only()
			cause(u, k)
			u.awaitEnd(k)
			u.kept()
			if left, _ := filepath.Glob(filepath.Join(u.home, "kept", "*.sock")); left != nil {
				t.Errorf("left %q", left)
			}
		})
	}
	t.Run("when it is idle", func(t *testing.T) {
		u := newUser(t, `"command": "tally", "idle": "1s"`)
		conn := u.connect(hub.Options{Mode: hub.Direct})
		u.want(u.text(client.New(conn), "count"), "1")
		k := u.only()
		conn.Close()
		u.awaitEnd(k)
	})
}

func TestAKeeperOutlastsEditsThatDoNotChangeItsChild(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	u.want(u.run("count"), "1")
	u.configure(`"command": `)
	u.only()
	u.configure(`"command": "tally", "tools": ["count"]`)
	u.only()
	u.want(u.run("count"), "2")
}

func TestACallIsNotSentAgainWhenItsKeeperDies(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	c := client.New(u.connect(hub.Options{Mode: hub.Direct}))
	u.want(u.text(c, "count"), "1")
	keeper, _ := os.FindProcess(u.only().PID)
	c.OnProgress = func(mcp.Progress) { keeper.Kill() }
	if _, err := c.CallTool(t.Context(), "hang", nil); !errors.Is(err, mcp.ErrInterrupted) {
		t.Errorf("got %v", err)
	}
	after := u.text(c, "waiting")
	if !strings.HasPrefix(after, "0") || !strings.Contains(after, "restarted before this call") {
		t.Errorf("the next call got %q", after)
	}
}

func TestWorkIsDoneWithoutAKeeper(t *testing.T) {
	for _, command := range []string{"no-such-program", "leaky"} {
		u := newUser(t, `"command": "tally"`)
		var reported string
		opts := hub.Options{Keep: &hub.KeepOptions{Command: []string{command}}, Report: func(message string) { reported = message }}
		u.want(u.runWith(opts, "count"), "1")
		wantIn(t, reported, `"s" is not kept`)
	}
}

func TestWindowsShareAServerWhileOneIsConnected(t *testing.T) {
	for _, inherit := range []bool{false, true} {
		t.Run(fmt.Sprint("inherit=", inherit), func(t *testing.T) {
			u := newUser(t, `"command": "tally", "shared": true`)
			t.Setenv("TMUX_PANE", "%1")
			first := u.connect(hub.Options{Inherit: inherit})
			u.want(u.text(client.New(first), "count"), "1")
			t.Setenv("TMUX_PANE", "%2")
			second := u.connect(hub.Options{Inherit: inherit})
			u.want(u.text(client.New(second), "count"), "2")
			first.Close()
			u.want(u.text(client.New(second), "count"), "3")
			k := u.only()
			if inherit {
				t.Setenv("SOME_ACCOUNT", "another")
				u.want(u.text(client.New(u.connect(hub.Options{Inherit: true})), "count"), "1")
			}
			second.Close()
			u.awaitEnd(k)
		})
	}
}

func TestWhatIsNotKept(t *testing.T) {
	for entry, opts := range map[string]hub.Options{`"command": "tally"`: {}, `"command": "tally", "shared": true`: {HTTP: true}} {
		u := newUser(t, entry)
		u.want(u.text(client.New(u.connect(opts)), "count"), "1")
		if kept := u.kept(); kept != nil {
			t.Errorf("%s: %+v", entry, kept)
		}
	}
}
