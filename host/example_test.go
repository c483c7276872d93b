package host_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/script"
)

func Example() {
	ctx := context.Background()
	// A player stands for a model from package host/models, and shop for any server or connection.
	model := play(calls("shop__stock", "shop__order"), says("Ordered."))
	shop := serving("shop", giving("stock", "3 left"), giving("order", "order 17")).Handler

	h, err := host.New(host.Config{
		Model:   model,
		Servers: []host.Server{{Name: "shop", Handler: shop}},
		Rules:   []guard.Rule{{Tool: "shop__stock", Action: guard.Allow}},
		Approve: func(_ context.Context, a guard.Approval) (host.Verdict, error) {
			fmt.Println(a.Question())
			return host.Once, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	c, err := h.Start(ctx, host.Options{})
	if err != nil {
		log.Fatal(err)
	}
	answer, err := c.Send(ctx, "Order a kettle.")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.Text)
	// Output:
	// Allow a call to shop__order with {}?
	// No rule allows it.
	// Ordered.
}

func ExampleHost_Resume() {
	ctx := context.Background()
	h, err := host.New(host.Config{Model: play(says("Hello."), says("Hello again."))})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	c, _ := h.Start(ctx, host.Options{})
	c.Send(ctx, "Hi.")
	saved, _ := c.MarshalJSON() // or c.Save(path)

	c, err = h.Resume(saved)
	if err != nil {
		log.Fatal(err)
	}
	answer, _ := c.Send(ctx, "I am back.")
	fmt.Println(answer.Text, len(c.Messages()))
	// Output: Hello again. 4
}

func Example_scripts() {
	model := play(runs(`return await call("shop__stock") + await call("shop__stock")`), says("Counted."))
	shop := serving("shop", giving("stock", "3")).Handler

	runner := script.New(script.Config{})
	defer runner.Close()
	h, err := host.New(host.Config{
		Model:   model,
		Servers: []host.Server{{Name: "shop", Handler: shop}},
		Tools:   []gateway.Tool{runner.Tool()},
		Approve: func(_ context.Context, a guard.Approval) (host.Verdict, error) {
			fmt.Println(a.Question())
			return host.ForScript, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	fmt.Println(h.Ask(context.Background(), "Count the stock twice."))
	// Output:
	// Allow a script's call to shop__stock with {}?
	// No rule allows it.
	// Counted. <nil>
}
