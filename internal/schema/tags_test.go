package schema_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

var (
	aString  = reflect.TypeFor[string]()
	anInt    = reflect.TypeFor[int]()
	someText = reflect.TypeFor[[]string]()
)

// withWarnings compiles t as an input, and returns its warnings a line each.
func withWarnings(t reflect.Type) (*schema.Type, string, error) {
	var warnings strings.Builder
	set := schema.Set{Warn: func(field, problem string) { fmt.Fprintf(&warnings, "%s: %s\n", field, problem) }}
	compiled, err := set.For(t)
	return compiled, warnings.String(), err
}

type selfDecoding int

func (s *selfDecoding) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*int)(s)) }

func TestOtherLibrariesTagsAreShown(t *testing.T) {
	for _, c := range []struct {
		typ       reflect.Type
		tag, want string
		required  bool
	}{
		{aString, `example:"a, b" description:"Text."`, `{"type":"string","description":"Text.","examples":["a, b"]}`, true},
		{someText, `example:"a,b" enums:"a,b,c"`, `{"type":"array","items":{"type":"string","enum":["a","b","c"]},"examples":[["a","b"]]}`, true},
		{anInt, `example:"many" format:"int64"`, `{"type":"integer"}`, true},
		{anInt, `enums:"1,2" enum:"3" description:"Theirs." doc:"Ours."`, `{"type":"integer","description":"Ours.","enum":[3]}`, true},
		{anInt, `required:"false"`, `{"type":"integer"}`, false},
		{anInt, `json:",omitempty" required:"true"`, `{"type":"integer"}`, true},
		{anInt, `required:"true" default:"1"`, `{"type":"integer","default":1}`, false},
		{anInt, `readOnly:"true"`, `{"type":"integer","readOnly":true}`, false},
		{anInt, `swaggerignore:"true"`, ``, false},
		{anInt, `jsonschema:"-"`, ``, false},
		{aString, `const:"a,b"`, `{"type":"string","enum":["a,b"]}`, true},
		{aString, `type:"string" enum:"InstanceType"`, `{"type":"string"}`, true},
		{reflect.TypeFor[selfDecoding](), `swaggertype:"primitive,integer"`, `{"type":"integer"}`, true},
		{aString, `jsonschema:"the name, as in a=b"`, `{"type":"string","description":"the name, as in a=b"}`, true},
		{aString, `jsonschema:"required, and short"`, `{"type":"string","description":"required, and short"}`, true},
		{aString, `json:",omitempty" jsonschema:"required,enum=a,enum=b\\,c,description=One\\, or, two=2,minLength=1"`,
			`{"type":"string","description":"One, or, two=2","enum":["a","b,c"],"minLength":1}`, true},
		{anInt, `jsonschema:"default=10,maximum=99,example=1,example=2" maximum:"50" jsonschema_description:"A, b."`,
			`{"type":"integer","description":"A, b.","maximum":50,"examples":[1,2],"default":10}`, false},
		{someText, `jsonschema:"enum=a,enum=b,default=a,default=b,uniqueItems=true"`,
			`{"type":"array","items":{"type":"string","enum":["a","b"]},"uniqueItems":true,"default":["a","b"]}`, false},

		{aString, `json:",omitempty" validate:"required,max=9,email"`, `{"type":"string","format":"email","minLength":1,"maxLength":9}`, true},
		{aString, `binding:"omitempty,oneof=a 'b c'"`, `{"type":"string","enum":["a","b c"]}`, false},
		{aString, `validate:"eq=a|eq=b"`, `{"type":"string","enum":["a","b"]}`, true},
		{aString, `validate:"email|len=2"`, `{"type":"string","anyOf":[{"type":"string","format":"email"},{"type":"string","minLength":2,"maxLength":2}]}`, true},
		{anInt, `validate:"required,gt=0,lte=9" maximum:"5"`, `{"type":"integer","maximum":5,"exclusiveMinimum":0}`, true},
		{anInt, `validate:"required"`, `{"type":"integer","description":"(must not be 0)"}`, true},
		{anInt, `json:",omitempty" validate:"min=1"`, `{"type":"integer","minimum":1}`, true},
		{reflect.TypeFor[*bool](), `validate:"required"`, `{"type":"boolean"}`, true},
		{someText, `validate:"gt=0,unique,dive,alpha"`, `{"type":"array","items":{"type":"string","pattern":"^[A-Za-z]+$"},"minItems":1,"uniqueItems":true}`, true},
		{reflect.TypeFor[map[string]int](), `validate:"max=2,dive,keys,min=2,endkeys,gte=0"`,
			`{"type":"object","properties":{},"additionalProperties":{"type":"integer","minimum":0},"propertyNames":{"type":"string","minLength":2},"maxProperties":2}`, true},
	} {
		compiled, warnings, err := withWarnings(tagged(c.typ, c.tag))
		if err != nil || warnings != "" {
			t.Errorf("%s: %v %s", c.tag, err, warnings)
			continue
		}
		input := compiled.InputSchema(nil)
		got, required := rawjson.Get(rawjson.Get(input, "properties"), "V"), rawjson.Get(input, "required") != nil
		if string(got) != c.want || required != c.required {
			t.Errorf("%s:\n got %s, required: %t\nwant %s", c.tag, got, required, c.want)
		}
	}
}

func TestStructThatNamesItsRequiredFields(t *testing.T) {
	type in struct {
		UID    string `jsonschema:"required,description=Which."`
		Folder string `jsonschema:"description=Where."`
	}
	_, err := decode[in](t, `{}`)
	equal(t, []byte(fmt.Sprint(err)), "UID: is required; send a string")
}

