package interpreter

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"modernc.org/quickjs"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/source"
)

// firstCollectionBytes is how large the heap grows before QuickJS first looks for cycles.
// Its own 256 KiB would have it walk a large result many times while it is parsed.
const firstCollectionBytes = 16 << 20

// A machine is a JavaScript runtime, which runs one script.
type machine struct {
	conn *frame.Conn
	vm   *quickjs.VM

	// The functions of driver.js.
	start, settle, poll quickjs.Value

	limits    frame.Limits
	program   *source.Program
	logged    int
	ending    *frame.Frame // the last word, once it is known
	outOfTime atomic.Bool
}

func newMachine(conn *frame.Conn, limits frame.Limits) (*machine, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	m := &machine{conn: conn, vm: vm, limits: limits}
	vm.SetModuleLoader(func(*quickjs.VM, string) (string, error) { return "", errors.New(source.NoModules) }, nil)
	err = errors.Join(
		vm.RegisterHostFunc("$request", m.request),
		vm.RegisterHostFunc("$log", m.log),
		vm.RegisterHostFunc("$return", m.returned),
		vm.RegisterHostFunc("$fail", m.failed),
		vm.RegisterHostFunc("$registerIntl", m.registerIntl),
		vm.RegisterHostFunc("$hasLongInteger", func(args []any) (any, error) { return hasLongInteger(text(args[0])), nil }),
	)
	if err != nil {
		return nil, err
	}
	trackRejections(vm)
	driver, err := runPrelude(vm)
	if err != nil {
		return nil, err
	}
	defer driver.Free()
	for i, function := range []*quickjs.Value{&m.start, &m.settle, &m.poll} {
		index, err := vm.NewAtom(strconv.Itoa(i))
		if err != nil {
			return nil, err
		}
		if *function, err = driver.GetPropertyValue(index); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// close frees the runtime, with all that the script left in it.
func (m *machine) close() error {
	m.start.Free()
	m.settle.Free()
	m.poll.Free()
	return m.vm.Close()
}

// run returns the frame that says how the script ended.
func (m *machine) run(code string) frame.Frame {
	m.vm.SetMemoryLimit(uintptr(m.limits.MemoryBytes))
	m.vm.SetGCThreshold(uintptr(min(m.limits.MemoryBytes/8, firstCollectionBytes)))
	limit := cpuTime() + time.Duration(m.limits.CPUNanoseconds)
	ended := make(chan struct{})
	go m.watchCPU(limit, ended)
	defer func() { ended <- struct{}{} }() // It waits for the watcher, which must not outlive the script.

	var err error
	if m.program, err = source.Compile(code); err != nil {
		fault, _ := errors.AsType[*source.Error](err)
		return failure(frame.FailureSyntax, "SyntaxError: "+fault.Message, fault.Position)
	}
	if _, err := m.vm.Eval(m.program.JavaScript, quickjs.EvalGlobal); err != nil {
		return m.describe(frame.FailureSyntax, err.Error(), stackOf(err))
	}
	if err := m.loop(); m.ending == nil {
		return m.describe(frame.FailureThrown, err.Error(), stackOf(err))
	}
	return *m.ending
}

// loop is the event loop. It returns when the script has ended, or with an error that no JavaScript could catch.
func (m *machine) loop() error {
	if _, err := m.start.Call(quickjs.UndefinedValue); err != nil {
		return err
	}
	for {
		if err := m.runJobs(); err != nil {
			return err
		}
		if _, err := m.poll.Call(quickjs.UndefinedValue); err != nil || m.ending != nil {
			return err
		}
		answer, err := m.conn.Read(math.MaxInt)
		if err != nil {
			return err
		}
		text := string(answer.Body)
		if _, err := m.settle.Call(quickjs.UndefinedValue, answer.Number, answer.Kind == frame.Resolve, text, hasLongInteger(text)); err != nil {
			return err
		}
	}
}

func (m *machine) runJobs() error {
	for {
		// Any other error says only that there were many jobs, and that more are left.
		_, err := m.vm.ExecutePendingJobs()
		if _, isThrown := errors.AsType[*quickjs.Error](err); err == nil || isThrown {
			return err
		}
	}
}

// watchCPU ends the script once the process has used that much time. An interrupt gives the
// line that was running, but some built-in functions never look for one.
func (m *machine) watchCPU(limit time.Duration, ended <-chan struct{}) {
	const grace = 100 * time.Millisecond
	endsWithin := func(d time.Duration) bool {
		select {
		case <-ended:
			return true
		case <-time.After(d):
			return false
		}
	}
	for left := limit - cpuTime(); left > 0; left = limit - cpuTime() {
		if endsWithin(max(left, 10*time.Millisecond)) {
			return
		}
	}
	m.outOfTime.Store(true)
	m.vm.Interrupt()
	if endsWithin(grace) {
		return
	}
	m.conn.Write(failure(frame.FailureCPU, m.cpuMessage(), source.Position{}))
	os.Exit(0)
}

func (m *machine) cpuMessage() string {
	return fmt.Sprintf("the script computed for more than %v; look for an endless loop, or work on less data", time.Duration(m.limits.CPUNanoseconds))
}

// request is $request(kind, number, name, json).
func (m *machine) request(args []any) (any, error) {
	kind := frame.Call
	switch args[0] {
	case "whole":
		kind = frame.CallWhole
	case "load":
		kind = frame.Load
	}
	number, _ := args[1].(int)
	return nil, m.conn.Write(frame.Frame{Kind: kind, Number: uint32(number), Head: []byte(text(args[2])), Body: []byte(text(args[3]))})
}

// log is $log(entry). Each entry is sent at once, so that it survives a kill.
func (m *machine) log(args []any) (any, error) {
	entry := text(args[0]) + "\n"
	kept := safetext.Head(entry, m.limits.LogBytes-m.logged)
	m.logged += len(kept)
	return nil, m.conn.Write(frame.Frame{Kind: frame.Log, Number: uint32(len(entry) - len(kept)), Body: []byte(kept)})
}

// returned is $return(json).
func (m *machine) returned(args []any) (any, error) {
	value := text(args[0])
	if len(value) > m.limits.ResultBytes {
		message := fmt.Sprintf("the result has %d bytes, and the limit is %d; return only what is needed", len(value), m.limits.ResultBytes)
		m.ending = new(failure(frame.FailureTooLarge, message, source.Position{}))
	} else {
		m.ending = &frame.Frame{Kind: frame.Return, Body: []byte(value)}
	}
	return nil, nil
}

// failed is $fail(kind, message, stack).
func (m *machine) failed(args []any) (any, error) {
	m.ending = new(m.describe(frame.FailureKind(text(args[0])), text(args[1]), text(args[2])))
	return nil, nil
}

// describe makes the frame for an exception, which may be how a limit showed itself.
func (m *machine) describe(kind frame.FailureKind, message, stack string) frame.Frame {
	switch {
	case m.outOfTime.Load():
		kind = frame.FailureCPU
		message = m.cpuMessage()
	case message == "null" && regexp.MustCompile(`throw null\b|reject\(null\)`).MatchString(m.program.JavaScript):
		message = "the script threw null"
	case strings.HasPrefix(message, "InternalError: out of memory"), strings.HasPrefix(message, "InternalError: string too long"),
		message == "null", message == "": // QuickJS throws null when it has no room for an Error.
		kind = frame.FailureMemory
		message = fmt.Sprintf("the script needed more than %d MiB of memory; work on less data at a time", m.limits.MemoryBytes>>20)
	}
	return failure(kind, message, m.locate(stack))
}

// locate returns the innermost place in the script that a stack trace names.
func (m *machine) locate(stack string) source.Position {
	for _, match := range regexp.MustCompile(`<eval>:(\d+):(\d+)`).FindAllStringSubmatch(stack, -1) {
		line, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2])
		if at := m.program.Origin(source.Position{Line: line, Column: column}); at.Line > 0 {
			return at
		}
	}
	return source.Position{}
}

func failure(kind frame.FailureKind, message string, at source.Position) frame.Frame {
	const maxBytes = 64 << 10 // The engine shows less.
	message = strings.ToValidUTF8(safetext.Head(message, maxBytes), "\uFFFD")
	return frame.Frame{Kind: frame.Fail, Body: rawjson.MustMarshal(frame.Failure{Kind: kind, Message: message, Line: at.Line, Column: at.Column})}
}

func stackOf(err error) string {
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		return thrown.Stack
	}
	return ""
}

// text returns an argument that is a string, and "" for undefined.
func text(arg any) string {
	s, _ := arg.(string)
	return s
}

// hasLongInteger reports whether JSON has a number with 16 digits or more before any point.
func hasLongInteger(json string) bool {
	digits := 0
	inString := false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c < '0' || c > '9':
			digits = 0
		default:
			if digits++; digits == 16 && (i < digits || json[i-digits] != '.') {
				return true
			}
		}
	}
	return false
}
