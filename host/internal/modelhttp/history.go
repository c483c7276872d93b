package modelhttp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The longest that every API allows.
const (
	maxIDBytes   = 40
	maxNameBytes = 64
)

// portable yields messages, with their places, as an API of some format takes them. Only its own keep Native, the calls
// of the others get IDs and names that every API allows, and a model's message with nothing in it is left out.
func portable(messages []host.Message, format string) iter.Seq2[int, host.Message] {
	return func(yield func(int, host.Message) bool) {
		var foreign []host.Call // of the model's last message
		taken := takenIDs{}
		for place, m := range messages {
			switch {
			case m.Role != mcp.Assistant:
				if len(foreign) > 0 {
					m.Results = slices.Clone(m.Results)
					for i := range min(len(m.Results), len(foreign)) {
						m.Results[i].ID, m.Results[i].Name = foreign[i].ID, foreign[i].Name
					}
				}
			case m.Format == format && len(m.Native) > 0:
				foreign = nil
			case len(m.Calls) == 0 && strings.TrimSpace(Text(m.Content)) == "":
				continue
			default:
				foreign = slices.Clone(m.Calls)
				for i, call := range foreign {
					foreign[i].ID, foreign[i].Name = taken.claim(call.ID), PortableName(call.Name)
				}
				m.Native, m.Calls = nil, foreign
			}
			if !yield(place, m) {
				return
			}
		}
	}
}

// Some servers number their calls anew on each turn, while other APIs refuse an ID that occurs twice.
type takenIDs map[string]bool

func (taken takenIDs) claim(id string) string {
	if taken[id] {
		id = fmt.Sprint(id, "_", len(taken))
	}
	for taken[id] || len(id) > maxIDBytes || strings.ContainsFunc(id, isOdd) {
		id = fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(id)))
	}
	taken[id] = true
	return id
}

// PortableName returns the name of a call as a history may hold it.
// A model can make up a name that its own API refuses on every later turn.
func PortableName(name string) string {
	name = strings.Map(func(r rune) rune {
		if isOdd(r) {
			return '_'
		}
		return r
	}, name)
	return cmp.Or(name[:min(len(name), maxNameBytes)], "unnamed")
}

func isOdd(r rune) bool {
	return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-')
}
