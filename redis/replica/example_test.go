package replica_test

import (
	"context"
	"log"
	"os"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/redis/replica"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExampleJoin() {
	program := toolbus.Program{Addr: ":8080"}
	var config server.Config
	if err := replica.Join(context.Background(), os.Getenv("REDIS_URL"), &config, &program.HTTP); err != nil {
		log.Fatal(err)
	}
	if err := program.Run(server.New("ops", config)); err != nil {
		log.Fatal(err)
	}
}
