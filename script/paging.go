package script

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/paging"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxPagingBytes is the longest note on further pages that is kept for each call. A longer one is a remark like any other.
const maxPagingBytes = 2 << 10

// keepPaging takes the note on further pages out of a call's remarks, and returns the others.
func (h *history) keepPaging(c *record, remarks []string) []string {
	i := slices.IndexFunc(remarks, func(text string) bool {
		_, ok := paging.Parse(text)
		return ok && len(text) <= maxPagingBytes
	})
	if i < 0 {
		return remarks
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	c.paging = remarks[i]
	return slices.Delete(remarks, i, i+1)
}

// remarkOnUnreadPages adds to the remarks the notes on pages that the script did not go on to read. The caller holds the lock.
func (h *history) remarkOnUnreadPages() {
	if !slices.ContainsFunc(h.records, func(c *record) bool { return c.paging != "" }) {
		return
	}
	calls := map[string][]mcp.Object{} // the arguments of those that ran, by tool
	for _, c := range h.records {
		if c.status == succeeded {
			calls[c.tool] = append(calls[c.tool], mcp.Split(c.arguments))
		}
	}
	wasPaged := map[string]bool{}
	for _, c := range h.records {
		if c.paging == "" {
			continue
		}
		next, _ := paging.Parse(c.paging)
		if next == "" && wasPaged[c.tool] { // It is the total, on a last page.
			continue
		}
		arguments := mcp.Split(c.arguments)
		var changes mcp.Object
		if rawjson.Check([]byte(next)) == nil {
			changes = mcp.Split(abridge([]byte(next)))
		}
		if slices.ContainsFunc(calls[c.tool], func(other mcp.Object) bool { return isNextPage(other, arguments, changes) }) {
			wasPaged[c.tool] = true
		} else {
			h.remarks.addLatest(c, []string{c.paging})
		}
	}
}

// isNextPage reports whether a call has the arguments of an earlier one, with changes.
// It may leave out one that the earlier call left out too, such as the size of a page, which a link spells out.
func isNextPage(call, earlier, changes mcp.Object) bool {
	isChanged := false
	for _, m := range call {
		want := changes.Get(m.Name)
		if want == nil {
			want = earlier.Get(m.Name)
		}
		if !isAlike(m.Value, want) {
			return false
		}
		isChanged = isChanged || !isAlike(m.Value, earlier.Get(m.Name))
	}
	return isChanged && !slices.ContainsFunc(earlier, func(m mcp.Member) bool { return call.Get(m.Name) == nil })
}

// isAlike takes 2 and "2" for the same, as a query string does.
func isAlike(a, b []byte) bool {
	return bytes.Equal(bytes.Trim(a, `"`), bytes.Trim(b, `"`))
}
