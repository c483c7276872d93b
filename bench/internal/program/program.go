// Package program starts the benchmarks that run commands in a home folder of their own.
package program

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
)

var dir = flag.String("dir", ".", "the `FOLDER` into which bench/run has put the programs")

// Folders are where a benchmark works.
type Folders struct {
	Built string // has the programs; an absolute path
	Home  string // is empty at the start, and removed at the end
}

// Main parses the flags, calls benchmark with a context that an interrupt cancels, and exits with 1 if that fails.
func Main(benchmark func(context.Context, Folders) error) {
	log.SetFlags(0)
	flag.Parse()
	if err := run(benchmark); err != nil {
		log.Fatal(err)
	}
}

func run(benchmark func(context.Context, Folders) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	built, err := filepath.Abs(*dir)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "toolbus-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	return benchmark(ctx, Folders{Built: built, Home: home})
}
