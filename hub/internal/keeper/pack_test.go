package keeper

import (
	"encoding/json"
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// Any error that is read from the socket can be shown, and crosses a socket again with its text and its kind.
func FuzzPackedError(f *testing.F) {
	f.Add(`{"text":"gone","interrupted":true,"notStarted":true}`)
	f.Add(`{"text":"large","refusal":{"code":-32603,"message":"large","data":[1]},"fromPeer":true,"sizeLimit":5}`)
	f.Fuzz(func(t *testing.T, packed string) {
		data := `{"` + packedMember + `":` + packed + "}"
		if !utf8.ValidString(data) || !json.Valid([]byte(data)) { // The transport has refused it.
			return
		}
		first := unpackError(&mcp.Error{Code: mcp.CodeInternal, Data: []byte(data)})
		second := unpackError(packError(first))
		if first.Error() != second.Error() || errors.Is(first, mcp.ErrInterrupted) != errors.Is(second, mcp.ErrInterrupted) {
			t.Errorf("%q became %q", first, second)
		}
	})
}
