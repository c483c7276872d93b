package main

// This file is the service as it was before MCP. It does not import Toolbus.

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
)

type order struct {
	ID       string `json:"id"`
	Cents    int    `json:"cents"`
	Refunded bool   `json:"refunded"`
}

type account struct {
	name  string
	roles []string
}

type service struct {
	logger   *slog.Logger
	accounts map[[sha256.Size]byte]account // by the hash of their key

	mu     sync.Mutex
	orders map[string]order
}

func newService(clerkKey, managerKey string, logger *slog.Logger) *service {
	return &service{
		logger: logger,
		accounts: map[[sha256.Size]byte]account{
			sha256.Sum256([]byte(clerkKey)):   {name: "clerk"},
			sha256.Sum256([]byte(managerKey)): {name: "manager", roles: []string{"managers"}},
		},
		orders: map[string]order{"1": {ID: "1", Cents: 1200}, "2": {ID: "2", Cents: 800}},
	}
}

var errNoOrder = errors.New("there is no such order")

func (s *service) order(id string) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.orders[id]
	if !ok {
		return order{}, errNoOrder
	}
	return found, nil
}

func (s *service) refund(id string) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.orders[id]
	if !ok {
		return order{}, errNoOrder
	}
	found.Refunded = true
	s.orders[id] = found
	return found, nil
}

func (s *service) revenue() (cents int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if !o.Refunded {
			cents += o.Cents
		}
	}
	return cents
}

func (s *service) serveOrder(w http.ResponseWriter, r *http.Request) {
	found, err := s.order(r.PathValue("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(found)
}

type accountKey struct{}

func accountFrom(ctx context.Context) account { return ctx.Value(accountKey{}).(account) }

func (s *service) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		known, ok := s.accounts[sha256.Sum256([]byte(key))]
		if !ok {
			http.Error(w, "send your key as a bearer token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accountKey{}, known)))
	})
}

func (s *service) logRequests(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		recorder := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(recorder, r)
		s.logger.Info("request", "method", r.Method, "path", r.URL.Path, "status", recorder.status)
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a handler flush, and set its own write deadline.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
