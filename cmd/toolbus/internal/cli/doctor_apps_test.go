package cli

import (
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestDoctorTellsWhatPagesCanReach(t *testing.T) {
	listing := func(name, tools string, uris ...string) *checkup {
		return &checkup{Name: name, uris: uris, pages: []mcp.Object{{{Name: "tools", Value: []byte(tools)}}}}
	}
	const show = `{"name":"show","_meta":{"ui":{"resourceUri":"ui://app"}}}`
	clock := listing("clock", `[`+show+`]`, "ui://app")
	mon := listing("mon", `[`+show+`,{"name":"call_tool"},{"name":"poll"}]`)
	mail := listing("mail", `[{"name":"show"}]`)
	files := listing("files", `[]`, "file:///notes")
	for _, tc := range []struct {
		servers []*checkup
		wrapped []string
		want    []string
	}{
		{[]*checkup{mail, files}, nil, nil},
		{[]*checkup{clock, mail}, nil, nil},
		{[]*checkup{clock, files}, nil, []string{`a page of "clock" can read the resources of`}},
		{[]*checkup{clock, mon}, nil, []string{`"clock" and "mon" can call each other's tools`, "call_tool"}},
		{[]*checkup{clock, mon, files}, []string{"clock", "mon"}, nil},
	} {
		got := appWarnings(tc.servers, tc.wrapped)
		if len(got) != len(tc.want) {
			t.Fatalf("got %q, want %q", got, tc.want)
		}
		for i, want := range tc.want {
			if !strings.Contains(got[i], want) {
				t.Errorf("got %q, want %q in it", got[i], want)
			}
		}
	}
}
