package host

import (
	"bytes"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
)

// SavedModel returns the name of the model that a saved conversation last had, or "" if saved names none.
// With it a program can open that model before [Host.Resume].
func SavedModel(saved []byte) string {
	return rawjson.String(rawjson.Get(trimSaved(saved), "model"))
}

// ForgetApprovals drops the answers of [Always], so that those calls need approval again.
func (c *Conversation) ForgetApprovals() { c.update(func(s *state) { s.Always = nil }) }

// trimSaved removes what an editor may put around a saved conversation.
func trimSaved(saved []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(saved, []byte("\ufeff")))
}
