//go:build unix

package toolbus_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/mask"
)

var updateGuides = flag.Bool("update-guides", false, "write the commands' real output into the guides")

var (
	fencedBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$")
	prompt      = regexp.MustCompile(`(?m)^\$ `)
	loopback    = regexp.MustCompile(`127\.0\.0\.1:\d+`)

	// varying matches what differs from run to run: times, durations and the padding around them.
	varying = regexp.MustCompile(`\d{4}[-/]\d\d[-/]\d\d[ T][\d:.]+Z?| *\b\d[\d.hm]* ?(µs|ms|s|m|h)\b *`)
)

// TestGuides follows each page that has a file for the reader to save, in an empty home folder.
//
//   - A block that opens with "```LANGUAGE file=NAME" is saved in the working folder.
//   - In a "```console" block, each line after "$ " is run by bash, and must print the lines below it.
//     If it fails, the last of those lines is "[exit status N]".
//   - A command that ends in "&" runs until "kill %1". It gets a free port in place of the page's,
//     and must print its address. The next command starts once it has printed its lines.
//
// After a change to what Toolbus prints, run the test with -update-guides, and read the diff.
func TestGuides(t *testing.T) {
	// The guides run offline, with the modules that this leaves in the cache.
	if output, err := exec.Command("go", "mod", "download").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	followed := 0
	eachFile(t, ".md", func(file, page string) {
		if !strings.Contains(page, " file=") {
			return
		}
		followed++
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			updated := newReader(t).follow(page)
			if *updateGuides {
				check(t, os.WriteFile(file, []byte(updated), 0o644))
			}
		})
	})
	if followed == 0 {
		t.Fatal("found no guide")
	}
}

func TestTheReadmesServerAnswersItsFirstCommand(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	check(t, err)
	program, err := os.ReadFile("examples/hello/main.go")
	check(t, err)
	if !strings.Contains(string(readme), "```go\n"+string(program)+"```") {
		t.Error("the README does not show examples/hello/main.go whole")
	}
	command, _, _ := strings.Cut(fencedBlock.FindStringSubmatch(string(readme))[2], "\n")
	output := strings.TrimSpace(newReader(t).run("cd ~/toolbus && " + command))
	if !strings.Contains(string(readme), "prints `"+output+"`") {
		t.Errorf("the README does not say that %q prints %q", command, output)
	}
}

// A reader has a shell, a home folder, and a clone in ~/toolbus.
type reader struct {
	*testing.T
	env   []string
	state string // a script that restores the shell's variables and working folder

	// These are pairs for [strings.NewReplacer], between the page's paths and addresses and those of this run.
	toReal, toPage []string

	stopBackground func()
}

func newReader(t *testing.T) *reader {
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	clone, err := os.Getwd()
	check(t, err)
	r := &reader{T: t, state: filepath.Join(t.TempDir(), "state")}
	check(t, os.WriteFile(r.state, []byte("cd\n"), 0o600))

	// The developer's Go caches make the builds quick and offline. Nothing else of theirs is passed on
	// but GOFLAGS: without a flag such as -trimpath, nothing in their cache would fit.
	settings, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "CGO_ENABLED", "GOFLAGS").Output()
	check(t, err)
	var goEnv map[string]string
	check(t, json.Unmarshal(settings, &goEnv))
	goEnv["GOFLAGS"] += " -buildvcs=false"
	r.env = []string{
		"HOME=" + home,
		"PATH=" + home + "/go/bin:" + os.Getenv("PATH"),
		"GOPROXY=off",
		"TOOLBUS_KEYRING=off",
	}
	for name, value := range goEnv {
		r.env = append(r.env, name+"="+value)
	}

	t.Cleanup(r.stopKeptServers)

	r.toReal = []string{"~/toolbus", "'" + clone + "'"}
	r.toPage = []string{home, "/home/you", mask.Stamp, "…"} // No file may hold the whole stamp.
	return r
}

// stopKeptServers ends what the page's commands have kept alive, if it has installed the command.
func (r *reader) stopKeptServers() {
	stop := r.shell(context.Background(), "test ! -e ~/go/bin/toolbus || toolbus stop --all")
	if output, err := stop.CombinedOutput(); err != nil {
		r.Errorf("toolbus stop: %v\n%s", err, output)
	}
}

