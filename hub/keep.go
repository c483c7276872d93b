package hub

import (
	"context"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/hub/internal/keeper"
	"github.com/toolbus-mcp/toolbus/internal/files"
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

	// OnStart, if not nil, is called when this Hub has started a keeper, at the end of its first request.
	// It is not called if the server fails to start, since nothing is kept then.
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
	Idle     time.Duration // how long it stays after a command, or [config.IdleNever]
	Clients  int           // the commands and windows that are connected

	socket string
}

func keptServer(socket string, s keeper.Status) KeptServer {
	return KeptServer{
		Name: s.Name, Config: s.Config, Folder: s.Folder, Session: s.Session, Shared: s.Shared,
		PID: s.PID, ServerPIDs: s.ServerPIDs,
		Started: s.Started, LastUsed: s.LastUsed, Idle: s.Idle, Clients: s.Clients,
		socket: socket,
	}
}

// Kept returns the keepers that run for Toolbus's folder, oldest first.
// If one does not answer, it returns the others with an error.
func Kept() ([]KeptServer, error) {
	dir, err := files.HomePath(keptFolder)
	if err != nil {
		return nil, err
	}
	found, err := keeper.List(context.Background(), dir)
	var kept []KeptServer
	for socket, status := range found {
		kept = append(kept, keptServer(socket, status))
	}
	slices.SortFunc(kept, func(a, b KeptServer) int { return a.Started.Compare(b.Started) })
	return kept, err
}

// Stop ends the keeper and its server, and waits for that. Calls that still run get five seconds to finish.
// It is no error if they have ended already. A window that is connected starts another keeper when it needs one.
func (k KeptServer) Stop(ctx context.Context) error { return keeper.Stop(ctx, k.socket) }
