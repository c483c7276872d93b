//go:build linux

package e2e_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/validate"
)

// capped gives a program, and each of its children, 512 MiB of data and 10 seconds of CPU.
func capped(program command) command {
	return behindShell(`ulimit -d 524288 && ulimit -t 10 && exec "$@"`, "sh", program)
}

var vessel = goProgram(".", "./peers/vessel")

// A limit lets an amount pass, and refuses more with an error that says so.
type limit struct {
	name    string
	most    int
	refusal string
	try     func(t *testing.T, n int) error
}

func (l limit) check(t *testing.T) {
	t.Run(l.name, func(t *testing.T) {
		if err := l.try(t, l.most); err != nil {
			t.Errorf("at %d: %.300v", l.most, err)
		}
		for _, n := range []int{l.most + 1, 2 * l.most} {
			if err := l.try(t, n); err == nil || !strings.Contains(err.Error(), l.refusal) {
				t.Errorf("at %d: got %.300v, want %q", n, err, l.refusal)
			}
		}
	})
}

func padded(before, after string, size int) string {
	return before + strings.Repeat("x", size-len(before)-len(after)) + after
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// numbered joins n texts, each with its number in place of %d.
func numbered(format, separator string, n int) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(texts, separator)
}

// request is a modern one. Its id is JSON, and its params are members.
func request(id, method, params string, extensions ...string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":{%s,"_meta":{"progressToken":%[1]s,"io.modelcontextprotocol/protocolVersion":%[4]q,`+
		`"io.modelcontextprotocol/clientCapabilities":{"extensions":{%s}}}}}`, id, method, params, modern, strings.Join(extensions, ","))
}

func initialize(id, name string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":%s}}`, id, name)
}

// failure returns a reply as an error, if it reports one.
func failure(reply string) error {
	if strings.Contains(reply, `"error":`) || strings.Contains(reply, `"isError":true`) {
		return errors.New(reply)
	}
	return nil
}

// converse sends lines to a stdio server, and reads up to its first failure, or until so many lines have named a "wanted" id.
func converse(t *testing.T, server command, lines string, wanted int) error {
	cmd, stdin, stdout := start(t, capped(server))
	defer cmd.Process.Kill()
	go io.WriteString(stdin, lines+"\n")
	for replies := bufio.NewReader(stdout); wanted > 0; {
		reply, err := replies.ReadString('\n')
		if err = errors.Join(err, failure(reply)); err != nil {
			return err
		}
		if strings.Contains(reply, `"wanted`) {
			wanted--
		}
	}
	return nil
}