// follow does what the page says, and returns it with the output that the commands really gave.
func (r *reader) follow(page string) string {
	updated := fencedBlock.ReplaceAllStringFunc(page, func(block string) string {
		match := fencedBlock.FindStringSubmatch(block)
		info, body := match[1], match[2]
		if _, name, ok := strings.Cut(info, " file="); ok {
			r.save(name, body)
		} else if info == "console" {
			return "```console\n" + r.session(body) + "```"
		}
		return block
	})
	// This compiles any Go file that the page's own commands have not.
	if output := r.run(`test ! -e go.mod || go list -export -test ./... >/dev/null`); output != "" {
		r.Errorf("the page's programs do not compile:\n%s", output)
	}
	return updated
}

func (r *reader) save(name, text string) {
	path := filepath.Join(r.workingFolder(), name)
	check(r.T, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.T, os.WriteFile(path, []byte(text), 0o600))
}

func (r *reader) workingFolder() string {
	folder, err := r.shell(r.Context(), "pwd").Output()
	check(r.T, err)
	return strings.TrimSpace(string(folder))
}

// session runs the commands of one console block, and returns the block with their real output.
func (r *reader) session(block string) string {
	var updated strings.Builder
	for _, step := range prompt.Split(block, -1)[1:] {
		command, want, _ := strings.Cut(step, "\n")
		var got string
		if server, ok := strings.CutSuffix(command, " &"); ok {
			got = r.start(server, strings.Count(want, "\n"))
		} else if command == "kill %1" {
			r.stopBackground()
		} else {
			got = r.run(command)
		}
		got = strings.NewReplacer(r.toPage...).Replace(got)
		if varying.ReplaceAllString(got, " ") == varying.ReplaceAllString(want, " ") {
			got = want
		} else if !*updateGuides {
			r.Fatalf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", command, got, want)
		}
		fmt.Fprintf(&updated, "$ %s\n%s", command, got)
	}
	return updated.String()
}

// run returns all that a command prints. Later commands get the variables and folder that it leaves.
func (r *reader) run(command string) string {
	const keepState = `trap '{ export -p; printf "cd %q\n" "$PWD"; } >"$0"' EXIT; `
	output, err := r.shell(r.Context(), keepState+command).CombinedOutput()
	if len(output) > 0 && output[len(output)-1] != '\n' {
		output = append(output, '\n')
	}
	if err != nil {
		output = fmt.Appendf(output, "[%v]\n", err)
	}
	return string(output)
}

// start leaves a command running, and returns the first lines that it prints.
func (r *reader) start(command string, lines int) string {
	output, input, err := os.Pipe()
	check(r.T, err)
	ctx, cancel := context.WithCancel(r.Context())
	cmd := r.shell(ctx, "exec "+loopback.ReplaceAllString(command, "127.0.0.1:0"))
	cmd.Stdout = input
	cmd.Stderr = input
	check(r.T, cmd.Start())
	input.Close()
	r.stopBackground = func() {
		cancel()
		cmd.Wait()
		output.Close()
	}
	r.Cleanup(r.stopBackground)

	check(r.T, output.SetReadDeadline(time.Now().Add(time.Minute)))
	var printed strings.Builder
	for scanner := bufio.NewScanner(output); lines > 0 && scanner.Scan(); lines-- {
		fmt.Fprintln(&printed, scanner.Text())
	}
	shown := loopback.FindString(command)
	bound := loopback.FindString(printed.String())
	if shown == "" || bound == "" {
		r.Fatalf("$ %s &\nhas no address, or printed none:\n%s", command, &printed)
	}
	r.toReal = append(r.toReal, shown, bound)
	r.toPage = append(r.toPage, bound, shown)
	return printed.String()
}

func (r *reader) shell(ctx context.Context, command string) *exec.Cmd {
	script := `source "$0"; ` + strings.NewReplacer(r.toReal...).Replace(command)
	cmd := exec.CommandContext(ctx, "bash", "--norc", "-c", script, r.state)
	cmd.Env = r.env
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 15 * time.Second
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
