package hub

import (
	"context"
	"errors"
	"time"
)

// KeepOptions let a [Hub] leave a configured command to a keeper: a process that owns the server,
// outlives the Hub, and serves it to every process of this user that would have started the same one.
//
// In the mode [Direct] that applies to each such server. In the other modes it applies to those
// that are "shared", unless [Options.HTTP] is set. Guards stay in the Hub's own process.
type KeepOptions struct {
	// Command is a program and its arguments. It must call [RunKeeper].
	Command []string

	// Session, if not empty, keeps these servers apart from those of any other session.
	Session string

	// OnStart, if not nil, is called when this Hub has started a keeper, which is before the server has started.
	OnStart func(KeptServer)
}

// A KeptServer describes a running keeper. It holds no secret.
type KeptServer struct {
	Name    string // of the server's entry
	Config  string // the path of the config that has the entry
	Folder  string // the working folder that it is kept for
	Session string
	Shared  bool // the entry has "shared"

	PID        int   // of the keeper
	ServerPIDs []int // empty while the server is not running

	Started  time.Time
	LastUsed time.Time
	Idle     time.Duration // how long it stays after a command
	Clients  int           // the commands and windows that are connected
}

// RunKeeper makes this process a keeper, for the Hub that started it with [KeepOptions.Command].
// It takes over standard input and output. It returns when the keeper has ended, or ctx is done.
func RunKeeper(ctx context.Context) error { return errors.ErrUnsupported }

// Kept returns the keepers that run for Toolbus's folder, oldest first.
func Kept() ([]KeptServer, error) { return nil, nil }

// Stop ends the keeper and its server, and waits for that. It is no error if they have ended already.
func (k KeptServer) Stop(ctx context.Context) error { return errors.ErrUnsupported }
