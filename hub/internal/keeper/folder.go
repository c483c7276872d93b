package keeper

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

const (
	socketSuffix = ".sock"
	entryDigits  = 6
	keyDigits    = 24
)

// Socket returns the path in dir for a keeper. Entry names the config's entry, and key is all that
// tells two of its servers apart. Only digests of them are in the path.
func Socket(dir, entry, key string) string {
	return filepath.Join(dir, names.Digest(entry)[:entryDigits]+names.Digest(key)[:keyDigits]+socketSuffix)
}

// lock keeps other processes from starting a keeper in dir, or removing a dead one's socket.
func lock(ctx context.Context, dir string) (unlock func() error, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 3*greetingTime, errors.New("another process holds the lock in "+dir))
	defer cancel()
	return files.Lock(ctx, filepath.Join(dir, "lock"))
}

// List returns the status of each keeper in dir, by its socket. It removes the sockets
// of keepers that were killed. With an error it still returns the keepers that answered.
func List(ctx context.Context, dir string) (map[string]Status, error) {
	return survey(ctx, dir, "")
}

// survey is List for the sockets whose names have a prefix. A keeper that is
// asked for its status first checks whether it should end, and if so it ends before this returns.
func survey(ctx context.Context, dir, prefix string) (map[string]Status, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	found := map[string]Status{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), socketSuffix) {
			continue
		}
		socket := filepath.Join(dir, entry.Name())
		switch l, failure := greet(ctx, socket, hello{Purpose: toDescribe}); {
		case failure == nil:
			found[socket] = l.status
			l.Close()
		case errors.Is(failure, errAbsent):
			removeIfDead(ctx, socket)
		default:
			err = errors.Join(err, failure)
		}
	}
	return found, err
}

func removeIfDead(ctx context.Context, socket string) {
	unlock, err := lock(ctx, filepath.Dir(socket))
	if err != nil {
		return
	}
	defer unlock()
	if conn, err := dial(socket); err == nil {
		conn.Close()
	} else if errors.Is(err, errAbsent) {
		os.Remove(socket)
	}
}

// Stop ends the keeper at a socket, if there is one, and waits until its server has ended.
func Stop(ctx context.Context, socket string) error {
	l, err := greet(ctx, socket, hello{Purpose: toStop})
	if errors.Is(err, errAbsent) {
		return nil
	}
	if err != nil {
		return err
	}
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	io.Copy(io.Discard, l.rest) // However it closes, the keeper is gone.
	return context.Cause(ctx)
}
