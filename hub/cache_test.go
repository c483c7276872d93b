package hub_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// shelfMain notes each start in the file $STARTS. It has a tool for each file in its folder, and one more with $SHELF_TOKEN.
// If one of the files is "gallery", it offers clients that draw pages only the tool "exhibit".
func shelfMain() {
	starts, err := os.OpenFile(os.Getenv("STARTS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	starts.WriteString("x")
	where := func(context.Context, struct{}) (string, error) { return os.Getwd() }
	s := server.New("shelf", server.Config{Instructions: "Mind the shelf."})
	s.Add(server.Tool("where", where).Describe("Name the folder.").ReadOnly())
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		s.Add(server.Tool(entry.Name(), where).Describe("Take it down."))
	}
	if os.Getenv("SHELF_TOKEN") != "" {
		s.Add(server.Tool("members_only", where).Describe("For one account."))
	}
	gallery := server.New("shelf", server.Config{Instructions: "Mind the shelf."})
	gallery.Add(server.Tool("exhibit", where).Describe("Show it."))
	_, noGallery := os.Stat("gallery")
	stdio.Serve(context.Background(), mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if noGallery == nil && req.DrawsPages() {
			return gallery.ServeMCP(ctx, req)
		}
		return s.ServeMCP(ctx, req)
	}))
	syscall.Exit(0)
}

// A shelf is the config of one such server, which many Hubs open in turn.
type shelf struct {
	*fixture
	starts   string
	revision string
	settings string // more members of its entry
}

func inBothEras(t *testing.T, test func(*testing.T, *shelf)) {
	for _, revision := range bothEras {
		t.Run(revision, func(t *testing.T) {
			enterFolder(t)
			test(t, &shelf{fixture: open(t, "{}", hub.Options{}), starts: filepath.Join(t.TempDir(), "starts"), revision: revision})
		})
	}
}

// enterFolder moves to a new folder that holds some files.
func enterFolder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range files {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// reopen closes the Hub, and opens another on the same files, as the next process would.
func (s *shelf) reopen(opts hub.Options) {
	s.t.Helper()
	s.Close()
	s.config = s.parse(fmt.Sprintf(`{"mcpServers": {"shelf": {"command": "shelf", "protocol": %q, "env": {"STARTS": %q} %s}}}`, s.revision, s.starts, s.settings))
	opts.Logger = slog.New(slog.DiscardHandler)
	var err error
	if s.Hub, err = hub.Open(s.t.Context(), s.config, opts); err != nil {
		s.t.Fatal(err)
	}
	os.Remove(s.starts)
}

func (s *shelf) fill(wrapped bool) {
	s.t.Helper()
	s.reopen(hub.Options{Mode: hub.Inspect})
	if err := s.FillCache(s.t.Context(), s.config.Servers[0], wrapped); err != nil {
		s.t.Fatal(err)
	}
}

// session opens the next Hub, and returns the shelf as a host reaches it.
func (s *shelf) session(wrapped bool) mcp.Handler {
	s.reopen(hub.Options{Inherit: wrapped})
	if wrapped {
		return s.server("shelf")
	}
	return s.Handler("")
}

func (s *shelf) approve() {
	s.t.Helper()
	reviews, err := s.Review(s.t.Context(), s.config.Servers[0])
	if err == nil {
		err = s.Parts().Pins.Approve(reviews...)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) wantStarted(want bool) {
	s.t.Helper()
	if _, err := os.Stat(s.starts); (err == nil) != want {
		s.t.Errorf("the server was started: %t, want %t", err == nil, want)
	}
}

func listTools(t *testing.T, h mcp.Handler) string {
	return outcome(t.Context(), h, mcp.MethodListTools, "")
}

func wantNotIn(t *testing.T, got, unwanted string) {
	t.Helper()
	if strings.Contains(got, unwanted) {
		t.Errorf("want no %q in %s", unwanted, got)
	}
}

func listenForTools(t *testing.T, h mcp.Handler) chan string {
	notices := make(chan string, 100)
	go h.ServeMCP(t.Context(), &mcp.Request{
		Method: mcp.MethodListen,
		Params: mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(mcp.Subscription{Tools: true})}},
		Notify: func(n mcp.Notification) { notices <- n.Method },
	})
	wantIn(t, await(t, notices), mcp.NotifySubscribed)
	return notices
}

