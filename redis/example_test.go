package redis_test

import (
	"log"
	"os"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/redis"
)

func Example() {
	shared, err := redis.Open(os.Getenv("REDIS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer shared.Close()
	pins, err := pin.Open("toolbus.lock.json")
	if err != nil {
		log.Fatal(err)
	}
	if err := pins.Share(shared.Ledger()); err != nil {
		log.Print("going on with the lock file's pins: ", err)
	}
	defer shared.Ledger().Watch(pin.LedgerKey, func() { go pins.Reload() })()
	g := guard.New(guard.Config{Shared: shared, Pins: pins})
	g.Server(guard.Server{Name: "desk"})
}
