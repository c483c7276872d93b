// Package interpreter is the process that runs scripts. A program that links it becomes that
// process when it is started under [ProcessName], and never reaches its own main.
package interpreter

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/source"
)

// ProcessName is the only argument of a script's process, in the place of the program's name.
const ProcessName = "toolbus-script"

// maxStackBytes bounds esbuild's parser, which has no limit on nesting. QuickJS's own limit comes well before it.
const maxStackBytes = 128 << 20

// A process retires once it has used this much. So an idle one is small, and the system's
// limits, which count over its whole life, leave every script its full allowance.
const (
	retirementCPU   = time.Second
	retirementBytes = 48 << 20 // of Go's memory: QuickJS's goes back to the system with the runtime
)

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

// serve does all that it can before a script comes, since an idle process has the time.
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
	source.Compile("return 0") // esbuild makes its tables at first use.

	for {
		m, err := newMachine(conn, limits)
		if err != nil {
			return err
		}
		code, err := awaitScript(conn)
		if err != nil {
			return err
		}
		ending := m.run(code)
		if err := conn.Write(ending); err != nil || ending.Kind != frame.Return || shouldRetire() {
			return err
		}
		if err := m.close(); err != nil {
			return err
		}
	}
}

func awaitScript(conn *frame.Conn) (code string, err error) {
	if err := conn.Write(frame.Frame{Kind: frame.Ready}); err != nil {
		return "", err
	}
	for {
		if f, err := conn.Read(math.MaxInt); err != nil || f.Kind == frame.Start {
			return string(f.Body), err
		}
	}
}

func shouldRetire() bool {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(memory)
	return cpuTime() > retirementCPU || memory[0].Value.Uint64() > retirementBytes
}
