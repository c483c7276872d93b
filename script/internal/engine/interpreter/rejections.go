package interpreter

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// trackRejections has QuickJS call the prelude's $rejection(promise, reason, handled) when a promise
// is rejected with no handler, and when it gets one later. JavaScript itself cannot see that.
//
// Package quickjs does not offer this hook, so it is set on the translated C library below it.
func trackRejections(vm *quickjs.VM) {
	tracker := onRejection
	// To the translated C, a function pointer is the word that a Go func value holds.
	lib.XJS_SetHostPromiseRejectionTracker(nil, runtimeOf(vm), *(*uintptr)(unsafe.Pointer(&tracker)), 0)
}

// runtimeOf returns the JSRuntime of the translated C library.
func runtimeOf(vm *quickjs.VM) uintptr {
	return uintptr(reflect.ValueOf(vm).Elem().FieldByName("runtime").Elem().FieldByName("cRuntime").Uint())
}

const rejectionHook = "$rejection\x00" // a C string

func onRejection(tls *libc.TLS, ctx uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
	args := [...]lib.TJSValue{promise, reason, lib.XNewInt32(tls, ctx, handled)}
	const size = int(unsafe.Sizeof(args))
	argv := tls.Alloc(size)
	defer tls.Free(size)
	copy(libc.GoBytes(argv, size), unsafe.Slice((*byte)(unsafe.Pointer(&args)), size))

	global := lib.XJS_GetGlobalObject(tls, ctx)
	hook := lib.XJS_GetPropertyStr(tls, ctx, global, uintptr(unsafe.Pointer(unsafe.StringData(rejectionHook))))
	lib.XFreeValue(tls, ctx, lib.XJS_Call(tls, ctx, hook, global, int32(len(args)), argv))
	lib.XFreeValue(tls, ctx, hook)
	lib.XFreeValue(tls, ctx, global)
}
