package schema_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
)

type goNames struct{}

func (goNames) FieldDoc(owner reflect.Type, name string) string { return owner.Name() + "." + name }

func TestInputSchema(t *testing.T) {
	equal(t, typeFor[Search](t).InputSchema(goNames{}), `{"type":"object","properties":{`+
		`"query":{"type":"string","description":"Words to look for."},`+
		`"limit":{"type":"integer","description":"Search.Limit","minimum":1,"maximum":50,"default":5}},`+
		`"required":["query"],"additionalProperties":false}`)
}

func TestSchemasArePlain(t *testing.T) {
	type in struct {
		V any
		L *[]any
		M map[string]bool
		C Code `json:",omitempty"`
	}
	equal(t, typeFor[in](t).InputSchema(nil), `{"type":"object","properties":{"V":{},"L":{"type":"array","items":{}},`+
		`"M":{"type":"object","properties":{},"additionalProperties":{"type":"boolean"}},`+
		`"C":{"type":"string","description":"A code.","pattern":"^[A-Z]+$"}},"required":["V","M"],"additionalProperties":false}`)
	equal(t, typeFor[struct{}](t).InputSchema(nil), `{"type":"object","properties":{},"additionalProperties":false}`)
	equal(t, typeFor[Status](t).OutputSchema(nil), `{"type":"string","examples":["open","closed"]}`)
}

func TestFields(t *testing.T) {
	fields := typeFor[Everything](t).Fields(goNames{})
	got := fmt.Sprint(fields[0], fields[4], typeFor[Search](t).Fields(nil)[0])
	equal(t, []byte(got), "{page  Paging.Page integer false []} {tags  Everything.Tags array false [a b c]} {query  Words to look for. string true []}")
}

type Loop struct {
	A *Loop `default:"{}"`
	B *Loop `default:"{}"`
}

type Pointless *Pointless

func TestEveryFaultAtOnce(t *testing.T) {
	type routed struct {
		Zone string `x-mcp-header:"Zone"`
	}
	type bad struct {
		A int    `minimun:"1"`
		B int    `min:"1"`
		C string `minimum:"1"`
		D int    `default:"0" minimum:"1"`
		E chan int
		F []func()
		G string  `pattern:"("`
		H int     `minimum:"5" maximum:"2"`
		I Status  `enum:"open,lost"`
		J float64 `x-mcp-header:"J"`
		K string  `x-mcp-header:"a b"`
		L string  `x-mcp-header:"Region"`
		M bool    `x-mcp-header:"REGION"`
		N []routed
		O map[bool]int
		P int8 `maximum:"300"`
		Q Loop
		R string `pattern:"(?i)a"`
		S Pointless
		T struct{ hidden int }
		U string `db:"u" bson:"u" form:"u" yaml:"u" xml:"u" validate:"min=1"`
	}
	_, err := plain.For(reflect.TypeOf(bad{T: struct{ hidden int }{1}}))
	wants := []string{
		"bad.A: tag minimun: unknown; did you mean minimum?",
		"bad.B: tag min: unknown; did you mean minimum, minLength or minItems?",
		"bad.C: tag minimum: it is for numbers, not string",
		"bad.D: tag default: must be at least 1, got 0",
		"bad.E: JSON cannot carry a chan int",
		"bad.F: JSON cannot carry a func()",
		"bad.G: tag pattern: error parsing regexp",
		"bad.H: no value can be at least 5 and at most 2",
		`bad.I: tag enum: must be one of "open", "closed", got "lost"`,
		"bad.J: tag x-mcp-header: it is for strings, integers and booleans",
		`bad.K: tag x-mcp-header: "a b" cannot be`,
		`bad.M: tag x-mcp-header: "REGION" is already used by schema_test.bad.L`,
		"routed.Zone: tag x-mcp-header: not allowed inside a slice",
		"bad.O: a bool cannot be a key",
		"bad.P: tag maximum: must be from -128 to 127",
		"Loop.A: tag default:",
		"Loop.B: tag default:",
		"bad.R: tag pattern: JSON Schema's patterns lack",
		"bad.S: JSON cannot carry",
		"bad.T: struct { hidden int } has no exported fields",
	}
	text := fmt.Sprint(err)
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q", want)
		}
	}
	if lines := strings.Count(text, "\n") + 1; lines != len(wants) {
		t.Errorf("got %d faults, want %d:\n%s", lines, len(wants), text)
	}
}

func tagged(t reflect.Type, tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "V", Type: t, Tag: reflect.StructTag(tag)}})
}

func TestBadTags(t *testing.T) {
	for tag, want := range map[string]string{
		`pattern:"\d"`:              "double each backslash",
		`doc: "a"`:                  "malformed tag",
		`doc:"a" doc:"b"`:           "given twice",
		`json:",omitemtpy"`:         `did you mean "omitempty"?`,
		`enum:"a,bb" maxLength:"1"`: "at most 1 character",
		`json:",string"`:            "for numbers and booleans",
	} {
		if _, err := plain.For(tagged(reflect.TypeFor[string](), tag)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", tag, err, want)
		}
	}
}

func TestMirroredIntegerStaysSafe(t *testing.T) {
	type in struct {
		N int64  `x-mcp-header:"N" minimum:"3"`
		U uint64 `x-mcp-header:"U"`
	}
	_, err := decode[in](t, `{"N":2,"U":9007199254740992}`)
	equal(t, []byte(fmt.Sprint(err)), "N: must be at least 3, got 2\nU: must be at most 9007199254740991, got 9007199254740992")
}

func TestEncode(t *testing.T) {
	type out struct {
		Rows []int
		Set  map[string]int
		Next *int
		Any  any
		N    uint64
	}
	data, err := typeFor[out](t).Encode(out{N: 9007199254740995})
	if equal(t, data, `{"Rows":[],"Set":{},"Any":null,"N":9007199254740995}`); err != nil {
		t.Error(err)
	}
	cycle := &Tree{}
	cycle.Next = cycle
	for want, v := range map[string]any{
		"x[0]: JSON has no number NaN": map[string][]float64{"x": {math.NaN()}},
		"holds itself":                 cycle,
	} {
		compiled, _ := plain.For(reflect.TypeOf(v))
		if _, err := compiled.Encode(v); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
