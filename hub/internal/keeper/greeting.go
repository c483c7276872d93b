package keeper

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"time"
)

const (
	// greetingVersion is that of the first lines. Only keepers of one build are ever used, but any may be listed and stopped.
	greetingVersion = 1

	greetingTime  = 10 * time.Second
	greetingBytes = 64 << 10
)

// errAbsent means that no keeper listens on a socket, or that it is ending.
var errAbsent = errors.New("no keeper is there")

// A purpose is what a client connects for.
type purpose string

const (
	toUse        purpose = "use"    // MCP follows
	toReadStderr purpose = "stderr" // the server's standard error follows, until the client closes its half
	toReadLog    purpose = "log"    // the same for the keeper's log, as lines of JSON
	toDescribe   purpose = "status" // nothing follows
	toStop       purpose = "stop"   // the connection closes when the server has ended
)

// A hello is the first line from a client.
type hello struct {
	Version int     `json:"version"`
	Purpose purpose `json:"purpose"`

	// Linger is how long the keeper stays after this client has left. Negative means for ever.
	Linger time.Duration `json:"linger,omitzero"`
}

// A Status is the first line from a keeper. It holds no secret.
type Status struct {
	Version int `json:"version"`

	Name    string        `json:"name"`
	Config  string        `json:"config"`
	Folder  string        `json:"folder"`
	Session string        `json:"session,omitzero"`
	Shared  bool          `json:"shared,omitzero"`
	Idle    time.Duration `json:"idle"`

	PID        int       `json:"pid"`
	ServerPIDs []int     `json:"serverPids,omitzero"`
	Started    time.Time `json:"started"`
	LastUsed   time.Time `json:"lastUsed"`
	Clients    int       `json:"clients"`
}

// A link is a connection after its first lines.
type link struct {
	*net.UnixConn
	rest   io.Reader // what follows the keeper's line
	status Status
}

// greet connects to the keeper at a socket, and exchanges the first lines.
func greet(ctx context.Context, socket string, h hello) (*link, error) {
	conn, err := dial(socket)
	if err != nil {
		return nil, err
	}
	conn.SetDeadline(time.Now().Add(greetingTime))
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	h.Version = greetingVersion
	l := &link{UnixConn: conn}
	if err = writeLine(conn, h); err == nil {
		l.rest, err = readLine(conn, &l.status)
	}
	if err == nil {
		conn.SetDeadline(time.Time{})
		return l, nil
	}
	conn.Close()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("the keeper at %s did not answer within %v", socket, greetingTime)
	}
	return nil, fmt.Errorf("%w: %w", errAbsent, err)
}

func dial(socket string) (conn *net.UnixConn, err error) {
	err = withAddress(socket, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	// A process that may not connect must not take the keeper for dead, and replace it.
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: %w", errAbsent, err)
	}
	return conn, err
}

func writeLine(w io.Writer, v any) error { return json.NewEncoder(w).Encode(v) }

// readLine decodes one line into v, and returns a reader for what follows it.
func readLine(r io.Reader, v any) (rest io.Reader, err error) {
	in := bufio.NewReaderSize(r, greetingBytes)
	line, err := in.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	return in, json.Unmarshal(line, v)
}
