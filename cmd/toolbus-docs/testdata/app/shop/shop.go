package shop

import (
	"context"

	"example.com/api"
)

type Store struct{}

// Find finds orders.
func (*Store) Find(ctx context.Context, in api.Query) (string, error) { return "", nil }
