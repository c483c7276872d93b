// Workhorse is the server of the soak test.
package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/server"
)

type note struct {
	Text string `json:"text"`
}

type size struct {
	Bytes int `json:"bytes"`
}

type none = struct{}

func main() {
	s := server.New("workhorse", server.Config{Tasks: server.TaskConfig{TTL: 3 * time.Second, PollInterval: 20 * time.Millisecond}})
	s.Add(
		server.Tool("echo", echo).Describe("Repeat a text."),
		server.Tool("later", echo).Describe("Repeat a text, as a task.").Task(server.TaskOptional),
		server.Tool("hang", hang).Describe("Report progress, and wait to be cancelled."),
		server.Tool("ask", ask).Describe("Ask for a text, and repeat it."),
		server.Tool("flood", flood).Describe("Send half a megabyte of progress."),
		server.Tool("weigh", weigh).Describe("Count the bytes of a text."),
		server.Tool("pour", pour).Describe("Return a text of some size."),
		server.Tool("stall", stall).Describe("Take a text, and never answer."),
		server.Tool("die", die).Describe("Exit."),
		server.Tool("leak", leak).Describe("Keep memory, goroutines, descriptors and children for ever."),
		server.Tool("touch", func(context.Context, none) (none, error) {
			s.ResourceUpdated("note://motd")
			return none{}, nil
		}).Describe("Announce a change of the note."),
		server.Resource("note://motd", func(context.Context, none) (string, error) { return "hello", nil }),
	)
	toolbus.Main(s)
}

func echo(_ context.Context, in note) (string, error) { return in.Text, nil }

func hang(ctx context.Context, _ none) (none, error) {
	server.Progress(ctx, 1, 2, "")
	<-ctx.Done()
	return none{}, ctx.Err()
}

func ask(ctx context.Context, in note) (string, error) {
	answer, err := server.Ask[note](ctx, in.Text)
	return answer.Text, err
}

func flood(ctx context.Context, _ none) (string, error) {
	message := strings.Repeat("water ", 16<<10/6)
	for i := range 32 {
		server.Progress(ctx, float64(i+1), 32, message)
	}
	return "dry", nil
}

func weigh(_ context.Context, in note) (size, error) { return size{Bytes: len(in.Text)}, nil }

func pour(_ context.Context, in size) (string, error) { return strings.Repeat("x", in.Bytes), nil }

func stall(ctx context.Context, _ note) (none, error) {
	<-ctx.Done()
	return none{}, ctx.Err()
}

func die(context.Context, none) (none, error) {
	os.Exit(1)
	return none{}, nil
}

var leaked [][]byte

func leak(context.Context, none) (none, error) {
	leaked = append(leaked, make([]byte, 128<<10))
	child := exec.Command("cat") // It ends with this process, which holds its input open.
	if _, err := child.StdinPipe(); err != nil {
		return none{}, err
	}
	if err := child.Start(); err != nil {
		return none{}, err
	}
	go child.Wait()
	return none{}, nil
}
