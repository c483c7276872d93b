package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A state is what one round leaves for the next. The client carries it, sealed.
type state struct {
	// Ticket is a key in the store, which the first retry takes.
	// Only state that asks for a confirmation, or holds one, has it.
	Ticket string            `json:"ticket,omitzero"`
	Asked  map[string]string `json:"asked"`
	Memory memory            `json:"memory"`
}

const stateCure = "send the request again without requestState"

// newSealer returns what gives the Sealer for one round.
func newSealer(config *Config, purpose string) (func(context.Context) (*seal.Sealer, error), error) {
	if config.SharedKey == nil {
		fixed, err := seal.New(config.StateKey, purpose)
		return func(context.Context) (*seal.Sealer, error) { return fixed, nil }, err
	}
	return func(ctx context.Context) (*seal.Sealer, error) {
		key, err := config.SharedKey(context.WithoutCancel(ctx)) // A cancelled retry still spends its ticket.
		if err != nil {
			return nil, mcp.Errorf(mcp.CodeInternal, "this call asks a question, which needs the key that the server's replicas share, and that is unavailable; try again later")
		} else if len(key) < seal.KeyBytes {
			return nil, fmt.Errorf("the Config's SharedKey has %d bytes and needs at least %d random ones", len(key), seal.KeyBytes)
		}
		return seal.New(key, purpose)
	}, nil
}

// resume opens the state of a retry, spends its ticket, and takes in the answers to what was asked.
func (c *call) resume() error {
	if c.req.State == "" {
		return nil
	}
	sealer, err := c.server.sealer(c)
	if err != nil {
		return err
	}
	payload, err := sealer.Open(c, c.req)
	if err != nil {
		return mcp.Errorf(mcp.CodeInvalidParams, "%v: %s", err, stateCure)
	}
	var last state
	if err := rawjson.Unmarshal(payload, &last); err != nil {
		return fmt.Errorf("reading requestState: %w", err)
	}
	d := &c.dialog
	d.begin()
	if d.consents = last.Ticket != ""; d.consents {
		if _, err := c.server.config.Store.Take(context.WithoutCancel(c), last.Ticket); errors.Is(err, store.ErrNotFound) {
			return mcp.Errorf(mcp.CodeInvalidParams, "requestState has already been used, and that call may have run: to run it anew, %s", stateCure)
		} else if err != nil {
			return fmt.Errorf("taking a confirmation's ticket: %w", err)
		}
	}
	d.memory = last.Memory
	for key, id := range last.Asked {
		if answer := c.req.Answers.Get(key); !rawjson.IsNull(answer) {
			d.Answers = append(d.Answers, mcp.Member{Name: id, Value: answer})
		}
	}
	return nil
}

// suspend returns the pending questions, with the state that lets a retry answer them.
func (c *call) suspend() (*mcp.Result, error) {
	sealer, err := c.server.sealer(c)
	if err != nil {
		return nil, err
	}
	d, config := &c.dialog, &c.server.config
	next := state{Asked: d.asked, Memory: d.memory}
	if d.consents {
		next.Ticket = "ticket/" + rand.Text()
		err := config.Store.Put(c, next.Ticket, []byte{1}, config.AnswerTime)
		if errors.Is(err, store.ErrFull) {
			c.server.limitLog.Hit(c, "stored tickets", "error", err)
			return nil, mcp.Errorf(mcp.CodeInternal, "the server has no room for another confirmation; answer the open ones, or wait for them to expire")
		} else if err != nil {
			return nil, fmt.Errorf("storing a confirmation's ticket: %w", err)
		}
	}
	payload, err := rawjson.Marshal(next)
	if err != nil {
		return nil, fmt.Errorf("writing requestState: %w", err)
	}
	sealed, err := sealer.Seal(c, c.req, payload, config.AnswerTime)
	if err != nil {
		return nil, fmt.Errorf("sealing requestState: %w", err)
	}
	return &mcp.Result{Type: mcp.InputRequired, Questions: d.pending, State: sealed}, nil
}