func TestUnusableTagStopsOnlyAFieldOfOurOwn(t *testing.T) {
	for _, tag := range []string{`default:"now()"`, `enum:"a|b"`, `min:"1"`, `pattern:"a"`, `json:",inline"`, `doc:"a" doc:"b"`, `doc: "a"`} {
		if _, _, err := withWarnings(tagged(anInt, tag)); err == nil {
			t.Errorf("%s is accepted on a field of our own", tag)
		}
		if _, warnings, err := withWarnings(tagged(anInt, `db:"v" `+tag)); err != nil || !strings.Contains(warnings, "V: ignored: ") {
			t.Errorf("%s on a shared field: error %v, warnings %q", tag, err, warnings)
		}
	}
	for _, tag := range []string{`minimun:"1"`, `json:",omitemtpy"`} {
		if _, _, err := withWarnings(tagged(anInt, `example:"1" `+tag)); !strings.Contains(fmt.Sprint(err), "did you mean") {
			t.Errorf("%s on a shared field: got %v", tag, err)
		}
	}
}

func TestSharedStructKeepsEncodingJSONsNames(t *testing.T) {
	shared := reflect.StructOf([]reflect.StructField{
		{Name: "A", Type: anInt, Tag: `json:"same"`},
		{Name: "B", Type: anInt, Tag: `json:"same"`},
		{Name: "C", Type: anInt, Tag: `json:"c" example:"1"`},
		{Name: "d", Type: anInt, Tag: `json:"d"`, PkgPath: "main"},
	})
	compiled, warnings, err := withWarnings(shared)
	if err != nil || strings.Count(warnings, "\n") != 2 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	value := reflect.Zero(shared).Interface()
	got, _ := compiled.Encode(value)
	want, _ := json.Marshal(value)
	equal(t, got, string(want))
}

func TestInputMistakesDoNotStopAResult(t *testing.T) {
	for _, tag := range []string{`default:"x"`, `minimum:"5" maximum:"2"`, `minimun:"1"`, `enum:"x"`, `x-mcp-header:"a b"`, `examples:"x"`} {
		if _, err := plain.ForOutput(tagged(anInt, tag)); err != nil {
			t.Errorf("%s: %v", tag, err)
		}
	}
}

func TestRulesAreEnforced(t *testing.T) {
	type address struct {
		City string `validate:"required"`
	}
	type in struct {
		Count int            `validate:"required,min=1"`
		Kind  string         `binding:"omitempty,oneof=a b"`
		Tags  []string       `validate:"dive,min=2"`
		Score map[string]int `validate:"dive,keys,alpha,endkeys,lt=10"`
		Wait  time.Duration  `validate:"omitempty,max=1m"`
		Home  address        `json:",omitzero"`
	}
	_, err := decode[in](t, `{"Count": -5,"Kind":"","Tags":["ab","c"],"Score":{"1":10},"Wait":"2m"}`)
	equal(t, []byte(fmt.Sprint(err)), `Count: must be at least 1, got -5
Tags[1]: must have at least 2 characters, got "c"
Score.1: the name must be ASCII letters, got "1"
Score.1: must be less than 10, got 10
Wait: must be at most 1m0s, got "2m"
Home: is required; send an object`)
}

func TestDefaultThatBreaksARuleIsNotApplied(t *testing.T) {
	compiled, warnings, err := withWarnings(tagged(anInt, `default:"0" validate:"min=1"`))
	if err != nil || !strings.Contains(warnings, "tag default: must be at least 1") || !compiled.Fields(nil)[0].Required {
		t.Errorf("error %v, warnings %q", err, warnings)
	}
}

// No tag of another library may stop a shared field, break its schema or panic in a call.
func FuzzOtherLibrariesTags(f *testing.F) {
	f.Add("required,min=1,dive,keys,oneof=a 'b c',endkeys,email|len=2", `required,description=a\,b,enum=1,default=1`, `["a"]`)
	f.Add("omitempty,unique,gt=0x10,containsany=-^", "minimum=1,type=string", `{"a":1}`)
	types := []reflect.Type{aString, anInt, someText, reflect.TypeFor[*float32](), reflect.TypeFor[map[string]*uint8](), reflect.TypeFor[any]()}
	f.Fuzz(func(t *testing.T, rules, keywords, value string) {
		for _, typ := range types {
			in := tagged(typ, fmt.Sprintf("validate:%q jsonschema:%q", rules, keywords))
			compiled, _, err := withWarnings(in)
			if err != nil {
				t.Fatal(err)
			}
			if input := compiled.InputSchema(nil); !json.Valid(input) {
				t.Fatalf("the schema is not JSON: %s", input)
			}
			if json.Valid([]byte(value)) {
				_ = compiled.Decode([]byte(`{"V":`+value+`}`), reflect.New(in).Interface()) // Either outcome is right.
			}
		}
	})
}

type selfReading struct {
	Count int `validate:"min=1" maximum:"5"`
}

func (s *selfReading) UnmarshalJSON(data []byte) error {
	type plain selfReading
	return json.Unmarshal(data, (*plain)(s))
}

func TestRulesHoldForAStructThatDecodesItself(t *testing.T) {
	for data, want := range map[string]string{`{"Count":-5}`: "at least 1", `{"Count":6}`: "at most 5", `{}`: "Count: must be at least 1", `{"Count":1}`: "<nil>"} {
		if _, err := decode[selfReading](t, data); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}
