package engine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/interpreter"
)

// A worker is a child process that runs scripts, one at a time.
type worker struct {
	process *child.Process
	cmd     *exec.Cmd
	conn    *frame.Conn
}

func startWorker(limits Limits) (*worker, error) {
	path, err := executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, which is needed to run a script: %w", err)
	}
	w := &worker{}
	prepare := func(cmd *exec.Cmd) (func(error) error, error) {
		cmd.Args = []string{interpreter.ProcessName}
		cmd.Env = []string{}
		w.cmd = cmd
		return nil, nil
	}
	if w.process, err = child.Start(child.Spec{Command: path, Prepare: prepare}); err != nil {
		return nil, fmt.Errorf("no process to run the script: %w", err)
	}
	w.conn = frame.NewConn(w.process.Stdout, w.process.Stdin)
	// If the process has died already, its script finds out.
	w.conn.Write(frame.Frame{Kind: frame.Prepare, Body: rawjson.MustMarshal(frame.Limits{
		CPUNanoseconds: limits.CPU.Nanoseconds(),
		MemoryBytes:    limits.MemoryBytes,
		LogBytes:       limits.LogBytes,
		ResultBytes:    limits.ResultBytes,
	})})
	return w, nil
}

func executable() (string, error) {
	const self = "/proc/self/exe" // This very program, even if its file has been replaced.
	if _, err := os.Stat(self); err == nil && runtime.GOOS == "linux" {
		return self, nil
	}
	return os.Executable()
}

// awaitReady reports whether the process has a new runtime for a script, and still has its input open.
func (w *worker) awaitReady(ctx context.Context) bool {
	defer context.AfterFunc(ctx, w.kill)()
	f, err := w.conn.Read(0)
	return err == nil && f.Kind == frame.Ready && w.conn.Write(frame.Frame{Kind: frame.Ping}) == nil
}

func (w *worker) kill() { w.cmd.Process.Kill() }

// stop kills the process and waits for it.
func (w *worker) stop() {
	w.kill()
	w.process.Stop()
	w.process.Stdout.Close()
}

// crash describes a process that stopped speaking the protocol.
func (w *worker) crash(cause error) *Failure {
	w.stop()
	message := fmt.Sprintf("the script's process ended without a result (%v; %v); it was killed, or its code or data is too large or too deeply nested", cause, w.cmd.ProcessState)
	return &Failure{Kind: FailureCrash, Message: message}
}
