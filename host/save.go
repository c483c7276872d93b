package host

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const formatVersion = 1

// state is all that a conversation knows, and the format in which it is saved.
type state struct {
	Version  int           `json:"version"`
	ID       string        `json:"id"`
	Model    string        `json:"model"`
	System   string        `json:"system"`
	Tools    []listedTool  `json:"tools"`
	Findable []string      `json:"findable,omitzero"` // the tools that only a search gives
	LeftOut  []LeftOut     `json:"leftOut,omitzero"`
	Off      []string      `json:"off,omitzero"`
	Always   []grant       `json:"always,omitzero"`
	Flow     *guard.Flow   `json:"flow"`
	Usage    Usage         `json:"usage"`
	Messages []Message     `json:"messages"`
	Large    []largeResult `json:"large,omitzero"`
}

// MarshalJSON returns the conversation for [Host.Resume]. During a Send, that is up to its last whole turn.
// It holds all that the servers returned and the answers of [Always], so keep it from other readers and writers.
func (c *Conversation) MarshalJSON() ([]byte, error) { return rawjson.Marshal(c.snapshot()) }

// Save replaces the file at path with the conversation, atomically. Only its owner can read the file.
func (c *Conversation) Save(path string) error {
	data, err := c.MarshalJSON()
	if err == nil {
		err = files.WriteAtomic(path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving the conversation: %w", err)
	}
	return nil
}

// Resume goes on with a conversation that [Conversation.Save] or [Conversation.MarshalJSON] wrote.
// It has the system prompt and the tools that it had, whatever the servers offer now.
// For another model than before, those tools are adapted anew.
func (h *Host) Resume(saved []byte) (*Conversation, error) {
	saved = bytes.TrimSpace(files.Text(saved))
	var s state
	if rawjson.Unmarshal(rawjson.Get(saved, "version"), &s.Version) == nil && s.Version > formatVersion {
		return nil, fmt.Errorf("the conversation was saved in format %d, and this program reads format %d; upgrade it", s.Version, formatVersion)
	}
	err := rawjson.Unmarshal(saved, &s)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("this is no saved conversation, or a damaged one: %w", err)
	}
	if s.Model == h.config.Model.Info().Name {
		for i, t := range s.Tools {
			if again, err := h.config.Model.Adapt(t.Source); err == nil {
				s.Tools[i].Offered.Restore = again.Restore
			}
		}
	} else {
		var sources []mcp.Tool
		for _, t := range s.Tools {
			sources = append(sources, t.Source)
		}
		listed, leftOut := h.adapt(sources)
		s.Tools, s.LeftOut = listed, append(s.LeftOut, leftOut...)
	}
	c := h.conversation(s)
	c.offer = newOffer(s.Tools)
	return c, nil
}

// SavedModel returns the name of the model that a saved conversation last had, or "" if saved names none.
// With it a program can open that model before [Host.Resume].
func SavedModel(saved []byte) string {
	return rawjson.String(rawjson.Get(bytes.TrimSpace(files.Text(saved)), "model"))
}

func (s *state) check() error {
	if s.Version < 1 || s.ID == "" || s.Flow == nil || slices.Contains(s.Off, "") {
		return errors.New("it lacks a version, an id, its flow state or a server's name")
	}
	var open []Call
	for i, m := range s.Messages {
		if m.Role != mcp.User && m.Role != mcp.Assistant {
			return fmt.Errorf("message %d has the role %.40q", i+1, m.Role)
		}
		if !slices.EqualFunc(open, m.Results, func(c Call, r Result) bool { return c.ID == r.ID }) {
			return fmt.Errorf("the results in message %d do not answer the calls before it", i+1)
		}
		open = m.Calls
	}
	if len(open) > 0 {
		return errors.New("its last calls have no results")
	}
	return nil
}
