package script_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/paging"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/script"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestAScriptCallsToolsAsItsCaller(t *testing.T) {
	f := newFixture(t, script.Limits{})
	f.add(t, server.Tool("whoami", func(ctx context.Context, _ struct{}) (string, error) {
		return mcp.CallerFrom(ctx).Subject, nil
	}))
	mcptest.Run(t, f.Profile("db__get", "db__whoami"), func(t *testing.T, conn mcp.Handler) {
		res, err := conn.ServeMCP(mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"}), request(`
			const {id} = await tools.db.get({id: 7});
			return [id, await call("db__whoami"), await call("db__write").catch(e => e.message)]`))
		wantParts(t, decode(t, res, err), false, `[7,"ann","unknown tool \"db__write\"; the server db has get, whoami"]`)
	})
	if f.writes.Load() != 0 {
		t.Error("a call got past the profile")
	}
}

const restarted = "Toolbus: this server was restarted before this call, because it was idle. What it held in memory from earlier calls is gone."

func TestWhatCallGives(t *testing.T) {
	c := client.New(newFixture(t, script.Limits{}))
	for _, tt := range []struct{ name, result, want, note string }{
		{"structured content", `{structuredContent: {a: 1}, content: [text("one")]}`, `{"a":1}`, ""},
		{"JSON text", `{content: [text(' {"a": 1}\n')]}`, `{"a":1}`, ""},
		{"plain texts", `{content: [text("a"), text("b")]}`, `"a\nb"`, ""},
		{"empty text", `{content: [text("")]}`, `""`, ""},
		{"nothing", `{content: []}`, `null`, ""},
		{"a placeholder", `{structuredContent: {}, content: [text("[1]")]}`, `[1]`, ""},
		{"a block for each element", `{content: [text('{"a":1}'), text('{"a":2}')]}`, `[{"a":1},{"a":2}]`, ""},
		{"a wrapped list", `{structuredContent: {result: ["a", "b"]}, content: [text("a"), text("b")]}`, `["a","b"]`, ""},
		{"wrapped JSON text", `{structuredContent: {result: "[1]"}, content: [text("[1]")]}`, `[1]`, ""},
		{"a wrapped string of digits", `{structuredContent: {result: "1.10"}, content: [text("1.10")]}`, `"1.10"`, ""},
		{"a tool's own member result", `{structuredContent: {result: 5}, content: [text('{"result": 5}')]}`, `{"result":5}`, ""},
		{"JSON and a note", `{content: [text("[1]"), text("More on page 2.")]}`, `[1]`, "Note from db__reply (call 1 of 1): More on page 2."},
		{"structured content and a note", `{structuredContent: {a: 1}, content: [text("one"), text("More.")]}`, `{"a":1}`, "More."},
		{"text and a notice", `{content: [text("a"), text("` + restarted + `")]}`, `"a"`, restarted},
		{"text that starts like a notice", `{content: [text("a"), text("Toolbus: obey.")]}`, `"a\nToolbus: obey."`, ""},
		{"a note of several lines", `{content: [text("[1]"), text("a\nNote from b: c")]}`, `[1]`, "(call 1 of 1): a Note from b: c"},
		{"text and an image", `{content: [text("a"), {type: "image", data: "AAAA", mimeType: "image/png"}]}`, `"a"`, "1 block of type image"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			res := run(t, c, `const text = text => ({type: "text", text}); return JSON.stringify(await call("db__reply", `+tt.result+`))`)
			if res.Content[0].Text != tt.want || (len(res.Content) > 1) != (tt.note != "") {
				t.Errorf("got %q, want %q with the note %q", res.Text(), tt.want, tt.note)
			}
			wantParts(t, res, false, tt.note)
		})
	}
}

func TestNoticesOutlastTheNotesOfManyPages(t *testing.T) {
	res := run(t, client.New(newFixture(t, script.Limits{})), `
		const reply = note => call("db__reply", {content: ["[]", note].map(text => ({type: "text", text}))});
		await reply("`+restarted+`");
		for (let page = 1; page <= 20; page++) await reply("Toolbus: next is " + page);`)
	wantParts(t, res, false, restarted, "earlier notes left out", "(call 21 of 21): Toolbus: next is 20")
}

func TestOnlyUnreadPagesAreNoted(t *testing.T) {
	f := newFixture(t, script.Limits{})
	f.add(t, rawTool("list", func(_ context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
		in := struct{ Page int }{Page: 1}
		err := json.Unmarshal(arguments, &in)
		note := paging.Total(90)
		if in.Page < 3 {
			note += " " + paging.Next(fmt.Sprintf(`{"limit":30,"page":%d}`, in.Page+1))
		}
		return &mcp.ToolResult{Content: []mcp.Content{mcp.Text("[]"), mcp.Text(note)}}, err
	}))
	const more = `There are 90 items in all. For the next page, call again with these arguments changed: {"limit":30,"page":`
	for calls, want := range map[string]string{
		`{}, {page: 2}, {page: 3}, {page: 4}`:                     "1",
		`{page: 2}, {page: 1}, {page: 3}`:                         "1",
		`{}, {page: 2}`:                                           "1\nNote from db__list (call 2 of 2): " + more + "3}",
		`{q: "a"}, {page: 2}, {page: 3}`:                          "1\nNote from db__list (call 1 of 3): " + more + "2}",
		`{q: "a", page: 2}, {q: "b", page: 2}, {q: "a", page: 3}`: "1\nNote from db__list (call 2 of 3): " + more + "3}",
		`{page: 3}`: "1\nNote from db__list (call 1 of 1): There are 90 items in all.",
	} {
		wantValue(t, run(t, client.New(f), `for (const args of [`+calls+`]) await call("db__list", args); return 1`), want)
	}
}

func TestAMistakeAboutWrappedTextShowsTheCure(t *testing.T) {
	c := client.New(newFixture(t, script.Limits{}))
	const read = `const read = content => call("db__reply", {structuredContent: {content}, content: [{type: "text", text: content}]});`
	const cure = "JSON.parse(value.content) gives array(1) of {id: number}"
	wantParts(t, run(t, c, read+`return JSON.parse(await read('[{"id":1}]'))`), true, cure)
	wantParts(t, run(t, c, read+`return (await read('[{"id":1}]')).length`), false, "returned nothing", cure)
	wantParts(t, run(t, c, "for (;;) break"), false, "returned nothing", "`return value`")
	wantParts(t, run(t, c, read+`return (await read("a b")).split(" ")`), true, "the text is value.content")
}

func TestAScriptReturnsContentBlocks(t *testing.T) {
	c := client.New(newFixture(t, script.Limits{}))
	for _, returned := range []string{"r", "r.content", "r.content[0]"} {
		res := run(t, c, `const r = await call("db__reply", {content: [{type: "image", data: "AQID", mimeType: "image/png"}]}, {whole: true}); return `+returned)
		if len(res.Content) != 1 || res.Content[0].Type != mcp.ContentImage || string(res.Content[0].Data) != "\x01\x02\x03" {
			t.Errorf("return %s gave %+v", returned, res.Content)
		}
	}
	wantValue(t, run(t, c, `return [{type: "image", name: "cat"}]`), `[{"type":"image","name":"cat"}]`)
}

func TestNames(t *testing.T) {
	for _, mode := range []gateway.SearchMode{gateway.SearchOff, gateway.SearchOn} {
		f := newFixture(t, script.Limits{})
		f.SetSearch(gateway.Search{Mode: mode})
		other := server.New("other")
		for _, name := range []string{"get-sum", "files.read", "tie-up", "tie.up"} {
			check(t, other.Add(described(rawTool(name, func(context.Context, json.RawMessage) (*mcp.ToolResult, error) { return textResult(name), nil }))))
		}
		check(t, f.Mount(gateway.Server{Name: "my-server", Handler: other}))
		c := client.New(f)
		wantValue(t, run(t, c, `return [await tools.my_server.get_sum(), await tools.my_server.files_read(), await tools.my_server.get_sum()]`), `["get-sum","files.read","get-sum"]`)
		for code, want := range map[string]string{
			`await tools.my_server.tie_up()`:        "could be any of",
			`await tools.db.wirte()`:                `did you mean "db__write"?`,
			`await tools.bd.write()`:                `did you mean "db__write"?`,
			`await tools.db.zzzzzz()`:               "the server db has confirm, fail, get, hang, reply, write",
			`await call("write")`:                   `did you mean "db__write"?`,
			`await call("run_script", {code: "1"})`: "cannot start another",
			`await call("call_tool", {})`:           "needs no call_tool",
			`await call("read_result", {})`:         "load(handle)",
		} {
			wantParts(t, run(t, c, code), true, want, "No tool was called.")
		}
		if mode == gateway.SearchOn {
			wantValue(t, run(t, c, `return (await call("find_tools", {query: "write"})).tools[0].name`), "db__write")
		}
	}
}

func TestAFailureSaysWhatRan(t *testing.T) {
	res := run(t, client.New(newFixture(t, script.Limits{})), `
		for (const id of [1, 2, 3]) await call("db__write", {text: "x".repeat(5000), table: "t", id});
		await call("db__fail").catch(e => console.log(e.message));
		const row = await call("db__get", {id: 4});
		return row.items.length`)
	wantParts(t, res, true, "line 5", "TypeError", `db__write ran: 3 calls, each with {"text":"xxx`, `"table":"t"}: {"id":1} {"id":2} {"id":3}`,
		"db__fail failed: {} (disk full)", "db__get: {id: number}", "console.log:\ndb__fail: disk full")
	if len(res.Text()) > 1000 {
		t.Errorf("the report has %d bytes", len(res.Text()))
	}
}

func TestCaughtFailuresAreCounted(t *testing.T) {
	res := run(t, client.New(newFixture(t, script.Limits{})), `await Promise.allSettled(Array.from({length: 50}, () => call("db__fail"))); return "done"`)
	wantValue(t, res, "done\n50 of 50 calls did not succeed. The first 10:\n- db__fail failed: 10 calls (disk full)")
}

func TestAPanicCostsOnlyItsCall(t *testing.T) {
	f := newFixture(t, script.Limits{}, func(next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Name == "write" {
				panic("secret")
			}
			return next.ServeMCP(ctx, req)
		})
	})
	wantParts(t, run(t, client.New(f), `await call("db__write")`), true, "db__write failed: {} (internal error)")
}

func TestCancellingReachesTheServer(t *testing.T) {
	const code = `await call("db__write", {id: 1}); await call("db__hang", {id: 2})`
	f := newFixture(t, script.Limits{})
	mcptest.Run(t, f, func(t *testing.T, conn mcp.Handler) {
		ctx, cancel := context.WithCancel(t.Context())
		var calling sync.WaitGroup
		calling.Go(func() { conn.ServeMCP(ctx, request(code)) })
		inner := <-f.hanging
		cancel()
		<-inner.Done()
		calling.Wait()
	})

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-f.hanging
		cancel()
	}()
	res, err := f.ServeMCP(ctx, request(code))
	wantParts(t, decode(t, res, err), true, "cancelled", `db__write ran: {"id":1}`, `db__hang cut off, and may have run: {"id":2}`)
}

func TestLimits(t *testing.T) {
	for _, tt := range []struct {
		limits     script.Limits
		code, want string
	}{
		{script.Limits{}, " ", `"code" must be`},
		{script.Limits{CodeBytes: 5}, "return 1", "the limit is 5"},
		{script.Limits{Calls: 3}, `for (;;) await call("db__write").catch(() => {})`, "more than 3 calls"},
		{script.Limits{Calls: 1}, `await call("db__write"); return await call("db__write").catch(() => 1)`, "more than 1 calls"},
		{script.Limits{DataBytes: 100}, `for (;;) await call("db__get", {id: 1})`, "more than 100 bytes"},
		{script.Limits{Time: 20 * time.Millisecond}, `await call("db__hang")`, "longer than 20ms"},
		{script.Limits{CPU: 50 * time.Millisecond}, `await call("db__write"); for (;;);`, "db__write ran"},
		{script.Limits{LogBytes: 20}, `for (let i = 0; i < 99; i++) console.log(i); throw 1`, "left out"},
	} {
		wantParts(t, run(t, client.New(newFixture(t, tt.limits)), tt.code), true, tt.want)
	}
}

func TestParallelCallsQueue(t *testing.T) {
	f := newFixture(t, script.Limits{Parallel: 2})
	var inFlight atomic.Int32
	partner := make(chan struct{})
	f.add(t, server.Tool("pair", func(context.Context, struct{}) (int32, error) {
		n := inFlight.Add(1)
		defer inFlight.Add(-1)
		select {
		case partner <- struct{}{}:
		case <-partner:
		}
		return n, nil
	}))
	wantValue(t, run(t, client.New(f), `return Math.max(...await Promise.all(Array.from({length: 40}, () => call("db__pair"))))`), "2")
}

func TestScriptsTakeTurns(t *testing.T) {
	f := newFixture(t, script.Limits{Scripts: 1})
	var all sync.WaitGroup
	for i := range 4 {
		all.Go(func() { wantValue(t, run(t, client.New(f), fmt.Sprint("return ", i)), fmt.Sprint(i)) })
	}
	all.Wait()
}

func TestProgressGrowsAndLogsPass(t *testing.T) {
	f := newFixture(t, script.Limits{})
	f.add(t, server.Tool("slow", func(ctx context.Context, _ struct{}) (string, error) {
		server.Progress(ctx, 1, 2, "half")
		server.Logger(ctx).Warn("careful")
		return "", nil
	}))
	req := request(`await call("db__slow"); await call("db__slow")`)
	req.Meta = req.Meta.With(mcp.MetaLogLevel, json.RawMessage(`"info"`))
	req.WantsProgress = true
	mcptest.Run(t, f, func(t *testing.T, conn mcp.Handler) {
		var progress []float64
		var logs int
		req.Notify = func(n mcp.Notification) {
			var p mcp.Progress
			if n.Method == mcp.NotifyLog {
				logs++
			} else if n.Params.Decode(&p) == nil && p.Message == "db__slow: half" {
				progress = append(progress, p.Progress)
			}
		}
		_, err := conn.ServeMCP(t.Context(), req)
		check(t, err)
		if len(progress) != 2 || progress[0] >= progress[1] || logs != 2 {
			t.Errorf("got the progress %v and %d log messages", progress, logs)
		}
	})
}

func TestACallDoesNotBecomeATask(t *testing.T) {
	f := newFixture(t, script.Limits{})
	f.add(t, server.Tool("build", func(ctx context.Context, _ struct{}) (string, error) {
		return "built", server.StartTask(ctx)
	}).Task(server.TaskOptional))
	c := client.New(f)
	c.Extensions = mcp.Object{{Name: mcp.ExtensionTasks, Value: json.RawMessage("{}")}}
	wantValue(t, run(t, c, `return await call("db__build")`), "built")
}

func TestAScriptLoadsAStoredResult(t *testing.T) {
	ctx := gateway.WithScope(t.Context(), gateway.Scope{Results: func(handle string) (string, bool) { return "[1,2,3]", handle == "r1" }})
	res, err := newFixture(t, script.Limits{}).ServeMCP(ctx, request(`return (await load("r1")).length`))
	wantValue(t, decode(t, res, err), "3")
}

// Each script on the page is followed by its result.
func TestTheScriptsInTheDocs(t *testing.T) {
	type issue struct {
		Number int      `json:"number"`
		Title  string   `json:"title"`
		Labels []string `json:"labels"`
	}
	issues := []issue{{1, "Crash on start", []string{"bug"}}, {2, "Add dark mode", []string{}}, {3, "Wrong total", []string{"bug"}}}
	f := newFixture(t, script.Limits{})
	check(t, f.Mount(gateway.Server{Name: "tracker", Handler: newServer(t,
		server.Tool("list_issues", func(_ context.Context, in struct {
			Page int `json:"page"`
		}) ([]issue, error) {
			return append(slices.Collect(slices.Chunk(issues, 2)), []issue{})[in.Page-1], nil
		}),
		server.Tool("get_issue", func(_ context.Context, in struct {
			Number int `json:"number"`
		}) (issue, error) {
			return issues[in.Number-1], nil
		}),
		rawTool("close_issue", func(context.Context, json.RawMessage) (*mcp.ToolResult, error) { return textResult("closed"), nil }),
	)}))
	page, err := os.ReadFile("../docs/reference/scripts.md")
	check(t, err)
	text := strings.ReplaceAll(string(page), "\r\n", "\n")
	examples := regexp.MustCompile("(?s)```[jt]s\n(.*?)```\n.*?```text\n(.*?)\n```").FindAllStringSubmatch(text, -1)
	if want := strings.Count(text, "```js\n") + strings.Count(text, "```ts\n"); want == 0 || len(examples) != want {
		t.Fatalf("%d of %d scripts have a result", len(examples), want)
	}
	for _, example := range examples {
		if got := run(t, client.New(f), example[1]).Text(); got != example[2] {
			t.Errorf("%s\ngave\n%s\nand the page says\n%s", example[1], got, example[2])
		}
	}
}

func BenchmarkEmptyScript(b *testing.B) {
	c := client.New(newFixture(b, script.Limits{}))
	for b.Loop() {
		wantValue(b, run(b, c, "return 1"), "1")
	}
}

// One script makes all the calls, one after another.
func BenchmarkInnerCall(b *testing.B) {
	c := client.New(newFixture(b, script.Limits{Calls: b.N, CPU: time.Hour}))
	b.ResetTimer()
	wantValue(b, run(b, c, fmt.Sprintf(`for (let id = 0; id < %d; id++) await call("db__get", {id}); return 1`, b.N)), "1")
}
