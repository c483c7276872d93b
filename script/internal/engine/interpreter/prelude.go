package interpreter

import (
	_ "embed"

	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

var (
	//go:embed json.js
	jsonJS string
	//go:embed globals.js
	globalsJS string
	//go:embed driver.js
	driverJS string
)

// prelude is the bytecode of those files, which the first runtime of the process compiles.
var prelude []byte

// runPrelude sets up a script's globals, and returns the array [start, settle, poll] of driver.js.
func runPrelude(vm *quickjs.VM) (quickjs.Value, error) {
	if prelude == nil {
		// With no debug information, the only places that a stack trace names are the script's.
		lib.XJS_SetStripInfo(nil, runtimeOf(vm), lib.MJS_STRIP_DEBUG)
		bytecode, err := vm.Compile(`(() => {"use strict";`+jsonJS+globalsJS+driverJS+"return [start, settle, poll]})()", quickjs.EvalGlobal)
		lib.XJS_SetStripInfo(nil, runtimeOf(vm), 0)
		if err != nil {
			return quickjs.Value{}, err
		}
		prelude = bytecode
	}
	return vm.EvalBytecodeValue(prelude)
}
