package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/search/rank"
)

var clockSet = set{
	docs: []rank.Doc{
		{Server: "wall clock", Name: "now", Tool: []byte(`{"name":"now","description":"The time."}`)},
		{Server: "wall clock", Name: "ring", Tool: []byte(`{"name":"ring","description":"Sound the bell."}`)},
	},
	queries: []query{
		{"time", []label{{"wall clock", "now"}}},
		{"bells", []label{{"wall clock", "ring"}}},
		{"bell", []label{{"wall clock", "now"}}},
		{"zebra", []label{{"wall clock", "now"}}},
	},
}

func TestMethodsCountHits(t *testing.T) {
	byWords := throughGateway("default", gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn}})
	for want, m := range map[float64]method{25: baseline, 50: byWords} {
		if got, err := m.measure(clockSet); err != nil || got[0] != want {
			t.Errorf("%s scores %v, %v; want %v", m.name, got, err, want)
		}
	}
}

type brokenEmbedder struct{}

func (brokenEmbedder) Embed(context.Context, []string) ([][]float32, error) {
	return nil, errors.New("out of order")
}

func TestFailedEmbeddingsGiveNoScore(t *testing.T) {
	m := throughGateway("hybrid", gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn, Embedder: brokenEmbedder{}}})
	if got, err := m.measure(clockSet); err == nil || !strings.Contains(err.Error(), "out of order") {
		t.Errorf("got %v, %v", got, err)
	}
}
