// Package child runs a server as a process that is always cleaned up: it inherits
// no credentials, its standard error is drained, and what it starts ends with it.
package child

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// ErrStart marks the error for a process that could not be started.
var ErrStart = errors.New("cannot start")

// Each step of stopping a child gets this long: closing its input, asking it to end, and draining its output.
const (
	exitTime      = 2 * time.Second
	terminateTime = time.Second
	drainTime     = 500 * time.Millisecond
)

// A Spec says how to start a process.
type Spec struct {
	Command string
	Args    []string
	Env     []string // added to what [Inherited] gives
	Dir     string
	Stderr  io.Writer // may be nil

	// QuoteStderr puts the last lines of standard error into the error of [Process.Stop].
	QuoteStderr bool

	// Prepare, if not nil, may change or refuse the command. What it returns, if not nil, is passed the ending.
	Prepare func(*exec.Cmd) (ended func(error) error, err error)
}

// A Process is a running child. Its owner reads Stdout to the end, and calls Stop.
type Process struct {
	Stdin  *os.File
	Stdout *os.File

	name   string
	stderr *tail
	quotes bool // ending holds the end of stderr
	ended  func(error) error
	group  group
	exited chan struct{} // closed once ending is set
	ending error
}

// Start starts a process.
func Start(spec Spec) (*Process, error) {
	env := environment(spec.Env)
	cmd := exec.Command(lookPath(spec.Command, env), spec.Args...)
	p := &Process{
		name:   filepath.Base(spec.Command),
		stderr: &tail{copyTo: spec.Stderr},
		quotes: spec.QuoteStderr,
		exited: make(chan struct{}),
	}
	cmd.Env = env
	cmd.Dir = spec.Dir
	cmd.Stderr = p.stderr
	cmd.WaitDelay = drainTime

	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	defer childIn.Close()
	defer childOut.Close()
	cmd.Stdin, cmd.Stdout = childIn, childOut
	p.Stdin, p.Stdout = stdin, stdout
	err := errors.Join(inErr, outErr, cmd.Err)
	if err == nil && spec.Prepare != nil {
		p.ended, err = spec.Prepare(cmd)
	}
	if err == nil {
		started := make(chan error)
		go p.run(cmd, started)
		err = <-started
	}
	if err != nil {
		stdin.Close()
		stdout.Close()
		if err = p.end(err); errors.Is(err, exec.ErrNotFound) {
			return nil, fmt.Errorf("%w %q: it is not on PATH; install it, or give its full path", ErrStart, spec.Command)
		}
		return nil, fmt.Errorf("%w %q: %w", ErrStart, spec.Command, err)
	}
	return p, nil
}

func (p *Process) run(cmd *exec.Cmd, started chan<- error) {
	// Linux kills the child when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.group.start(cmd)
	if err != nil {
		started <- err
		return
	}
	running.Store(cmd.Process.Pid, nil)
	started <- nil
	cmd.Wait()
	running.Delete(cmd.Process.Pid)
	p.group.kill()
	p.ending = p.end(p.describe(cmd.ProcessState))
	close(p.exited)
	p.Stdin.Close()
	// A process that left the group may still hold the other end.
	time.AfterFunc(drainTime, func() { p.Stdout.Close() })
}

// describe says how the process ended.
func (p *Process) describe(state *os.ProcessState) error {
	ending := fmt.Sprintf("%s ended (%s)", p.name, state)
	switch lines := p.LastStderr(); {
	case lines == "":
		return errors.New(ending)
	case !p.quotes:
		return errors.New(ending + "; the end of its stderr is in the operator's log")
	default:
		return errors.New(ending + "; the end of its stderr:\n  " + strings.ReplaceAll(lines, "\n", "\n  "))
	}
}

// LastStderr returns the last lines that the process wrote to standard error.
func (p *Process) LastStderr() string { return p.stderr.lastLines() }

func (p *Process) end(ending error) error {
	if p.ended == nil {
		return ending
	}
	return cmp.Or(p.ended(ending), ending)
}

// Stop ends the process and all that it started, gently first. It may be called
// many times. The error, never nil, says how the process ended.
func (p *Process) Stop() error {
	p.Stdin.Close()
	if !p.exitsWithin(exitTime) {
		if p.group.terminate(); !p.exitsWithin(terminateTime) {
			p.group.kill()
		}
	}
	<-p.exited
	return p.ending
}

func (p *Process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// lookPath finds a command on the PATH that the child will have, as a shell would.
func lookPath(command string, env []string) string {
	if filepath.Base(command) != command {
		return command
	}
	var found string
	for _, dir := range filepath.SplitList(lookupEnv(env, "PATH")) {
		if found == "" && filepath.IsAbs(dir) {
			found, _ = exec.LookPath(filepath.Join(dir, command))
		}
	}
	return cmp.Or(found, command)
}
