//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// lane is one connection with depth calls in flight. A reply is valid until the next receive.
type lane struct {
	depth   int
	conn    net.Conn // nil on stdio
	send    func(request []byte)
	receive func() ([]byte, error)
}

func connect(c benchCase, srv *server) ([]lane, error) {
	if !c.http {
		l, err := stdioLane(c, srv)
		return []lane{l}, err
	}
	lanes := make([]lane, c.inFlight)
	for i := range lanes {
		var err error
		if lanes[i], err = httpLane(c, srv); err != nil {
			return nil, err
		}
	}
	return lanes, nil
}

func stdioLane(c benchCase, srv *server) (lane, error) {
	in, out := bufio.NewReaderSize(srv.stdout, 4<<20), bufio.NewWriterSize(srv.stdin, 32<<10)
	l := lane{depth: c.inFlight, send: func(request []byte) { out.Write(request) }}
	l.receive = func() ([]byte, error) {
		for {
			if buffered, _ := in.Peek(in.Buffered()); bytes.IndexByte(buffered, '\n') < 0 {
				out.Flush()
			}
			line, err := in.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) {
				line = bytes.Clone(line)
				rest, err := in.ReadBytes('\n')
				return append(line, rest...), err
			}
			if err != nil || !isNotification(line) {
				return line, err
			}
		}
	}
	if c.version == legacy {
		l.send([]byte(initialize + "\n"))
		if _, err := l.receive(); err != nil {
			return l, err
		}
		l.send([]byte(confirm + "\n"))
	}
	return l, nil
}

func isNotification(message []byte) bool {
	return len(message) < 512 && bytes.Contains(message, []byte(`"notifications/`))
}

func httpLane(c benchCase, srv *server) (lane, error) {
	conn, err := dial(srv.addr)
	if err != nil {
		return lane{}, err
	}
	in, out := bufio.NewReaderSize(conn, 64<<10), bufio.NewWriterSize(conn, 4<<10)
	head := "POST /mcp HTTP/1.1\r\nHost: " + srv.addr + "\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
	if *header != "" {
		head += *header + "\r\n"
	}
	var body bytes.Buffer
	var session string
	l := lane{depth: 1, conn: conn}
	l.send = func(request []byte) {
		fmt.Fprintf(out, "%sContent-Length: %d\r\n\r\n", head, len(request))
		out.Write(request)
		out.Flush()
	}
	l.receive = func() ([]byte, error) {
		resp, err := http.ReadResponse(in, nil)
		if err != nil {
			return nil, err
		}
		body.Reset()
		if _, err := body.ReadFrom(resp.Body); err != nil {
			return nil, err
		}
		if resp.StatusCode >= 300 {
			return nil, fmt.Errorf("%s: %s", resp.Status, body.Bytes())
		}
		session = resp.Header.Get("Mcp-Session-Id")
		if bytes.HasPrefix(body.Bytes(), []byte("{")) {
			return body.Bytes(), nil
		}
		if i := bytes.LastIndex(body.Bytes(), []byte("data: {")); i >= 0 {
			event, _, _ := bytes.Cut(body.Bytes()[i+len("data: "):], []byte("\n"))
			return event, nil
		}
		return body.Bytes(), nil
	}

	if c.version == modern {
		head += "Mcp-Protocol-Version: " + modern + "\r\nMcp-Method: " + c.work.method + "\r\n"
		if c.work.tool != "" {
			head += "Mcp-Name: " + c.prefix + c.work.tool + "\r\n"
		}
		return l, nil
	}
	l.send([]byte(initialize))
	if _, err := l.receive(); err != nil {
		return l, err
	}
	head += "Mcp-Protocol-Version: " + legacy + "\r\n"
	if session != "" {
		head += "Mcp-Session-Id: " + session + "\r\n"
	}
	l.send([]byte(confirm))
	_, err = l.receive()
	return l, err
}

func dial(addr string) (net.Conn, error) {
	for range 1500 {
		if conn, err := net.Dial("tcp", addr); err == nil {
			return conn, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, errors.New("the server never listened on " + addr)
}
