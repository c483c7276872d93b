// Command floor is the limit: it moves bytes as a server must, and does no protocol work.
// It answers every message with the message itself, over bufio or net/http.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

func main() {
	flag.Parse()
	if *workload.Addr != "" {
		log.Fatal(http.ListenAndServe(*workload.Addr, http.HandlerFunc(mirror)))
	}
	in, out := bufio.NewReaderSize(os.Stdin, 8<<20), bufio.NewWriter(os.Stdout)
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return
		}
		out.Write(line)
		if in.Buffered() == 0 {
			out.Flush()
		}
	}
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func mirror(w http.ResponseWriter, r *http.Request) {
	buf := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buf)
	buf.Reset()
	io.Copy(buf, r.Body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(buf.Len()))
	w.Write(buf.Bytes())
}
