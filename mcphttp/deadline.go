package mcphttp

import (
	"errors"
	"net"
	"sync"
	"time"
)

// lazyTime is how long a read deadline may wait to be set, if it is further off than that.
const lazyTime = time.Second

// A lazyListener makes each TCP connection a [lazyConn].
type lazyListener struct{ net.Listener }

func (l lazyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		conn = &lazyConn{TCPConn: tcp}
	}
	return conn, err
}

// A lazyConn keeps every read deadline, but sets a distant one only if it still holds a little later.
// Net/http moves the deadline several times a request, and moving its timer can wake another thread.
type lazyConn struct {
	*net.TCPConn

	isJoining bool
	joined    []byte // what [joinWrites] holds back

	mu        sync.Mutex
	deadline  time.Time
	isSet     bool      // the TCPConn has a deadline
	catchUpAt time.Time // zero unless catchUp will run
}

func (c *lazyConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *lazyConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.deadline = t; c.catchUpAt.IsZero() && time.Until(t) > lazyTime {
		c.catchUpAt = time.Now().Add(lazyTime)
		time.AfterFunc(lazyTime, c.catchUp)
	}
	if !c.catchUpAt.IsZero() && t.After(c.catchUpAt) {
		t = time.Time{}
	}
	return c.set(t)
}

func (c *lazyConn) set(t time.Time) error {
	if t.IsZero() && !c.isSet {
		return nil
	}
	c.isSet = !t.IsZero()
	return c.TCPConn.SetReadDeadline(t)
}

func (c *lazyConn) catchUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUpAt = time.Time{}
	c.set(c.deadline) // It fails only once the connection is closed.
}
