// Package interpreter is the process that runs a script. A program that links it becomes that
// process when it is started under [ProcessName], and never reaches its own main.
package interpreter

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/source"
)

// ProcessName is the only argument of a script's process, in the place of the program's name.
const ProcessName = "toolbus-script"

// maxStackBytes bounds esbuild's parser, which has no limit on nesting. QuickJS's own limit comes well before it.
const maxStackBytes = 128 << 20

func init() {
	if len(os.Args) != 1 || os.Args[0] != ProcessName {
		return
	}
	if err := serve(frame.NewConn(os.Stdin, os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve does all that it can before the script comes, since a spare process has the time.
func serve(conn *frame.Conn) error {
	runtime.GOMAXPROCS(2) // The script, and what watches it.
	debug.SetMaxStack(maxStackBytes)
	time.Local = time.UTC

	f, err := conn.Read(math.MaxInt)
	if err != nil {
		return err
	}
	var limits frame.Limits
	if err := rawjson.Unmarshal(f.Body, &limits); err != nil {
		return err
	}
	confine(limits)
	m, err := newMachine(conn, limits)
	if err != nil {
		return err
	}
	source.Compile("return 0") // esbuild makes its tables at first use.

	for f.Kind != frame.Start {
		if f, err = conn.Read(math.MaxInt); err != nil {
			return err
		}
	}
	return conn.Write(m.run(string(f.Body)))
}
