package script

import (
	"cmp"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// Limits bound one script, and the number of them. A zero field means its default.
type Limits struct {
	CodeBytes   int           // size of the source; 256 KiB, and at most 1 MiB
	CPU         time.Duration // time spent computing; 10 seconds
	MemoryBytes int           // 128 MiB, or a quarter of the process's memory limit if that is less
	Time        time.Duration // from start to end, less the waits for answers; 10 minutes. In a host's conversation, its limit applies instead.
	AnswerTime  time.Duration // one wait for answers; 30 minutes
	FinishTime  time.Duration // how long calls that were sent may go on after their script has failed; 10 seconds
	Calls       int           // calls of tools and loads of stored results; 1,000
	Parallel    int           // calls in flight, past which the others wait; 16
	DataBytes   int           // arguments and results of all calls together; 256 MiB
	ResultBytes int           // what the script returns, as JSON; 8 MiB
	LogBytes    int           // what comes back of console.log; 8 KiB

	// Scripts is how many run or wait for answers at once. By default it is as many as fit in a quarter of the
	// process's memory limit, and at most 64. One caller can fill it but cannot keep others out: past
	// the limit each other caller still gets a sixteenth of it, up to twice the limit in all.
	Scripts int
}

func (l Limits) orDefaults() Limits {
	quarterOfMemory := 2 * budget.Size() // The budget is an eighth.
	memory := cmp.Or(l.MemoryBytes, min(128<<20, quarterOfMemory))
	return Limits{
		CodeBytes:   min(cmp.Or(l.CodeBytes, 256<<10), engine.MaxCodeBytes),
		CPU:         cmp.Or(l.CPU, 10*time.Second),
		MemoryBytes: memory,
		Time:        cmp.Or(l.Time, 10*time.Minute),
		AnswerTime:  cmp.Or(l.AnswerTime, 30*time.Minute),
		FinishTime:  cmp.Or(l.FinishTime, 10*time.Second),
		Calls:       cmp.Or(l.Calls, 1000),
		Parallel:    cmp.Or(l.Parallel, 16),
		DataBytes:   cmp.Or(l.DataBytes, 256<<20),
		ResultBytes: cmp.Or(l.ResultBytes, 8<<20),
		LogBytes:    cmp.Or(l.LogBytes, 8<<10),
		Scripts:     cmp.Or(l.Scripts, min(max(quarterOfMemory/memory, 1), 64)),
	}
}
