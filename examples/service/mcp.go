package main

import (
	"context"
	"net/http"
	"slices"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// nameCaller tells Toolbus whom the service has authenticated.
func nameCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		account := accountFrom(r.Context())
		ctx := mcp.WithCaller(r.Context(), mcp.Caller{Subject: account.name, Groups: account.roles})
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func isManager(ctx context.Context) bool {
	return slices.Contains(mcp.CallerFrom(ctx).Groups, "managers")
}

type orderRef struct {
	ID string `json:"id"`
}

func (s *service) mcpHandler() mcp.Handler {
	srv := server.New("orders", server.Config{Logger: s.logger})
	get := func(_ context.Context, in orderRef) (order, error) { return s.order(in.ID) }
	revenue := func(context.Context, struct{}) (int, error) { return s.revenue(), nil }
	refund := func(_ context.Context, in orderRef) (order, error) {
		refunded, err := s.refund(in.ID)
		if err == nil {
			srv.ResourceUpdated("report://revenue")
		}
		return refunded, err
	}
	srv.Add(
		server.Tool("get_order", get).Describe("Get an order.").ReadOnly(),
		server.Tool("refund", refund).Describe("Refund an order.").Confirm("Refund order {id}?").VisibleIf(isManager),
		server.Resource("report://revenue", revenue).Describe("The revenue, in cents.").VisibleIf(isManager),
	)
	return s.logCalls(srv)
}

// logCalls logs what an HTTP log cannot show: every MCP request has the same path, and most errors have status 200.
func (s *service) logCalls(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, req)
		s.logger.Info("mcp", "caller", mcp.CallerFrom(ctx).Subject, "method", req.Method, "name", req.Name, "error", err)
		return res, err
	})
}
