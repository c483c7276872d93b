package main

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// largeBytes is the limit on a message where an image would pass the default.
const largeBytes = 256 << 20

// An sdk serves the workload, calls it, and relays its tools. An empty addr means stdio.
type sdk struct {
	serve   func(addr string, templates int) error
	connect func(ctx context.Context, t target, onProgress func()) (session, error)
	relay   func(addr string, upstream target) error
}

var sdks = map[string]sdk{
	toolbusName: {serveToolbus, connectToolbus, nil}, // Its relay is toolbus proxy.
	goSDKName:   {serveGoSDK, connectGoSDK, relayGoSDK},
	mcpGoName:   {serveMCPGo, connectMCPGo, relayMCPGo},
}

// A session is one SDK's client. Each method returns what its caller would use of the reply.
type session interface {
	text(ctx context.Context, tool string, arguments any) (string, error)
	image(ctx context.Context, arguments any) ([]byte, error)
	read(ctx context.Context, uri string) (string, error)
	prompt(ctx context.Context, arguments map[string]string) (string, error)
	templates(ctx context.Context) (int, error)
	Close() error
}

// sole returns the only element of a list, which must be a T.
func sole[T, E any](list []E) (T, error) {
	if len(list) == 1 {
		if element, ok := any(list[0]).(T); ok {
			return element, nil
		}
	}
	var zero T
	return zero, fmt.Errorf("the reply has %d parts, and should have one %T", len(list), zero)
}

func count[T any](list iter.Seq2[T, error]) (n int, err error) {
	for _, err := range list {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

// The workload's names.
const (
	searchTool   = "search"
	imageTool    = "image"
	depthTool    = "depth"
	progressTool = "progress"
	reviewPrompt = "review"
	textTemplate = "text://lines/{n}"
	description  = "Part of the workload."
)

// An amount is the input of most of the workload.
type amount struct {
	N int `json:"n"`
}

type hit struct {
	Date   string `json:"date"`
	Author string `json:"author"`
	Text   string `json:"text"`
}

type hits struct {
	Hits []hit `json:"hits"`
}

func search(n int) hits {
	found := make([]hit, n)
	for i := range found {
		found[i] = hit{"2026-03-14", author(i), "Transfers stalled on \"disk 7\" at the storage site.\nRestarted the agent, and the queue drained."}
	}
	return hits{found}
}

func author(i int) string { return "shift-" + strconv.Itoa(i) }

// sourceText returns n lines of 50 bytes, with the escapes that code has.
func sourceText(n int) string {
	return strings.Repeat("\tif err := send(\"reply\", b); err != nil { return\n", n)
}

func linesOf(n string) (string, error) {
	count, err := strconv.Atoi(n)
	return sourceText(count), err
}

func review(code string) string { return "Review this code:\n" + code }

var pictures sync.Map

// picture returns random bytes, as those of a PNG nearly are. They are made once.
func picture(megabytes int) []byte {
	if data, ok := pictures.Load(megabytes); ok {
		return data.([]byte)
	}
	noise := make([]byte, 1e6)
	rand.NewChaCha8([32]byte{}).Read(noise)
	data := bytes.Repeat(noise, megabytes)
	pictures.Store(megabytes, data)
	return data
}

type tree struct {
	Label string `json:"label"`
	Child *tree  `json:"child,omitempty"`
}

func newTree(depth int) (t *tree) {
	for i := range depth {
		t = &tree{author(i), t}
	}
	return t
}

func (t *tree) depth() string {
	n := 0
	for ; t != nil; t = t.Child {
		n++
	}
	return strconv.Itoa(n)
}

func tableTemplate(i int) string { return fmt.Sprintf("db://tables/t%d/rows/{id}", i) }

func tableRow(table int, id string) string { return fmt.Sprintf("row %s of table %d", id, table) }

// A tally counts progress notifications, which some clients pass on after the result.
type tally struct {
	want int64
	seen atomic.Int64
	full chan struct{}
}

func newTally(want int) *tally { return &tally{want: int64(want), full: make(chan struct{}, 1)} }

func (t *tally) add() {
	if t.seen.Add(1)%t.want == 0 {
		t.full <- struct{}{}
	}
}

func (t *tally) wait(ctx context.Context) error {
	select {
	case <-t.full:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
