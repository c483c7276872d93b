package server_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type ticketPatch struct {
	Rank   server.Optional[int]               `json:"rank" minimum:"1"`
	State  server.Optional[string]            `json:"state,omitempty" enum:"open,closed"`
	Wait   server.Optional[time.Duration]     `json:"wait,omitzero"`
	Tags   server.Optional[[]string]          `json:"tags" maxLength:"2" uniqueItems:"true"`
	Query  server.Optional[query]             `json:"query"`
	Parent server.Optional[*ticketPatch]      `json:"parent"`
	Labels map[string]server.Optional[string] `json:"labels,omitempty"`
	Points []server.Optional[int]             `json:"points,omitempty"`
}

func TestOptionalInAndOut(t *testing.T) {
	cases := map[string]string{
		`{"rank":0}`:            "rank: must be at least 1, got 0",
		`{"rank":true}`:         "rank: must be an integer, got true",
		`{"state":"x"}`:         `state: must be one of "open", "closed", got "x"`,
		`{"tags":["abc"]}`:      "tags[0]: must have at most 2 characters, got 3",
		`{"parent":{"rank":0}}`: "parent.rank: must be at least 1, got 0",

		`{"query":{"text":"a"}}`: `{"query":{"text":"a","limit":5}}`,
	}
	for _, same := range []string{
		`{}`,
		`{"rank":null,"state":null,"wait":null,"tags":null,"query":null,"parent":null}`,
		`{"rank":2,"state":"open","wait":"0s","tags":[],"parent":{"parent":null}}`,
		`{"labels":{"a":null,"b":""},"points":[0,null]}`,
	} {
		cases[same] = same
	}
	mcptest.Run(t, serve(t, server.Config{}, tool("t", mirror[ticketPatch])), func(t *testing.T, conn mcp.Handler) {
		listTypedTool(t, conn).check(cases)
	})
}

func TestOptionalWithDefault(t *testing.T) {
	type input struct {
		Rank server.Optional[int] `json:"rank" default:"3" examples:"1,2"`
	}
	serveTypedTool(t, tool("t", mirror[input])).check(map[string]string{`{}`: `{"rank":3}`, `{"rank":null}`: `{"rank":null}`})
}

func TestOptionalWithValidateTags(t *testing.T) {
	type input struct {
		Rank  server.Optional[int]    `json:"rank" validate:"min=1"`
		Owner server.Optional[string] `json:"owner" validate:"required"`
	}
	serveTypedTool(t, tool("t", mirror[input])).check(map[string]string{
		`{"owner":""}`:               `{"owner":""}`,
		`{"rank":null,"owner":null}`: `{"rank":null,"owner":null}`,
		`{"rank":0,"owner":"a"}`:     "rank: must be at least 1, got 0",
		`{"rank":1}`:                 "owner: is required; send a string",
	})
}

func TestOptionalWithEncodingJSON(t *testing.T) {
	for text, want := range map[string]server.Optional[string]{
		`{"id":0}`:                 {},
		`{"id":0,"assignee":null}`: server.Null[string](),
		`{"id":0,"assignee":""}`:   server.Some(""),
	} {
		var edit Edit
		if err := json.Unmarshal([]byte(text), &edit); err != nil || edit.Assignee != want {
			t.Errorf("%s: got %+v, %v", text, edit, err)
		}
		if got, err := json.Marshal(edit); string(got) != text {
			t.Errorf("got %s, %v, want %s", got, err, text)
		}
	}
}

func TestOptionalMistakes(t *testing.T) {
	type nested struct {
		N server.Optional[server.Optional[int]]
	}
	type header struct {
		N server.Optional[int] `x-mcp-header:"N"`
	}
	for def, want := range map[*server.ToolDef]string{
		tool("t", mirror[nested]):                          "cannot hold another",
		tool("t", mirror[header]):                          "x-mcp-header",
		tool("t", mirror[map[server.Optional[string]]int]): "cannot be a key",
		tool("t", mirror[server.Optional[query]]):          "use a struct with a field",
	} {
		if err := server.New("test").Add(def); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
