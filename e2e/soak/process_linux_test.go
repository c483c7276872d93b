package soak_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hastened are the times for which an abandoned thing is kept. They are longer than a
// soak, in which they would look like leaks, so the programs are built with two seconds for each.
var hastened = map[string][]string{
	"mcp/limits.go":               {"time.Hour"},
	"mcphttp/session.go":          {"2 * time.Minute"},
	"internal/era/legacy/park.go": {"30 * time.Minute"},
	"gateway/question.go":         {"10 * time.Minute"},
	"internal/setting/setting.go": {"timeout+time.Minute"}, // the least time that the command gives an abandoned call
	"guard/round.go":              {"time.Hour"},
}

// build returns a folder that holds toolbus and workhorse, each with the probe and the hastened times.
func build(t *testing.T) string {
	root := must(filepath.Abs("../.."))
	probe := filepath.Join(root, "e2e/soak/testdata/probe.go")
	overlay := map[string]string{
		filepath.Join(root, "cmd/toolbus/probe.go"):        probe,
		filepath.Join(root, "e2e/soak/workhorse/probe.go"): probe,
	}
	for file, times := range hastened {
		file = filepath.Join(root, file)
		source := must(os.ReadFile(file))
		for _, long := range times {
			if !bytes.Contains(source, []byte(long)) {
				t.Fatalf("%s no longer says %s", file, long)
			}
			source = bytes.ReplaceAll(source, []byte(long), []byte("2 * time.Second"))
		}
		overlay[file] = write(t, filepath.Base(file), source)
	}
	return buildPrograms(t, "-overlay="+write(t, "overlay.json", must(json.Marshal(object{"Replace": overlay}))))
}

// buildPrograms returns a folder that holds toolbus and workhorse.
func buildPrograms(t *testing.T, flags ...string) string {
	dir := t.TempDir()
	for module, program := range map[string]string{"../..": "./cmd/toolbus", ".": "./workhorse"} {
		args := slices.Concat([]string{"-C", module, "build", "-o", dir}, flags, []string{program})
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", program, err, out)
		}
	}
	return dir
}

func write(t *testing.T, name string, data []byte) (path string) {
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A process is a program under watch.
type process struct {
	name  string
	env   []string
	probe *http.Client
	pid   int // once it listens
}

func newProcess(t *testing.T, name string) *process {
	home := t.TempDir()
	socket := filepath.Join(home, "probe")
	return &process{
		name: name,
		env:  []string{"SOAK_PROBE=" + socket, "TOOLBUS_HOME=" + home, "TOOLBUS_KEYRING=off"},
		probe: &http.Client{Transport: &http.Transport{
			DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
		}},
	}
}

// listen runs the process until the test ends, and returns the URL that it announces.
func (p *process) listen(t *testing.T, program string, args ...string) (url string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(p.env, "PATH="+os.Getenv("PATH"))
	stderr := must(cmd.StderrPipe())
	logPath := filepath.Join(t.TempDir(), "log")
	log := must(os.Create(logPath))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.pid = cmd.Process.Pid
	t.Cleanup(func() {
		cmd.Wait()
		log.Close()
		if cmd.ProcessState.Exited() { // The end of the test would have killed it.
			t.Errorf("%s ended by itself with %v:\n%.4000s", p.name, cmd.ProcessState, must(os.ReadFile(logPath)))
		}
	})
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said = append(said, lines.Text()) {
		if _, rest, ok := strings.Cut(lines.Text(), "serving MCP at "); ok {
			go io.Copy(log, stderr)
			return strings.Fields(rest)[0]
		}
	}
	t.Fatalf("%s ended before it listened: %q", p.name, said)
	return ""
}

func (p *process) ask(t *testing.T, path string) string {
	res, err := p.probe.Get("http://probe" + path)
	if err != nil {
		t.Fatalf("%s: %v", p.name, err)
	}
	defer res.Body.Close()
	return string(must(io.ReadAll(res.Body)))
}

// A usage is what a process holds. Children include those that wait to be reaped.
type usage struct{ pid, heapKiB, goroutines, descriptors, children, residentKiB int }

func (p *process) usage(t *testing.T) (u usage) {
	must(fmt.Sscan(p.ask(t, "/usage"), &u.pid, &u.heapKiB, &u.goroutines))
	proc := fmt.Sprint("/proc/", u.pid)
	u.descriptors = len(must(os.ReadDir(proc + "/fd")))
	u.residentKiB = statusKiB(u.pid, "VmRSS")
	for _, file := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(file) // The process may have gone.
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == fmt.Sprint(u.pid) {
			u.children++
		}
	}
	return u
}

// statusKiB returns one of the kernel's figures for a process's memory.
func statusKiB(pid int, field string) (kib int) {
	status := must(os.ReadFile(fmt.Sprint("/proc/", pid, "/status")))
	_, rest, _ := strings.Cut(string(status), field+":")
	must(fmt.Sscan(rest, &kib))
	return kib
}

// growth names what is above the baseline by more than pools and restarts explain.
func (u usage) growth(baseline usage) (grown []string) {
	for _, m := range []struct {
		name           string
		now, was, room int
	}{
		{"heap", u.heapKiB, baseline.heapKiB, 768},
		{"resident memory", u.residentKiB, baseline.residentKiB, 24 << 10},
		{"goroutines", u.goroutines, baseline.goroutines, 12},
		{"descriptors", u.descriptors, baseline.descriptors, 12},
		{"children", u.children, baseline.children, 4},
	} {
		if m.now > m.was+m.room {
			grown = append(grown, m.name)
		}
	}
	return grown
}
