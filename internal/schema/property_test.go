package schema_test

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validator checks values against a schema, with an independent implementation.
func validator(t testing.TB, document []byte) func(data []byte) error {
	t.Helper()
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil || !jsontext.Value(document).IsValid() {
		t.Fatalf("%s is not JSON with unique names: %v", document, err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:test", parsed); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:test")
	if err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	return func(data []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

// fill gives v a random value, with no regard for its tags.
func fill(r *rand.Rand, v reflect.Value, depth int) {
	if !v.CanSet() || depth > 5 || depth > 0 && r.IntN(3) == 0 {
		return
	}
	switch v.Type().Name() {
	case "Time":
		v.Set(reflect.ValueOf(time.Unix(r.Int64N(1<<33), 5)))
		return
	case "RawMessage":
		v.SetBytes([]byte(`{"a":null}`))
		return
	case "IP":
		v.SetBytes([]byte{192, 0, 2, 1})
		return
	case "Number":
		v.SetString("1e3")
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString([]string{"a", "\"\n", "\xff", "open"}[r.IntN(4)])
	case reflect.Int, reflect.Int8, reflect.Int64:
		v.SetInt(int64(r.Uint64()))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(r.Uint64())
	case reflect.Float64:
		v.SetFloat(r.NormFloat64())
	case reflect.Interface:
		if fillInterface(r, v); v.NumMethod() == 0 && r.IntN(2) == 0 {
			v.Set(reflect.ValueOf([]any{1, big.NewInt(5), []int(nil), Search{}}[r.IntN(4)]))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(r, v.Elem(), depth+1)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i), depth+1)
		}
	case reflect.Map:
		key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(r, key, depth+1)
		fill(r, item, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, item)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(r, v.Field(i), depth+1)
		}
	}
}

func TestEncodeMatchesOutputSchema(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, sample := range []any{Everything{}, Tree{}, []Tree{}, Folders{}, []Status{}, map[Status]*any{}} {
		compiled, err := plain.For(reflect.TypeOf(sample))
		if err != nil {
			t.Fatal(err)
		}
		validate := validator(t, compiled.OutputSchema(nil))
		for range 300 {
			v := reflect.New(reflect.TypeOf(sample))
			fill(r, v.Elem(), 0)
			data, err := compiled.Encode(v.Elem().Interface())
			if err == nil {
				err = validate(data)
			}
			if err != nil {
				t.Fatalf("%T as %s: %v", sample, data, err)
			}
		}
	}
}

// Leniencies aside, Decode takes exactly what the schema does. The fields left
// out here are those whose Go type checks more than a schema can say.
func TestDecodeAgreesWithInputSchema(t *testing.T) {
	names := strings.Fields("page note status code tags pair count ratio on when day any raw number options tree leaf kids next dir other")
	scalars := strings.Fields(`0 1 -1 5.0 1e2 200 0.3 0.25 true "" "a" "c" "AB" "open" "abcde" "2030-01-31" "2030-01-31T09:30:00Z"`)
	r := rand.New(rand.NewPCG(3, 4))
	var value func(kind, depth int) string
	value = func(kind, depth int) string {
		if kind > 1 || depth > 3 {
			return scalars[r.IntN(len(scalars))]
		}
		var items []string
		for _, i := range r.Perm(len(names))[:r.IntN(3)] {
			items = append(items, []string{`"` + names[i] + `":`, ""}[kind]+value(r.IntN(5), depth+1))
		}
		return "{["[kind:kind+1] + strings.Join(items, ",") + "}]"[kind:kind+1]
	}
	validate, accepted := validator(t, typeFor[Everything](t).InputSchema(nil)), 0
	const runs = 10_000
	for range runs {
		data := value(0, 0)
		_, err := decode[Everything](t, data)
		if verdict := validate([]byte(data)); (err == nil) != (verdict == nil) {
			t.Fatalf("%s\nDecode: %v\nvalidator: %v", data, err, verdict)
		}
		if err == nil && data != "{}" {
			accepted++
		}
	}
	if accepted < runs/20 {
		t.Errorf("only %d inputs were good", accepted)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"page":"5.0","tags":"[\"a\"]","any":{"a":[1e3,null]},"by_id":{"1":["\\"]},"id":"7","wait":"1s"}`))
	f.Add([]byte(`{"tree":{"kids":[{"dir":{"a":{}}}]},"blob":"AA==","pair":[1,2],"big":1,"raw":[],"ratio":0.3,"number":-0}`))
	compiled := typeFor[Everything](f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var v Everything
		if err := compiled.Decode(data, &v); err != nil || !jsontext.Value(data).IsValid() {
			return // Invalid JSON must only not panic.
		}
		if out, err := compiled.Encode(v); err != nil || !jsontext.Value(out).IsValid() {
			t.Fatalf("%s was decoded, but encodes as %s, %v", data, out, err)
		}
	})
}

func FuzzTags(f *testing.F) {
	types := []any{"", 0, uint8(0), 0.5, true, []string{}, []int{}, Status(""), Code(""), time.Second, Tree{}, new(any)}
	for i := range types {
		f.Add(uint8(i), `json:"v,omitempty" default:"1" enum:"1,2" examples:"[2]" doc:"a"`)
		f.Add(uint8(i), `minimum:"1" multipleOf:"2" x-mcp-header:"A"`)
		f.Add(uint8(i), `pattern:"^a" maxLength:"3" title:"t" default:"a"`)
	}
	f.Fuzz(func(t *testing.T, which uint8, tag string) {
		goType := tagged(reflect.TypeOf(types[int(which)%len(types)]), tag)
		compiled, err := plain.For(goType)
		if err != nil {
			return
		}
		validator(t, compiled.InputSchema(nil))
		validator(t, compiled.OutputSchema(nil))
		if fields := compiled.Fields(nil); len(fields) == 1 && !fields[0].Required {
			if err := compiled.Decode(nil, reflect.New(goType).Interface()); err != nil {
				t.Fatalf("the default was accepted, and then: %v", err)
			}
		}
	})
}
