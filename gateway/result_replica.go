package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/toolbus-mcp/toolbus/gateway/internal/replica"
	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A stored result stays in the replica that stored it. Among replicas its handle is
// ID.TAG, and the others send their queries to the one that the tag names.

const (
	// methodReadStored passes only between replicas. Its params are a storedQuery, and its result an excerpt.
	methodReadStored = "toolbus/readStored"

	// loadPageBytes fits in a message between replicas even if every byte needs an escape.
	loadPageBytes = 2 << 20
)

var errHolderLost = errors.New("the gateway replica that holds this result has stopped, or cannot be reached. " +
	"Try again, or repeat the call that gave it, if that call is safe to repeat")

type storedQuery struct {
	Query results.Query
	Limit int
}

// A storedAnswer is an excerpt, with the size of the whole text.
type storedAnswer struct {
	Excerpt results.Excerpt
	Size    int
}

func (g *Gateway) newHandle(ctx context.Context) string {
	id := rand.Text()
	if g.node == nil {
		return id
	}
	id = id[:13] // The tag cannot be guessed either, and a model has to copy both.
	return id + "." + g.node.Tag(ctx, g.node.Name, "result", id)
}

// askHolder sends a query to the other replica that has a result. The gateway may be nil.
func (g *Gateway) askHolder(ctx context.Context, query results.Query, limit int) (answer storedAnswer, err error) {
	if g == nil || g.node == nil {
		return answer, errNoResult
	}
	id, tag, _ := strings.Cut(query.Handle, ".")
	holder, err := g.node.Holder(ctx, tag, "result", id)
	if err == replica.ErrForeign || holder == g.node.Name {
		return answer, errNoResult
	}
	var res *mcp.Result
	if err == nil {
		params := mcp.Split(rawjson.MustMarshal(storedQuery{query, limit}))
		res, err = g.node.Carry(ctx, holder, errand{}, &mcp.Request{Method: methodReadStored, Params: params})
	}
	switch {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case err != nil || rawjson.Unmarshal(res.Fields.JSON(), &answer) != nil:
		return answer, errHolderLost
	case answer.Size == 0:
		return answer, errNoResult
	}
	return answer, nil
}

// serveStored answers another replica's query, with a size of zero if the result is gone.
func (g *Gateway) serveStored(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	var q storedQuery
	if err := rawjson.Unmarshal(req.Params.JSON(), &q); err != nil {
		return nil, err
	}
	text, _ := g.results.Get(ctx, q.Query.Handle)
	return mcp.NewResult(storedAnswer{results.Read(text, q.Query, q.Limit), len(text)})
}

func (g *Gateway) readElsewhere(ctx context.Context, query results.Query, limit int) (results.Excerpt, error) {
	answer, err := g.askHolder(ctx, query, limit)
	return answer.Excerpt, err
}

// loadElsewhere fetches a whole result page by page, since it may be larger than a message.
func (g *Gateway) loadElsewhere(ctx context.Context, handle string) (string, error) {
	var text strings.Builder
	for {
		answer, err := g.askHolder(ctx, results.Query{Handle: handle, Offset: text.Len()}, loadPageBytes)
		if err != nil {
			return "", err
		}
		text.Grow(answer.Size - text.Len())
		text.WriteString(answer.Excerpt.Text)
		if text.Len() >= answer.Size {
			return text.String(), nil
		}
	}
}
