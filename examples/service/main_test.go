package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/mcptest"
)

func testService() *service {
	return newService("clerk-key", "manager-key", slog.New(slog.DiscardHandler))
}

func TestOnlyManagersSeeTheRevenue(t *testing.T) {
	mcptest.Run(t, testService().mcpHandler(), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		manager := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "manager", Groups: []string{"managers"}})
		clerk := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "clerk"})
		if _, err := c.ReadResource(manager, "report://revenue"); err != nil {
			t.Error(err)
		}
		if _, err := c.ReadResource(clerk, "report://revenue"); err == nil {
			t.Error("the clerk read the revenue")
		}
	})
}

// connect returns a client that sends a key, and whose user says yes to every question.
func connect(t *testing.T, baseURL, key, revision string) *client.Client {
	dialer := mcphttp.Dialer{Header: http.Header{"Authorization": {"Bearer " + key}}}
	dialer.Protocol = revision
	c := client.New(dialer.Dial(baseURL + "/api/mcp"))
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept}, nil
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func TestTheKeyNamesTheCaller(t *testing.T) {
	for _, revision := range mcp.Versions()[:2] {
		t.Run(revision, func(t *testing.T) {
			handler, endpoint := testService().routes()
			web := httptest.NewServer(handler)
			defer web.Close()
			defer endpoint.Close()
			call := func(key, tool string) (order, error) {
				return client.Call[order](t.Context(), connect(t, web.URL, key, revision), tool, orderRef{ID: "1"})
			}

			_, err := call("wrong", "get_order")
			if status, ok := errors.AsType[*mcphttp.StatusError](err); !ok || status.StatusCode != http.StatusUnauthorized {
				t.Errorf("a wrong key gave %v", err)
			}
			if _, err := call("clerk-key", "refund"); err == nil {
				t.Error("the clerk made a refund")
			}
			if got, err := call("clerk-key", "get_order"); err != nil || got.Refunded {
				t.Errorf("the clerk got %v, %v", got, err)
			}
			if got, err := call("manager-key", "refund"); err != nil || !got.Refunded {
				t.Errorf("the manager got %v, %v", got, err)
			}
		})
	}
}

func TestShutdownDoesNotWaitForSubscribers(t *testing.T) {
	for _, revision := range mcp.Versions()[:2] {
		t.Run(revision, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			stopping, stop := context.WithCancel(t.Context())
			defer stop()
			served := make(chan error, 1)
			go func() { served <- serve(stopping, listener, testService()) }()

			c := connect(t, "http://"+listener.Addr().String(), "manager-key", revision)
			for _, err := range c.Listen(t.Context(), mcp.Subscription{ResourceURIs: []string{"report://revenue"}}) {
				if err != nil {
					t.Fatal(err)
				}
				stop()
				if err := <-served; err != nil {
					t.Errorf("the shutdown failed: %v", err)
				}
				return
			}
			t.Error("the subscription ended unanswered")
		})
	}
}
