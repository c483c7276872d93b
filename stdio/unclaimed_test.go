package stdio_test

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestAFloodOfUnclaimedResponsesIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The method is not found, so the error cannot be taken for the call's.
		line := `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"` + strings.Repeat("x", 1000) + `"}}` + "\n"
		got, log := callPrinter(t, strings.Repeat(line, 1500)+trueReply)
		if got != trueText || strings.Count(log, "names no request") != 12 || len(log) > 6000 {
			t.Errorf("got %q, and the log %.3000s", got, log)
		}
	})
}