// drawingPages returns h as a host that draws pages reaches it.
func drawingPages(h mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		own := *req
		own.Meta = req.Meta.With(mcp.MetaClientCapabilities, []byte(`{"extensions":{"`+mcp.ExtensionUI+`":{"mimeTypes":["`+mcp.PageMIMEType+`"]}}}`))
		return h.ServeMCP(ctx, &own)
	})
}

func TestAFilledCacheServesHostsWithAndWithoutPages(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		for file, forPages := range map[string]string{"book": "where", "gallery": "exhibit"} {
			t.Run(fmt.Sprint(file, " wrapped=", wrapped), func(t *testing.T) {
				inBothEras(t, func(t *testing.T, s *shelf) {
					enterFolder(t, file)
					s.fill(wrapped)
					wantIn(t, listTools(t, drawingPages(s.session(wrapped))), forPages)
					s.wantStarted(false)
					plain := listTools(t, s.session(wrapped))
					wantIn(t, plain, "where")
					wantNotIn(t, plain, "exhibit")
					s.wantStarted(false)
				})
			})
		}
	}
}

func TestAFilledCacheAnswersAsTheServerWouldAndStartsNothing(t *testing.T) {
	inBothEras(t, func(t *testing.T, s *shelf) {
		s.fill(true)
		bare, err := s.Dial(s.config.Servers[0])
		if err != nil {
			t.Fatal(err)
		}
		wantTools := listTools(t, bare)
		wantDiscovery := outcome(t.Context(), bare, mcp.MethodDiscover, "")
		bare.Close()

		project := enterFolder(t)
		t.Setenv("HOST_API_KEY", apiToken)
		wrapped := s.session(true)
		found := mcp.Split([]byte(outcome(t.Context(), wrapped, mcp.MethodDiscover, "")))
		for _, member := range mcp.Split([]byte(wantDiscovery)) {
			wantIn(t, string(found.Get(member.Name)), string(member.Value))
		}
		listenForTools(t, wrapped)
		wantIn(t, wantTools, string(rawjson.Get([]byte(listTools(t, wrapped)), "tools")))
		outcome(t.Context(), wrapped, mcp.MethodListPrompts, "")
		outcome(t.Context(), wrapped, mcp.MethodListResources, "")
		s.wantStarted(false)

		wantIn(t, call(t, wrapped, "where"), filepath.Base(project))
		if starts, _ := os.ReadFile(s.starts); len(starts) != 1 {
			t.Errorf("the server was started %d times", len(starts))
		}
		wantIn(t, s.auditLines("shelf__where"), `"outcome":"ok"`)
	})
}

func TestACachedListIsCorrectedWhenTheServerRuns(t *testing.T) {
	inBothEras(t, func(t *testing.T, s *shelf) {
		enterFolder(t, "atlas")
		s.fill(true)
		enterFolder(t)
		wrapped := s.session(true)
		wantIn(t, listTools(t, wrapped), "atlas")
		notices := listenForTools(t, wrapped)
		call(t, wrapped, "where")
		wantIn(t, await(t, notices), mcp.NotifyToolsChanged)
		wantNotIn(t, listTools(t, wrapped), "atlas")

		wantNotIn(t, listTools(t, s.session(true)), "atlas")
		s.wantStarted(false)
	})
}

