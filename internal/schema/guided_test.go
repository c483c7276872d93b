package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/schema"
)

// Job sets a default, takes an older form, and reads one field in a form of its own.
type Job struct {
	Name    string        `json:"name" doc:"What to run."`
	Retries int           `json:"retries" maximum:"9"`
	Due     time.Time     `json:"due"`
	Wait    time.Duration `json:"wait"`
	Source  io.Reader     `json:"source"`
	Limits  base          `json:"limits"`
}

func (j *Job) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &j.Name)
	}
	type fields Job
	j.Retries = 3
	wire := struct {
		*fields
		Due int64 `json:"due"`
	}{fields: (*fields)(j)}
	err := json.Unmarshal(data, &wire)
	j.Due = time.Unix(wire.Due, 0)
	return err
}

// Strict stores nothing until all is well.
type Strict struct {
	From string    `json:"from"`
	To   string    `json:"to"`
	Then []*Strict `json:"then"`
}

func (s *Strict) UnmarshalJSON(data []byte) error {
	type fields Strict
	var f fields
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	if f.From == "" || f.To == "" {
		return errors.New("both ends are needed")
	}
	*s = Strict(f)
	return nil
}

// Point comes as a pair, so its fields say nothing of its JSON.
type Point struct {
	X int `json:"x"`
	Y int `json:"y"`
}

func (p *Point) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &[]*int{&p.X, &p.Y}) }

type Boxed struct{ Value any }

func (b *Boxed) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &b.Value) }

type Touchy struct{ Text string }

func (*Touchy) UnmarshalJSON([]byte) error { panic("not a string") }

type Day struct{ time.Time }

func (d *Day) UnmarshalJSON(data []byte) (err error) {
	d.Time, err = time.Parse(`"2006-01-02"`, string(data))
	return err
}

type Epoch struct{ time.Time }

func (e *Epoch) UnmarshalJSON(data []byte) error {
	var seconds int64
	err := json.Unmarshal(data, &seconds)
	e.Time = time.Unix(seconds, 0)
	return err
}

func (e Epoch) MarshalJSON() ([]byte, error) { return json.Marshal(e.Unix()) }

func TestOwnUnmarshalKeepsFields(t *testing.T) {
	equal(t, typeFor[Job](t).InputSchema(nil), `{"type":"object","properties":{"name":{"type":"string","description":"What to run."},`+
		`"retries":{"type":"integer","maximum":9},"due":{},"wait":{},"source":{},"limits":{"type":"object","properties":{"id":{"type":"integer"}}}}}`)
	for data, want := range map[string]string{
		`"a"`:                            "a 0 <nil>",
		`{"NAME":"a","due":5,"other":1}`: "a 3 <nil>",
		`{"retries":10}`:                 " 0 retries: must be at most 9, got 10",
		`{"name":1}`:                     " 3 cannot have a JSON number as its fields.name",
	} {
		job, err := decode[Job](t, data)
		equal(t, fmt.Append(nil, job.Name, " ", job.Retries, " ", err), want)
	}
	var job Job
	if err := typeFor[Job](t).DecodeStrings(map[string][]string{"name": {"1"}, "retries": {"2"}}, &job); err != nil || job.Name != "1" || job.Retries != 2 {
		t.Errorf("got %+v, %v", job, err)
	}

	validate := validator(t, typeFor[Strict](t).InputSchema(nil))
	if validate([]byte(`{"from":"a","then":[{"to":"b"}]}`)) != nil || validate([]byte(`{"then":[{"to":1}]}`)) == nil {
		t.Errorf("got %s", typeFor[Strict](t).InputSchema(nil))
	}
	if v, err := decode[Strict](t, `"{\"from\":\"a\",\"to\":\"b\"}"`); err != nil || v.To != "b" {
		t.Errorf("an object in a string: got %+v, %v", v, err)
	}
	_, err := decode[Strict](t, `{}`)
	equal(t, fmt.Append(nil, err), "cannot be {}: both ends are needed")
}

func TestOpaqueStructsStayOpen(t *testing.T) {
	for _, compiled := range []*schema.Type{typeFor[Point](t), typeFor[Boxed](t), typeFor[Touchy](t), typeFor[Epoch](t)} {
		equal(t, compiled.InputSchema(nil), `{}`)
	}
	equal(t, typeFor[Epoch](t).OutputSchema(nil), `{}`)
}

func TestWrappedTimes(t *testing.T) {
	equal(t, typeFor[Stamp](t).InputSchema(nil), `{"type":"string","format":"date-time"}`)
	equal(t, typeFor[Stamp](t).OutputSchema(nil), `{"type":"string","format":"date-time"}`)
	equal(t, typeFor[Day](t).InputSchema(nil), `{"type":"string","format":"date"}`)
	equal(t, typeFor[Day](t).OutputSchema(nil), `{"type":"string"}`) // It writes a whole time.
}

