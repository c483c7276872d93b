package pin_test

import (
	"fmt"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/pin"
)

func TestDefinitionsAreSortedCopies(t *testing.T) {
	lock, _ := pin.Open("")
	err := lock.Approve(&pin.Review{Server: "s", Changes: []pin.Change{
		{Kind: "tool", Name: "b", Offered: []byte(`{"name":"b"}`)},
		{Kind: "tool", Name: "a", Offered: []byte(`{"name":"a"}`)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	clear(lock.Definitions("s")["tool"][0])
	if got, want := fmt.Sprintf("%s", lock.Definitions("s")), `map[tool:[{"name":"a"} {"name":"b"}]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := lock.Definitions("unseen"); len(got) > 0 {
		t.Errorf("an unseen server has %s", got)
	}
}
