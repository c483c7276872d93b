package store_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/toolbus-mcp/toolbus/store"
)

// Take makes a value good for one use.
func ExampleMemory() {
	ctx := context.Background()
	var tickets store.Memory
	if err := tickets.Put(ctx, "ticket", []byte("admit one"), time.Minute); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		value, err := tickets.Take(ctx, "ticket")
		fmt.Printf("%q %v\n", value, err)
	}
	// Output:
	// "admit one" <nil>
	// "" store: no such key
}

func ExampleMemoryBus() {
	ctx := context.Background()
	var bus store.MemoryBus
	stop := bus.Subscribe("news", func(message []byte) { fmt.Printf("%s\n", message) })
	bus.Publish(ctx, "news", []byte("heard"))
	stop()
	bus.Publish(ctx, "news", []byte("missed"))
	// Output: heard
}