func TestCommonTypes(t *testing.T) {
	type in struct {
		Int  *big.Int       `json:"int"`
		Rat  *big.Rat       `json:"rat"`
		URL  *url.URL       `json:"url" format:"uri"`
		Net  *netip.Prefix  `json:"net"`
		When map[Stamp]bool `json:"when,omitempty"`
	}
	compiled := typeFor[in](t)
	const tooLarge = "must have at most 10000 characters and an exponent of at most four digits, got "
	for data, want := range map[string]string{
		`{"int":123456789012345678901234567890}`:     `{"int":123456789012345678901234567890}`,
		`{"int":"9007199254740993"}`:                 `{"int":9007199254740993}`,
		`{"int":1.5e22}`:                             `{"int":15000000000000000000000}`,
		`{"int":null,"rat":"0.25"}`:                  `{"rat":"1/4"}`,
		`{"url":"https://example.com/a%2Fb?c"}`:      `{"url":"https://example.com/a%2Fb?c"}`,
		`{"when":{"2030-01-31T09:30:00Z":true}}`:     `{"when":{"2030-01-31T09:30:00Z":true}}`,
		`{"int":1.5}`:                                `int: must be an integer, got 1.5`,
		`{"url":"example.com"}`:                      `url: must be an absolute URI, with its scheme, got "example.com"`,
		`{"net":"192.0.2.1"}`:                        `net: must be a network in CIDR notation, such as "192.0.2.0/24", got "192.0.2.1"`,
		`{"int":1e99999}`:                            "int: " + tooLarge + "1e99999",
		`{"rat":"1e-99_999"}`:                        "rat: " + tooLarge + "1e-99_999",
		`{"int":` + strings.Repeat("1", 10001) + `}`: "int: " + tooLarge + strings.Repeat("1", 60) + "…",
	} {
		v, err := decode[in](t, data)
		got, _ := compiled.Encode(v)
		if err != nil {
			got = []byte(err.Error())
		}
		equal(t, got, want)
	}
}

// Version reads and writes itself, and has no schema.
type Version struct{ text string }

func (v *Version) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &v.text) }

func (v Version) MarshalJSON() ([]byte, error) {
	if v.text == "" {
		return []byte("null"), nil
	}
	return json.Marshal(v.text)
}

func TestSetSchema(t *testing.T) {
	var set schema.Set
	set.SetSchema(reflect.TypeFor[*Version](), []byte(`{"type": "string", "pattern": "^v"}`))
	set.SetSchema(reflect.TypeFor[Code](), []byte(`{"type": "string", "maxLength": 1}`))
	set.SetSchema(reflect.TypeFor[Paging](), []byte(`{"type": "string"}`))
	set.SetSchema(reflect.TypeFor[Extra](), nil)
	type in struct {
		V Version
		C Code
	}
	compiled, err := set.For(reflect.TypeFor[in]())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fmt.Append(nil, compiled.Decode([]byte(`{"V":"1","C":"ab"}`), new(in))),
		"V: must match the pattern ^v, got \"1\"\nC: must have at most 1 character, got 2")
	data, err := compiled.Encode(in{})
	if err := errors.Join(err, validator(t, compiled.OutputSchema(nil))(data)); err != nil {
		t.Error(err)
	}
	_, err = set.For(reflect.TypeFor[struct {
		P Paging
		E Extra
	}]())
	equal(t, fmt.Append(nil, err), `TypeSchema[schema_test.Paging]: the schema says "string", but the type is decoded as "object"; describe the JSON that the type has`+
		"\nTypeSchema[schema_test.Extra]: the schema is not a JSON object")
}

// Batch has rules of its own and in its items, and sets a default.
type Batch struct {
	Size  int `json:"size" validate:"min=1"`
	Items []struct {
		Mode string `json:"mode" binding:"oneof=fast slow"`
	} `json:"items"`
}

func (b *Batch) UnmarshalJSON(data []byte) error {
	type fields Batch
	b.Size = 10
	return json.Unmarshal(data, (*fields)(b))
}

func TestRulesHoldAfterOwnUnmarshal(t *testing.T) {
	for data, want := range map[string]string{
		`{}`:                          "<nil>",
		`{"items":[{"mode":"fast"}]}`: "<nil>",
		`{"size":-5}`:                 "size: must be at least 1",
		`{"SIZE":-5}`:                 "size: must be at least 1",
		`{"items":[{"mode":"warp"}]}`: "items[0].mode: must be",
	} {
		if _, err := decode[Batch](t, data); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}
