// The soak test adds this file to the programs that it builds.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime"
)

func init() {
	socket := os.Getenv("SOAK_PROBE")
	if socket == "" {
		return
	}
	runtime.MemProfileRate = 8 << 10 // Fine enough to find a slow leak in /debug/pprof/heap.
	l, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/usage", func(w http.ResponseWriter, _ *http.Request) {
		runtime.GC()
		runtime.GC() // A sync.Pool takes two to empty.
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		fmt.Fprintln(w, os.Getpid(), memory.HeapAlloc>>10, runtime.NumGoroutine())
	})
	go http.Serve(l, routes)
}
