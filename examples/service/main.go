// Command service is an HTTP API for orders, with MCP added beside its own routes.
//
//	CLERK_KEY=one MANAGER_KEY=two go run ./examples/service
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()
	clerkKey, managerKey := os.Getenv("CLERK_KEY"), os.Getenv("MANAGER_KEY")
	if clerkKey == "" || managerKey == "" {
		log.Fatal("set CLERK_KEY and MANAGER_KEY to the keys that callers must send")
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	stopping, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log.Printf("MCP is at http://%s/api/mcp", listener.Addr())
	if err := serve(stopping, listener, newService(clerkKey, managerKey, slog.Default())); err != nil {
		log.Fatal(err)
	}
}

// routes returns the whole API, and the MCP endpoint in it.
func (s *service) routes() (http.Handler, *mcphttp.Server) {
	endpoint := &mcphttp.Server{Handler: s.mcpHandler(), Logger: s.logger}

	api := http.NewServeMux()
	api.Handle("GET /orders/{id}", http.TimeoutHandler(http.HandlerFunc(s.serveOrder), 5*time.Second, ""))
	api.Handle("/mcp", nameCaller(endpoint))

	root := http.NewServeMux()
	root.Handle("/api/", http.StripPrefix("/api", s.authenticate(api)))
	return s.logRequests(root), endpoint
}

// serve runs until stopping is done, and then lets running calls finish.
func serve(stopping context.Context, listener net.Listener, s *service) error {
	handler, endpoint := s.routes()
	defer endpoint.Close()
	web := &http.Server{Handler: handler, ReadTimeout: time.Minute, WriteTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-stopping.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(endpoint.Shutdown(grace), web.Shutdown(grace))
}