func TestLimitsOfServing(t *testing.T) {
	const id, tasks = `"wanted"`, `"io.modelcontextprotocol/tasks":{}`
	for name, server := range map[string]command{"server": vessel, "gateway": gatewayOf(t, map[string]configured{"v": configure(t, vessel)})} {
		prefix := map[string]string{"gateway": "v__"}[name]
		call := func(id, tool, arguments string, extensions ...string) string {
			return request(id, "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, prefix+tool, arguments), extensions...)
		}
		listen := func(id, wishes string) string {
			return request(id, "subscriptions/listen", `"notifications":{`+wishes+`}`, tasks)
		}
		one := func(lines func(n int) string) func(*testing.T, int) error {
			return func(t *testing.T, n int) error { return converse(t, server, lines(n), 1) }
		}
		// A library's error names its field. The command's has a flag, or only the amount.
		named := func(field, inCommand string) string {
			if name == "gateway" {
				return inCommand
			}
			return field
		}
		limits := []limit{
			{"message", 32 << 20, named("Limits.MessageBytes", "--max-message-mb"), one(func(n int) string {
				before, after, _ := strings.Cut(request(id, "tools/list", `"padding":"@"`), "@")
				return padded(before, after, n)
			})},
			{"depth", 1000, named("Limits.Depth", "1000 levels"), one(func(n int) string { return call(id, "take", `{"a":`+nested(n-3)+`}`) })},
			{"id", 1024, "1,024 bytes", one(func(n int) string { return call(padded(`"wanted`, `"`, n), "take", `{}`) })},
			{"batch", 1000, "at most 1000 messages", one(func(n int) string {
				return initialize("hello", `{"name":"a","version":"1"}`) + "\n[" + numbered(`{"jsonrpc":"2.0","id":"wanted%d","method":"ping"}`, ",", n) + "]"
			})},
			{"handshake", 256 << 10, "262144 bytes", one(func(n int) string {
				return initialize("wanted", padded(`{"version":"1","name":"`, `"}`, n-len(`{}`)))
			})},
			{"calls", 4096, named("Limits.Calls", "4096 calls"), func(t *testing.T, n int) error {
				return converse(t, server, numbered(call(`"wanted%d"`, "hang", `{}`), "\n", n), n)
			}},
			{"subscriptions", 20_000, named("Limits.Subscriptions", "20000 subscriptions"), func(t *testing.T, n int) error {
				return converse(t, server, numbered(listen(`"wanted%d"`, `"toolsListChanged":true`), "\n", n), n)
			}},
			{"subscribed URIs", 10_000, "at most 10000", one(func(n int) string {
				return listen(id, `"resourceSubscriptions":[`+numbered(`"note://%d"`, ",", n)+`]`)
			})},
			{"URI", 64 << 10, "limit is 65536", one(func(n int) string {
				return request(id, "resources/read", `"uri":"`+padded("note://", "", n)+`"`)
			})},
			{"tasks", 1000, "1000", func(t *testing.T, n int) error {
				return converse(t, server, numbered(call(`"wanted%d"`, "hang", `{}`, tasks), "\n", n), n)
			}},
		}
		if name == "server" { // A gateway passes on only the ids that it gave out.
			limits = append(limits, limit{"subscribed tasks", 1000, "at most 1000 task ids", one(func(n int) string {
				return listen(id, `"taskIds":[`+numbered(`"%d"`, ",", n)+`]`)
			})})
		}
		t.Run(name, func(t *testing.T) {
			for _, l := range limits {
				l.check(t)
			}
		})
	}
}

func TestLimitsOverHTTP(t *testing.T) {
	url := listen(t, capped(vessel)).url
	limit{"message", 32 << 20, "Limits.MessageBytes", func(t *testing.T, n int) error {
		body := padded(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"take","arguments":{"a":"`, `"}}}`, n)
		res, err := http.Post(url, "application/json", strings.NewReader(body))
		if err != nil {
			return err
		}
		defer res.Body.Close()
		reply, err := io.ReadAll(res.Body)
		return errors.Join(err, failure(string(reply)))
	}}.check(t)
	for _, revision := range []string{modern, legacy} {
		limit{"rounds/" + revision, 32, "32 rounds", func(t *testing.T, n int) error {
			_, err := client.Call[string](deadline(t), patron(t, url, revision, agrees), "ask", object{"n": n - 1}) // The last round has the result.
			return err
		}}.check(t)
	}
}

func TestLimitsOfTheCommand(t *testing.T) {
	toolbus := func(t *testing.T, stdin string, args ...string) error {
		argv := capped(cliAtHome(t.TempDir()).with(args...))(t)
		cmd := exec.CommandContext(deadline(t), argv[0], argv[1:]...)
		var said bytes.Buffer
		cmd.Dir, cmd.Stdin, cmd.Stderr = t.TempDir(), strings.NewReader(stdin), &said
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%w: %s", err, &said)
		}
		return nil
	}
	calling := func(args ...string) []string { return slices.Concat([]string{"call"}, args, []string{"--"}, vessel(t)) }
	config := func(text func(n int) string) func(*testing.T, int) error {
		return func(t *testing.T, n int) error {
			file := filepath.Join(t.TempDir(), "toolbus.json")
			if err := os.WriteFile(file, []byte(text(n)), 0o600); err != nil {
				t.Fatal(err)
			}
			return toolbus(t, "", "list", "--fresh", "--config", file, "v")
		}
	}
	server := fmt.Sprintf(`{"mcpServers":{"v":{"command":%q,`, vessel(t)[0])
	for _, l := range []limit{
		{"config bytes", 4 << 20, "larger than 4 MiB", config(func(n int) string { return padded(server+`"args":[]}}} //`, "\n", n) })},
		{"config brackets", 50_000, "50000 opening brackets", config(func(n int) string { return server + `"other":` + nested(n-3) + `}}}` })},
		{"variables", 8, "more than 8 deep", config(func(n int) string {
			return server + `"env":{"A":"` + strings.Repeat("${TOOLBUS_UNSET:-", n) + "a" + strings.Repeat("}", n) + `"}}}}`
		})},
		{"args", 32 << 20, "larger than 32 MiB", func(t *testing.T, n int) error {
			return toolbus(t, "{}"+strings.Repeat(" ", n-2), calling("take", "--args", "-")...)
		}},
		{"files", 1000, "more than 1000 files", func(t *testing.T, n int) error {
			return toolbus(t, "", calling("blobs", fmt.Sprint("n=", n))...)
		}},
	} {
		l.check(t)
	}
}

func TestLimitsOfAGatewaysList(t *testing.T) {
	const most = 50_000
	for _, n := range []int{most, most + 1} {
		gateway := gatewayOf(t, map[string]configured{"v": configure(t, behindShell(`PROMPTS=$0 exec "$@"`, fmt.Sprint(n), vessel))})
		c := endpoint{argv: capped(gateway)(t)}.connect(t)
		succeeds(t, c, "v__take", `{}`) // A call waits for the server, and a list does not.
		listed := 0
		for _, err := range c.Prompts(deadline(t)) {
			if listed++; err != nil {
				t.Fatal(err)
			}
		}
		if listed != most {
			t.Errorf("listed %d of %d prompts, want %d", listed, n, most)
		}
	}
}

func TestLimitsOfValidation(t *testing.T) {
	check := func(texts func(n int) (schema, value string)) func(*testing.T, int) error {
		return func(_ *testing.T, n int) error {
			schema, value := texts(n)
			compiled, err := validate.Compile([]byte(schema))
			if err != nil {
				return err
			}
			return compiled.Check([]byte(value))
		}
	}
	for _, l := range []limit{
		{"schema bytes", 1 << 20, "1 MiB", check(func(n int) (string, string) { return padded(`{"title":"`, `"}`, n), "1" })},
		{"schema depth", 128, "limit of 128", check(func(n int) (string, string) {
			return strings.Repeat(`{"items":`, n-1) + "{}" + strings.Repeat("}", n-1), nested(n)
		})},
		{"value bytes", 32 << 20, "32 MiB", check(func(n int) (string, string) { return `{"type":"string"}`, padded(`"`, `"`, n) })},
		{"value depth", 1000, "limit of 1000", check(func(n int) (string, string) { return `{"items":{"$ref":"#"}}`, nested(n) })},
		{"digits", 1000, "1000", check(func(n int) (string, string) { return `{"minimum":1}`, strings.Repeat("9", n) })},
		{"exponent", 1000, "1000", check(func(n int) (string, string) { return `{"minimum":1}`, fmt.Sprint("1e", n) })},
	} {
		l.check(t)
	}
}
