package interpreter

import (
	_ "embed"
	_ "time/tzdata" // A script's process cannot open the system's time zones.

	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"
)

var (
	//go:embed json.js
	jsonJS string
	//go:embed globals.js
	globalsJS string
	//go:embed locale.js
	localeJS string
	//go:embed driver.js
	driverJS string
)

// prelude is the bytecode of those files, which the first runtime of the process compiles.
var prelude []byte

// runPrelude sets up a script's globals, and returns the array [start, settle, poll] of driver.js.
func runPrelude(vm *quickjs.VM) (quickjs.Value, error) {
	if prelude == nil {
		defer stripPlaces(vm)()
		bytecode, err := vm.Compile(`(() => {"use strict";`+jsonJS+globalsJS+localeJS+driverJS+"return [start, settle, poll]})()", quickjs.EvalGlobal)
		if err != nil {
			return quickjs.Value{}, err
		}
		prelude = bytecode
	}
	return vm.EvalBytecodeValue(prelude)
}

// registerIntl is $registerIntl().
func (m *machine) registerIntl([]any) (any, error) {
	defer stripPlaces(m.vm)()
	return nil, intl.Register(m.vm, intl.TimeZone("UTC"))
}

// stripPlaces has code compiled with no debug information, so that the only places that a stack trace names are the script's.
func stripPlaces(vm *quickjs.VM) (restore func()) {
	lib.XJS_SetStripInfo(nil, runtimeOf(vm), lib.MJS_STRIP_DEBUG)
	return func() { lib.XJS_SetStripInfo(nil, runtimeOf(vm), 0) }
}
