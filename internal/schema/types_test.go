package schema_test

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/schema"
)

type Search struct {
	Query string `json:"query" doc:"Words to look for."`
	Limit int    `json:"limit" default:"5" minimum:"1" maximum:"50"`
}

type Status string

func (Status) Enum() []Status { return []Status{"open", "closed"} }

type Code string

func (Code) JSONSchema() json.RawMessage {
	return json.RawMessage(`{"type": "string", "pattern": "^[A-Z]+$", "description": "A code."}`)
}

type Tree struct {
	Leaf any     `json:"leaf,omitempty"`
	Kids []Tree  `json:"kids,omitempty"`
	Next *Tree   `json:"next"`
	Dir  Folders `json:"dir,omitempty"`
}

type Folders map[string]Folders

type Paging struct {
	Page int `json:"page" default:"1"`
}

type Extra struct {
	Note string `json:"note,omitempty" minLength:"2" maxLength:"4"`
}

type Everything struct {
	Paging
	*Extra
	Status  Status            `json:"status" default:"open"`
	Code    Code              `json:"code,omitempty"`
	Tags    []string          `json:"tags" default:"a,b" enum:"a,b,c" uniqueItems:"true" maxItems:"3"`
	Pair    [2]int8           `json:"pair,omitzero"`
	Count   *uint64           `json:"count"`
	ID      int64             `json:"id,string,omitempty"`
	Ratio   float64           `json:"ratio,omitempty" exclusiveMinimum:"0" multipleOf:"0.1"`
	On      bool              `json:"on,omitempty"`
	Blob    []byte            `json:"blob,omitempty"`
	When    time.Time         `json:"when,omitzero"`
	Day     string            `json:"day,omitempty" format:"date"`
	Wait    time.Duration     `json:"wait" default:"90s"`
	Any     any               `json:"any,omitempty"`
	Raw     json.RawMessage   `json:"raw,omitempty"`
	Number  json.Number       `json:"number,omitempty"`
	Addr    netip.Addr        `json:"addr,omitzero"`
	Big     *big.Int          `json:"big"`
	ByID    map[int]*[]string `json:"by_id,omitempty"`
	Options Paging            `json:"options,omitzero"`
	Tree    *Tree             `json:"tree"`
}

func typeFor[T any](t testing.TB) *schema.Type {
	t.Helper()
	compiled, err := plain.For(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func decode[T any](t testing.TB, data string) (v T, err error) {
	t.Helper()
	err = typeFor[T](t).Decode([]byte(data), &v)
	return v, err
}

func equal(t testing.TB, got []byte, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

// plain is the Set of the tests that need no settings.
var plain schema.Set
