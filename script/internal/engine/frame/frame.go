// Package frame is the protocol between the engine and the process that runs a script.
package frame

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

// A Kind says what a frame's fields mean.
type Kind byte

// What the engine sends.
const (
	Prepare Kind = iota + 1 // comes first: Body is the [Limits]
	Ping                    // needs no answer
	Start                   // Body is the code
	Resolve                 // Body is the JSON that answers request Number
	Reject                  // Body is the text of the error that answers request Number
)

// What the script's process sends. Return or Fail ends a script. After Return, the process exits or is Ready again.
const (
	Call      Kind = iota + 16 // request Number: Head is the tool's name, and Body the arguments
	CallWhole                  // likewise, for the whole result
	Load                       // request Number: Head is the handle
	Log                        // Body is an entry of the log, less Number bytes that were past the limit
	Return                     // Body is the result's JSON, or empty for undefined
	Fail                       // Body is a [Failure]
	Ready                      // a new runtime waits for Start
)

// A Frame is one message.
type Frame struct {
	Kind       Kind
	Number     uint32
	Head, Body []byte
}

// Limits are what a script may use.
type Limits struct {
	CPUNanoseconds                     int64
	MemoryBytes, LogBytes, ResultBytes int
}

// A Failure says why a script gave no value, and where.
type Failure struct {
	Kind         FailureKind
	Message      string
	Line, Column int
}

// A FailureKind says what sort of thing went wrong.
type FailureKind string

// The kinds of failure, which package engine describes.
const (
	FailureSyntax   FailureKind = "syntax"
	FailureThrown   FailureKind = "thrown"
	FailureStuck    FailureKind = "stuck"
	FailureCPU      FailureKind = "cpu"
	FailureMemory   FailureKind = "memory"
	FailureTooLarge FailureKind = "result too large"
	FailureCrash    FailureKind = "crash"
)

// A header is the kind, and then the number, the head's length and the body's length in four bytes each.
const headerBytes = 13

// A Conn carries frames. Any goroutine may write, and one may read.
type Conn struct {
	in  *bufio.Reader
	mu  sync.Mutex
	out *bufio.Writer
}

// NewConn returns a Conn on a pair of pipes.
func NewConn(in io.Reader, out io.Writer) *Conn {
	return &Conn{in: bufio.NewReader(in), out: bufio.NewWriter(out)}
}

// Write sends a frame at once.
func (c *Conn) Write(f Frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := append(c.out.AvailableBuffer(), byte(f.Kind))
	header = binary.BigEndian.AppendUint32(header, f.Number)
	header = binary.BigEndian.AppendUint32(header, uint32(len(f.Head)))
	header = binary.BigEndian.AppendUint32(header, uint32(len(f.Body)))
	c.out.Write(header)
	c.out.Write(f.Head)
	c.out.Write(f.Body)
	return c.out.Flush()
}

// Read returns the next frame. It refuses one whose head and body have more than limit bytes, before it makes room for them.
func (c *Conn) Read(limit int) (Frame, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return Frame{}, err
	}
	head := int64(binary.BigEndian.Uint32(header[5:]))
	size := head + int64(binary.BigEndian.Uint32(header[9:]))
	if size > int64(limit) {
		return Frame{}, fmt.Errorf("a frame has %d bytes, and the limit is %d", size, limit)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(c.in, data); err != nil {
		return Frame{}, err
	}
	return Frame{Kind: Kind(header[0]), Number: binary.BigEndian.Uint32(header[1:]), Head: data[:head:head], Body: data[head:]}, nil
}
