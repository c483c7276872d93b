package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

type hidden struct{ n int }

type base struct {
	ID int `json:"id"`
}

type EmbedsHidden struct {
	*base
	Name string `json:"name"`
}

type NamesHidden struct {
	base `json:"base,omitzero"`
}

type LeavesOut struct {
	Run  func()   `json:"-"`
	Done chan int `json:"-"`
	Lock sync.Mutex
}

// WritesItself has fields that JSON cannot carry, and that its method never writes.
type WritesItself struct{ Run func() }

func (WritesItself) MarshalJSON() ([]byte, error) { return []byte(`[1]`), nil }

// Label can be written as a key, and not read.
type Label struct{ N int8 }

func (l Label) MarshalText() ([]byte, error) { return fmt.Append(nil, l.N), nil }

// Rank has a JSON method, which a key does not use.
type Rank int8

func (Rank) MarshalJSON() ([]byte, error) { return []byte(`"high"`), nil }

type Stamp struct{ time.Time }

type Linked struct {
	Kids   []*Linked          `json:"kids"`
	ByName map[string]*Linked `json:"by_name"`
}

// randomType builds a type that encoding/json can write.
func randomType(r *rand.Rand, depth int) reflect.Type {
	leaves := []any{
		new(bool), new(int64), new(uint8), new(float64), new(string), new([]byte), new(json.RawMessage), new(time.Time),
		new(any), new(error), new(fmt.Stringer), new(hidden), new(EmbedsHidden), new(NamesHidden), new(LeavesOut), new(Label),
		new(Rank), new(Stamp), new(Linked), new(Status), new(net.IP), new(netip.Addr), new(*big.Int), new(*big.Rat), new(WritesItself),
	}
	switch kind := r.IntN(8); {
	case depth > 3 || kind > 4:
		return reflect.TypeOf(leaves[r.IntN(len(leaves))]).Elem()
	case kind == 0:
		return reflect.PointerTo(randomType(r, depth+1))
	case kind == 1:
		return reflect.SliceOf(randomType(r, depth+1))
	case kind == 2:
		return reflect.ArrayOf(2, randomType(r, depth+1))
	case kind == 3:
		keys := []any{"", 0, Label{}, Rank(0), Stamp{}, new(Label)}
		return reflect.MapOf(reflect.TypeOf(keys[r.IntN(len(keys))]), randomType(r, depth+1))
	}
	fields := make([]reflect.StructField, 1+r.IntN(3))
	for i := range fields {
		tag := []reflect.StructTag{``, `json:",omitempty"`, `json:",omitzero"`}[r.IntN(3)]
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: randomType(r, depth+1), Tag: tag}
	}
	return reflect.StructOf(fields)
}

// fillInterface gives v one of some values that encoding/json writes as we do.
func fillInterface(r *rand.Rand, v reflect.Value) {
	values := []any{errors.New("a"), &net.AddrError{Err: "b"}, time.March, netip.IPv6Loopback(), (*big.Int)(nil), hidden{1}, EmbedsHidden{base: &base{1}}}
	if value := reflect.ValueOf(values[r.IntN(len(values))]); value.Type().Implements(v.Type()) {
		v.Set(value)
	}
}

// sameValue compares our JSON with encoding/json's. Where that has null, ours may be empty or left out.
func sameValue(ours, theirs any) bool {
	switch theirs := theirs.(type) {
	case nil:
		return ours == nil || reflect.ValueOf(ours).Len() == 0
	case []any:
		items, _ := ours.([]any)
		same := len(items) == len(theirs)
		for i := 0; same && i < len(items); i++ {
			same = sameValue(items[i], theirs[i])
		}
		return same
	case map[string]any:
		members, same := ours.(map[string]any)
		for name := range members {
			_, both := theirs[name]
			same = same && both
		}
		for name := range theirs {
			same = same && sameValue(members[name], theirs[name])
		}
		return same
	}
	return ours == theirs
}

func TestWhatEncodingJSONWritesIsAResult(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		goType := randomType(r, 0)
		compiled, err := plain.ForOutput(goType)
		if err != nil {
			t.Fatalf("%s: %v", goType, err)
		}
		validate := validator(t, compiled.OutputSchema(nil))
		for i := range 6 {
			v := reflect.New(goType).Elem()
			if i > 0 {
				fill(r, v, 0)
			}
			want, err := json.Marshal(v.Interface())
			if err != nil {
				t.Fatalf("%s: %v", goType, err)
			}
			got, err := compiled.Encode(v.Interface())
			if err == nil {
				err = validate(got)
			}
			if err != nil {
				t.Fatalf("%s as %s: %v", goType, got, err)
			}
			var ours, theirs any
			if err := errors.Join(json.Unmarshal(got, &ours), json.Unmarshal(want, &theirs)); err != nil || !sameValue(ours, theirs) {
				t.Fatalf("%s: %v\n got %s\nwant %s", goType, err, got, want)
			}
		}
	}
}

// A large schema is written several times, and cut short in all but one.
func TestNilItemsInALargeSchema(t *testing.T) {
	fields := make([]reflect.StructField, 40)
	for i := range fields {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeFor[[]*Everything]()}
	}
	compiled, err := plain.ForOutput(reflect.StructOf(fields))
	if err != nil {
		t.Fatal(err)
	}
	v := reflect.New(reflect.StructOf(fields))
	v.Elem().Field(39).Set(reflect.ValueOf([]*Everything{nil, {}}))
	data, err := compiled.Encode(v.Interface())
	if err := errors.Join(err, validator(t, compiled.OutputSchema(nil))(data)); err != nil {
		t.Error(err)
	}
}

func TestNilResults(t *testing.T) {
	for _, c := range []struct {
		value        any
		data, schema string
	}{
		{(*base)(nil), `{}`, `{"type":"object","properties":{"id":{"type":"integer"}}}`},
		{(*int)(nil), `null`, `{"type":["integer","null"]}`},
		{(*[]int)(nil), `[]`, `{"type":"array","items":{"type":"integer"}}`},
		{[]*url.URL{nil, {Scheme: "a", Host: "b"}}, `[null,"a://b"]`, `{"type":"array","items":{"type":["string","null"]}}`},
	} {
		compiled, err := plain.ForOutput(reflect.TypeOf(c.value))
		if err != nil {
			t.Fatal(err)
		}
		data, _ := compiled.Encode(c.value)
		equal(t, data, c.data)
		equal(t, compiled.OutputSchema(nil), c.schema)
	}
}

func TestWriteOnlyTypesAreNoInput(t *testing.T) {
	for want, v := range map[string]any{
		"io.Reader is an interface": struct{ R io.Reader }{},
		"has no exported fields":    struct{ H hidden }{},
		"an embedded pointer":       EmbedsHidden{},
		"cannot be a key":           map[Label]int{},
		"cannot carry a func()":     WritesItself{},
	} {
		if _, err := plain.For(reflect.TypeOf(v)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
