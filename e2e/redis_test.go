package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// replica returns an office with the same config and servers, and a Toolbus home of its own.
func (o *office) replica() *office {
	other := *o
	other.home = o.t.TempDir()
	other.write("toolbus.json", canonical(o.t, o.config))
	return &other
}

// callUntil repeats a call until its answer holds want.
func (d *dupe) callUntil(tool string, arguments object, want string) {
	d.t.Helper()
	for ctx := deadline(d.t); !strings.Contains(d.call(tool, arguments), want); {
		if ctx.Err() != nil {
			d.t.Fatalf("%s still answers %q, want %q", tool, d.last, want)
		}
	}
}

func TestGuardsOnRedis(t *testing.T) {
	message := object{"to": "boss", "text": "Hello."}

	eachEra(t, "approvals and flow", func(t *testing.T, o *office) {
		redis := startRedis(t)
		o.config["redis"] = redis.URL
		for server, label := range map[string]string{"desk": "untrusted", "notes": "private", "mail": "outbound"} {
			o.servers[server]["labels"] = []string{label}
		}
		a, b, operator := o.serve(), o.replica().serve(), o.replica()
		a.call("desk__ticket", object{})
		b.call("notes__read", object{})
		id := regexp.MustCompile(`--call (\w+)`).FindStringSubmatch(a.call("mail__send", message))
		if id == nil {
			t.Fatalf("the refusal names no command: %s", a.last)
		}
		contains(t, "the waiting calls", operator.toolbus(0, "approve", "--waiting"), id[1])
		operator.toolbus(0, "approve", "--call", id[1])
		b.call("mail__send", message)
		a.call("mail__send", message)
		o.sent(1)

		// Everything stops, and Redis comes back empty.
		a.Close()
		b.Close()
		redis.Kill()
		operator.toolbus(3, "approve", "--clear-flow")
		contains(t, "the diagnosis", operator.toolbus(1, "doctor"), "no connection to Redis")
		redis.Restart()
		a = o.serve()
		contains(t, "the refusal", a.call("mail__send", message), "may have been lost")
		contains(t, "the diagnosis", operator.toolbus(0, "doctor"), "Redis: ok", "--clear-flow")
		operator.toolbus(0, "approve", "--clear-flow")
		a.call("mail__send", message)
		o.sent(2)
	})

	eachEra(t, "pins", func(t *testing.T, o *office) {
		redis := startRedis(t)
		o.config["redis"] = redis.URL
		first := o.serve()
		first.browse()
		first.Close()
		o.write("tool", "Get the ticket again.")

		redis.Kill()
		other := o.replica()
		pinned, unpinned := o.serve(), other.serve()
		contains(t, "a plain call", pinned.call("desk__status", object{}), "Open.")
		contains(t, "a call with no pins", unpinned.call("desk__extra", object{}), "no pins here yet")
		redis.Restart()
		unpinned.callUntil("desk__status", object{}, "Open.")
		contains(t, "the new tool", unpinned.call("desk__extra", object{}), "toolbus approve")

		contains(t, "the diff", o.replica().toolbus(0, "approve", "desk", "--yes"), "Get the ticket again.")
		for _, d := range []*dupe{pinned, unpinned} {
			d.callUntil("desk__extra", object{}, "Printer jams")
		}
		contains(t, "the lock file", other.read("toolbus.lock.json"), "Get the ticket again.")
	})
}

func TestDoctorTriesWhatCallsNeedOfRedis(t *testing.T) {
	t.Parallel()
	redis, home := startRedis(t), t.TempDir()
	doctor := func(url string, wantStatus int, want ...string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(home, "toolbus.json"), []byte(canonical(t, object{"redis": url})), 0o600); err != nil {
			t.Fatal(err)
		}
		out, status := run(t, cliAtHome(home).with("doctor"), nil)
		contains(t, "the diagnosis", string(out), want...)
		if status != wantStatus || strings.Contains(string(out), "quince") {
			t.Errorf("doctor ended with status %d:\n%s", status, out)
		}
	}
	redis.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	doctor(redis.URL, 0, "Redis: ok", "allkeys-lru", "noeviction")
	redis.Do("ACL", "SETUSER", "narrow", "on", ">quince-7301", "~toolbus1:ledger", "&*", "+@all")
	doctor("redis://narrow:quince-7301@"+redis.Addr, 1, "rate limits", "NOPERM")
	doctor("redis+sentinel://:quince-7301@"+redis.Addr+"/main?sentinel_password=quince-4412", 1, "no Sentinel names the primary")
}
