package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const (
	checkTime       = 500 * time.Millisecond // how often a keeper asks whether it should end
	firstClientTime = 10 * time.Second       // how long it waits for the process that started it
)

// A Config says what a [Keeper] serves.
type Config struct {
	Socket string
	Server mcp.Conn   // the Keeper closes it
	Limits mcp.Limits // of the Server
	Status Status     // less what changes as it runs
	Stderr *Log       // of the Server
	Log    *Log       // written through its Logger

	// Folder is where the server works. The Keeper ends if that is removed or replaced.
	Folder string

	// IsOutdated reports whether the server's entry has changed. The Keeper then ends when it has no clients.
	// Thorough asks for more than the cheap check that is made again and again. The calls do not overlap.
	IsOutdated func(thorough bool) bool
}

// A Keeper serves one server on a socket.
type Keeper struct {
	config   Config
	listener *net.UnixListener
	socket   fs.FileInfo
	folder   fs.FileInfo // nil if it was missing at the start

	life    context.Context // ends when the keeper takes no more clients
	end     context.CancelFunc
	serving sync.WaitGroup // counts clients
	gone    chan struct{}  // closed once the server has ended

	checking sync.Mutex // orders the calls of IsOutdated

	windows     atomic.Int64 // how many have ever connected
	startFailed atomic.Bool

	mu        sync.Mutex
	status    Status
	outdated  bool
	wasUsed   bool
	stayUntil time.Time
	staysOn   bool // a client has asked it never to end for being idle
}

// Listen takes over the socket. The process that starts a keeper holds the lock, and has found none there.
func Listen(config Config) (*Keeper, error) {
	// The folder is what keeps others out: not every system heeds the mode of a socket.
	if err := os.Chmod(filepath.Dir(config.Socket), 0o700); err != nil {
		return nil, err
	}
	os.Remove(config.Socket)
	k := &Keeper{config: config, status: config.Status, gone: make(chan struct{})}
	err := withAddress(config.Socket, func(address *net.UnixAddr) (err error) {
		k.listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	k.listener.SetUnlinkOnClose(false) // By then the path may be a successor's.
	os.Chmod(config.Socket, 0o600)
	if k.socket, err = os.Lstat(config.Socket); err != nil {
		k.listener.Close()
		return nil, err
	}
	k.folder, _ = os.Stat(config.Folder)
	k.life, k.end = context.WithCancel(context.Background())
	k.status.Version = greetingVersion
	k.status.PID = os.Getpid()
	k.status.Started = time.Now()
	k.status.LastUsed = k.status.Started
	return k, nil
}

// Serve returns when the keeper and its server have ended. Calls that still run get five seconds to finish.
func (k *Keeper) Serve(ctx context.Context) error {
	go k.accept()
	tick := time.NewTicker(checkTime)
	defer tick.Stop()
	for k.life.Err() == nil {
		select {
		case <-tick.C:
			k.check(false)
		case <-ctx.Done():
			k.stop()
		case <-k.life.Done():
		}
	}
	k.listener.Close()
	k.serving.Wait()
	defer close(k.gone)
	return k.config.Server.Close()
}

func (k *Keeper) accept() {
	for {
		conn, err := k.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // It is out of files, until a client leaves.
			time.Sleep(checkTime)
		default:
			go k.answer(conn)
		}
	}
}

func (k *Keeper) answer(conn *net.UnixConn) {
	defer conn.Close()
	conn.SetReadDeadline(time.Now().Add(greetingTime))
	var h hello
	if _, err := readLine(conn, &h); err != nil {
		return
	}
	conn.SetReadDeadline(time.Time{})
	switch h.Purpose {
	case toUse:
		k.serveClient(conn, h.Linger)
	case toReadStderr:
		k.config.Stderr.copyTo(conn, k.describe())
	case toReadLog:
		k.config.Log.copyTo(conn, k.describe())
	case toDescribe:
		k.check(true)
		if k.life.Err() == nil {
			writeLine(conn, k.describe())
		} else {
			<-k.gone
		}
	case toStop:
		k.stop()
		writeLine(conn, k.describe())
		<-k.gone
	}
}

func (k *Keeper) serveClient(conn *net.UnixConn, linger time.Duration) {
	if !k.admit() {
		return
	}
	defer k.dismiss(linger)
	if writeLine(conn, k.describe()) != nil {
		return
	}
	c := &client{server: k.config.Server, startFailed: &k.startFailed, waiting: map[string]*mcp.Request{}}
	// Each window is a caller, so that each hears of a restart. A series of commands is one.
	if k.config.Status.Shared && linger == 0 {
		c.caller.Subject = fmt.Sprint("window ", k.windows.Add(1))
	}
	defer c.abandonQuestions()
	server := stdio.Server{Handler: c, Limits: socketLimits(k.config.Limits), Logger: k.config.Log.Logger(), In: conn, Out: conn}
	server.Serve(k.life) // It fails only if the client has gone.
}

// admit counts a new client, unless the keeper is ending.
func (k *Keeper) admit() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.hasLostFolder() {
		k.stopLocked()
	}
	if k.life.Err() != nil {
		return false
	}
	k.serving.Add(1)
	k.status.Clients++
	k.wasUsed = true
	return true
}

func (k *Keeper) dismiss(linger time.Duration) {
	defer k.serving.Done()
	k.mu.Lock()
	defer k.mu.Unlock()
	now := time.Now()
	k.status.Clients--
	k.status.LastUsed = now
	k.staysOn = k.staysOn || linger < 0
	if until := now.Add(linger); until.After(k.stayUntil) {
		k.stayUntil = until
	}
	if k.isUnwanted() {
		k.stopLocked()
	}
}

// check ends the keeper if its time has come.
func (k *Keeper) check(thorough bool) {
	k.checking.Lock()
	defer k.checking.Unlock()
	outdated := k.config.IsOutdated(thorough)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.outdated = outdated
	if k.isUnwanted() || !k.ownsSocket() || k.hasLostFolder() {
		k.stopLocked()
	}
}

// isUnwanted reports whether no client is connected, and none is expected. The caller holds k.mu.
func (k *Keeper) isUnwanted() bool {
	switch {
	case k.status.Clients > 0:
		return false
	case !k.wasUsed:
		return time.Since(k.status.Started) > firstClientTime
	case k.startFailed.Load() && len(child.Running()) == 0:
		return true // It has no state to keep, and its pauses between attempts would hold up the next command.
	}
	return k.outdated || !k.staysOn && !time.Now().Before(k.stayUntil)
}

// ownsSocket is false once Toolbus's folder is gone, since nobody can reach the keeper then.
func (k *Keeper) ownsSocket() bool {
	now, err := os.Lstat(k.config.Socket)
	return err == nil && os.SameFile(now, k.socket)
}

func (k *Keeper) hasLostFolder() bool {
	if k.folder == nil {
		return false
	}
	now, err := os.Stat(k.config.Folder)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, k.folder)
}

func (k *Keeper) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stopLocked()
}

// stopLocked removes the socket before any client is turned away, and so before a successor can be started.
func (k *Keeper) stopLocked() {
	if k.life.Err() == nil && k.ownsSocket() {
		os.Remove(k.config.Socket)
	}
	k.end()
}

func (k *Keeper) describe() Status {
	k.mu.Lock()
	defer k.mu.Unlock()
	status := k.status
	status.ServerPIDs = child.Running()
	if status.Clients > 0 {
		status.LastUsed = time.Now()
	}
	return status
}
