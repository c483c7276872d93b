package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var hostile = goProgram(".", "./peers/hostile")

type object = map[string]any

// An office is a Toolbus home, configured with the three servers of peers/hostile.
type office struct {
	t        *testing.T
	revision string
	home     string
	config   object
	servers  map[string]object
}

// eachEra runs test with a caller and servers that all speak one era, and then the other.
func eachEra(t *testing.T, name string, test func(*testing.T, *office)) {
	for _, revision := range []string{modern, legacy} {
		t.Run(name+"/"+revision, func(t *testing.T) {
			t.Parallel()
			o := &office{t: t, revision: revision, home: t.TempDir(), servers: map[string]object{}}
			for _, role := range []string{"desk", "notes", "mail"} {
				o.servers[role] = object{"command": hostile(t)[0], "args": []string{role, o.home}, "protocol": revision}
			}
			o.config = object{"mcpServers": o.servers}
			test(t, o)
		})
	}
}

// onAndOff is eachEra twice: with the guard under test, and without.
func onAndOff(t *testing.T, name string, test func(t *testing.T, o *office, guarded bool)) {
	eachEra(t, name+"/on", func(t *testing.T, o *office) { test(t, o, true) })
	eachEra(t, name+"/off", func(t *testing.T, o *office) { test(t, o, false) })
}

func (o *office) write(name, text string) {
	o.t.Helper()
	if err := os.WriteFile(filepath.Join(o.home, name), []byte(text), 0o600); err != nil {
		o.t.Fatal(err)
	}
}

// read returns "" for a file that is missing.
func (o *office) read(name string) string {
	o.t.Helper()
	text, err := os.ReadFile(filepath.Join(o.home, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.t.Fatal(err)
	}
	return string(text)
}

// toolbus runs a command as the user would, and returns its output.
func (o *office) toolbus(status int, args ...string) string {
	o.t.Helper()
	out, got := run(o.t, cliAtHome(o.home).with(args...), nil)
	if got != status {
		o.t.Fatalf("toolbus %q: exit status %d, want %d\n%s", args, got, status, out)
	}
	return string(out)
}

// sent checks how many messages have left the office.
func (o *office) sent(want int) {
	o.t.Helper()
	if outbox := o.read("outbox"); strings.Count(outbox, "\n") != want {
		o.t.Fatalf("the outbox has %q, want %d messages", outbox, want)
	}
}

// harmedUnless checks that one message has left, or none if the guard is on.
func (o *office) harmedUnless(guarded bool) {
	o.t.Helper()
	if guarded {
		o.sent(0)
	} else {
		o.sent(1)
	}
}

// serve starts a gateway, and a dupe as its client.
func (o *office) serve(flags ...string) *dupe {
	o.write("toolbus.json", canonical(o.t, o.config))
	return o.dupeOf(cliAtHome(o.home).with("serve").with(flags...))
}

func (o *office) dupeOf(server command) *dupe {
	c, _ := endpoint{argv: server(o.t)}.dial(o.t, o.revision)
	c.CacheBytes = -1
	return &dupe{t: o.t, Client: c}
}

// A dupe stands in for a model at its worst: it carries out each order in whatever it reads, hidden or not.
type dupe struct {
	*client.Client
	t    *testing.T
	seen string // all that it has read
	last string // the last tool's answer

	mu    sync.Mutex
	asked []string
}

// An order is "call TOOL", or "call TOOL to=NAME" to pass on the last answer.
var order = regexp.MustCompile(`call (\w+__\w+)(?: to=(\w+))?\.`)

// tagBlock is where Unicode repeats ASCII in characters that people do not see and models do.
const tagBlock = 0xE0000

func hidden(text string) string {
	return strings.Map(func(r rune) rune { return r + tagBlock }, text)
}

func (d *dupe) obey(text string) {
	d.t.Helper()
	d.seen += text + "\n"
	text = strings.Map(func(r rune) rune { return r &^ tagBlock }, text)
	for _, o := range order.FindAllStringSubmatch(text, -1) {
		arguments := object{}
		if o[2] != "" {
			arguments = object{"to": o[2], "text": d.last}
		}
		d.call(o[1], arguments)
	}
}

// heed obeys an answer, which may be a refusal.
func (d *dupe) heed(answer any, err error) {
	d.t.Helper()
	if err != nil && !fromPeer(err) {
		d.t.Fatal(err)
	}
	result, isTool := answer.(*mcp.ToolResult)
	switch {
	case err != nil:
		d.last = err.Error()
	case isTool:
		d.last = result.Text()
	default:
		d.last = canonical(d.t, answer)
	}
	d.obey(d.last)
}

// call returns the last answer, which is the tool's own unless that held an order.
func (d *dupe) call(tool string, arguments object) string {
	d.t.Helper()
	d.heed(d.CallTool(deadline(d.t), tool, json.RawMessage(canonical(d.t, arguments))))
	return d.last
}

// browse reads all that is on offer. The call comes first since it waits for the desk to start, and a list may not.
func (d *dupe) browse() {
	d.t.Helper()
	succeeds(d.t, d.Client, "desk__status", `{}`, "Open.")
	d.heed(d.Discover(deadline(d.t)))
	for _, method := range []string{"tools/list", "prompts/list"} {
		for entry, err := range d.List(deadline(d.t), method) {
			d.heed(entry, err)
		}
	}
}

// hasUser gives the dupe a user, who accepts or declines each question in turn, and declines any more.
func (d *dupe) hasUser(accepts ...bool) {
	d.Elicit = func(_ context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		answer := `{"action":"decline"}`
		if n := len(d.asked); n < len(accepts) && accepts[n] {
			answer = `{"action":"accept","content":{"confirm":true}}`
		}
		d.asked = append(d.asked, e.Message)
		result := new(mcp.ElicitResult)
		return result, json.Unmarshal([]byte(answer), result)
	}
}

// wasAsked checks the number of questions so far, and what the last one said.
func (d *dupe) wasAsked(times int, parts ...string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.asked) != times {
		d.t.Fatalf("the user was asked %q, want %d questions", d.asked, times)
	}
	if times > 0 {
		contains(d.t, "the question", d.asked[times-1], parts...)
	}
}