func TestOneAccountsListIsNotShownToAnother(t *testing.T) {
	inBothEras(t, func(t *testing.T, s *shelf) {
		t.Setenv("SHELF_TOKEN", apiToken)
		s.fill(true)
		wrapped := s.session(true)
		wantIn(t, listTools(t, wrapped), "members_only")
		wrapped.(mcp.Conn).Close()
		t.Setenv("CLAUDE_CODE_MESSAGING_TOKEN", apiToken) // It is new in each session, and is no account.
		wantIn(t, listTools(t, s.session(true)), "members_only")
		s.wantStarted(false)

		t.Setenv("SHELF_TOKEN", "")
		wantNotIn(t, listTools(t, s.session(true)), "members_only")
	})
}

func TestNoCacheOutlivesAChangeOfItsGuards(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		t.Run(fmt.Sprint("wrapped=", wrapped), func(t *testing.T) {
			inBothEras(t, func(t *testing.T, s *shelf) {
				s.fill(wrapped)
				before, err := os.ReadFile(s.config.LockPath())
				if err != nil {
					t.Fatal(err)
				}
				os.WriteFile("atlas", nil, 0o600)
				wantNotIn(t, listTools(t, s.session(wrapped)), "Take it down")
				s.wantStarted(false)

				s.reopen(hub.Options{Mode: hub.Inspect})
				s.approve()
				wantIn(t, listTools(t, s.session(wrapped)), "Take it down")

				s.settings = `, "readOnly": true`
				wantNotIn(t, listTools(t, s.session(wrapped)), "Take it down")

				s.settings = ""
				s.fill(wrapped)
				wantIn(t, listTools(t, s.session(wrapped)), "Take it down")
				s.Close()
				os.WriteFile(s.config.LockPath(), before, 0o600)
				wantNotIn(t, listTools(t, s.session(wrapped)), "Take it down")
			})
		})
	}
}

func TestAnApprovalReachesAWrappedServerThatSleeps(t *testing.T) {
	inBothEras(t, func(t *testing.T, s *shelf) {
		s.fill(true)
		os.WriteFile("atlas", nil, 0o600)
		wrapped := s.session(true)
		notices := listenForTools(t, wrapped)
		other, err := hub.Open(t.Context(), s.config, hub.Options{Mode: hub.Inspect})
		if err != nil {
			t.Fatal(err)
		}
		defer other.Close()
		(&shelf{fixture: &fixture{Hub: other, t: t, config: s.config}}).approve()
		wantIn(t, await(t, notices), mcp.NotifyToolsChanged)
		wantIn(t, listTools(t, wrapped), "Take it down")
	})
}

func TestARemoteServersCacheEndsWithItsLogin(t *testing.T) {
	var requests atomic.Int64
	remote := desk()
	web := httptest.NewServer(&mcphttp.Server{Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		requests.Add(1)
		return remote.ServeMCP(ctx, req)
	})})
	defer web.Close()
	for _, revision := range bothEras {
		f := open(t, fmt.Sprintf(`{"mcpServers": {"desk": {"url": %q, "protocol": %q}}}`, web.URL+"/mcp", revision), hub.Options{Inherit: true})
		if err := f.FillCache(t.Context(), f.config.Servers[0], true); err != nil {
			t.Fatal(err)
		}
		listAsks := func() bool {
			before := requests.Load()
			conn := f.server("desk")
			defer conn.Close()
			wantIn(t, listTools(t, conn), `"greet"`)
			return requests.Load() > before
		}
		if listAsks() {
			t.Error("a cached list was asked of the server")
		}
		f.LogOut(t.Context(), f.config.Servers[0])
		if !listAsks() {
			t.Error("the cache outlived the login")
		}
	}
}

func TestWithoutLeavesAServerOut(t *testing.T) {
	f := open(t, `{"mcpServers": {"kept": {"command": "desk"}, "wrapped": {"command": "desk"}}}`, hub.Options{Without: []string{"wrapped"}})
	listed := listTools(t, f.Handler(""))
	wantIn(t, listed, "kept__greet")
	wantNotIn(t, listed, "wrapped__")
	wantIn(t, call(t, f.Handler(""), "wrapped__greet"), "unknown tool")
}
