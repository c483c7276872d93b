//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// server is a running contender.
type server struct {
	cmd      *exec.Cmd
	addr     string
	home     string // to remove afterwards, if any
	stdin    io.Writer
	stdout   io.Reader
	watchdog *time.Timer
	patience time.Duration // for one round
}

// start runs the contender. A command with {addr} or {port} in it gets a free loopback address
// there and no flags; any other gets the workload's flags.
func start(c benchCase, who contender) (*server, error) {
	srv := &server{patience: *warmUp + 2**duration + 30*time.Second}
	line := who.command
	if c.document != "" {
		srv.patience += 5 * time.Minute // A peer takes over a minute to read a large one.
		var err error
		if line, srv.home, err = withDocument(line, c.document); err != nil {
			return nil, err
		}
	}
	if c.http {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		srv.addr = l.Addr().String()
		l.Close()
		_, port, _ := net.SplitHostPort(srv.addr)
		line = strings.NewReplacer("{addr}", srv.addr, "{port}", port).Replace(line)
	}
	args := strings.Fields(line)
	if line == who.command {
		if c.http {
			args = append(args, "-http", srv.addr)
		}
		if c.work.tools > 0 {
			args = append(args, "-tools", strconv.Itoa(c.work.tools))
		}
	}
	srv.cmd = exec.Command(args[0], args[1:]...)
	srv.cmd.Dir = *dir
	// In its own group a server misses Ctrl-C, so it is told to end with this process.
	srv.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	srv.stdin, _ = srv.cmd.StdinPipe()
	srv.stdout, _ = srv.cmd.StdoutPipe()
	if err := srv.cmd.Start(); err != nil {
		return nil, err
	}
	if c.http {
		go io.Copy(io.Discard, srv.stdout)
	}
	srv.watchdog = time.AfterFunc(srv.patience, srv.kill)
	return srv, nil
}

func (s *server) kill() { syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL) }

func (s *server) stop() {
	s.watchdog.Stop()
	s.kill()
	s.cmd.Wait()
	os.RemoveAll(s.home)
}

// usage reads the process's own CPU time and peak memory; its children are not counted.
func (s *server) usage() (cpu time.Duration, peakMiB float64) {
	proc := fmt.Sprintf("/proc/%d/", s.cmd.Process.Pid)
	threads, _ := filepath.Glob(proc + "task/*/schedstat")
	for _, path := range threads {
		var ns int64
		text, _ := os.ReadFile(path)
		fmt.Sscan(string(text), &ns)
		cpu += time.Duration(ns)
	}
	if cpu == 0 { // a kernel without schedstat: clock ticks of 10 ms
		text, _ := os.ReadFile(proc + "stat")
		if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > 12 {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			cpu = time.Duration(user+system) * 10 * time.Millisecond
		}
	}
	status, _ := os.ReadFile(proc + "status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Sscan(rest, &peakMiB)
	return cpu, peakMiB / 1024
}
