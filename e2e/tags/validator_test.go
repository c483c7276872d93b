// Package tags_test holds Toolbus's reading of other libraries' tags to those libraries.
package tags_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/go-playground/validator/v10"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/validate"
)

// A kind is a Go type, with the rules that are claimed for it and the JSON values to try.
type kind struct {
	typ    reflect.Type
	rules  []string
	values []string
}

func quoted(texts ...string) (values []string) {
	for _, text := range texts {
		value, _ := json.Marshal(text)
		values = append(values, string(value))
	}
	return values
}

var (
	sizes   = strings.Fields("required min=1 min=2 max=2 max=0x10 len=2 gt=0 gt=1 gte=2 lt=3 lte=1")
	counts  = append(strings.Fields("eq=2 ne=1"), sizes...)
	choices = append([]string{"oneof=0 2", "oneof=1 3", "numeric"}, counts...)

	scalars = []kind{
		{reflect.TypeFor[int](), append([]string{"min=-1", "oneof=-1 1"}, choices...), strings.Fields("-5 -1 0 1 2 3 17")},
		{reflect.TypeFor[uint8](), append([]string{"max=300"}, choices...), strings.Fields("0 1 2 3 255")},
		{reflect.TypeFor[float64](), strings.Fields("required min=0.1 gt=0.1 lte=2 ne=2 len=2"), strings.Fields("-1 0 0.1 0.2 2 2.5")},
		{reflect.TypeFor[float32](), strings.Fields("required max=0.1 lt=0.1 gte=0.2 eq=0.1"), strings.Fields("-1 0 0.1 0.2 2")},
		{reflect.TypeFor[bool](), strings.Fields("required eq=true ne=true"), strings.Fields("true false")},
		{
			reflect.TypeFor[string](),
			append(strings.Fields(`email url http_url uri uuid uuid_rfc4122 uuid4 ip ipv4 ipv6 datetime=2006-01-02 datetime=15:04 json
				lowercase uppercase contains=. contains=0x2C startswith=a endswith=b containsany=^-a excludesall=]@- excludes=b alpha alphanum
				number numeric hexadecimal hexcolor ascii printascii e164 eq=a eq= ne=ab`), append([]string{"oneof=a 'a b' 12", "oneof='' ab"}, sizes...)...),
			quoted("", "a", "ab", "AB", "a b", "a,b", "éé", "12", "-1.5", "1.", "0xFf", "#0f0", "#0f0f0", "a\n", "+14155550100", "{}", "09:30",
				"2030-01-31", "2030-02-31", "a@example.com", "a@example", "a.@example.com", "A <a@example.com>", "<a@example.com>", " a@example.com",
				`"a b"@example.com`, "é@a.b.example", "a@example.c1", "a@-a.example", "a@example.com.", "a@a..example", "a@example.com (b)", "a@[192.0.2.1]",
				"https://example.com/a#b", "HTTP://example.com", "http://", "mailto:a", "file:///", "file:///a", "x:#a", "/a", "#a", "example.com",
				"192.0.2.1", "192.0.2.256", "2001:db8::1", "::ffff:192.0.2.1",
				"a987fbc9-4bed-4078-8f07-9141ba07c9f3", "A987FBC9-4BED-4078-8F07-9141BA07C9F3", "a987fbc9-4bed-3078-cf07-9141ba07c9f3", "a987fbc9-4bed"),
		},
	}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// someRules returns up to two rules, which may be alternatives, and may follow one that skips them.
func someRules(r *rand.Rand, from []string) []string {
	var rules []string
	if r.IntN(3) == 0 {
		rules = append(rules, pick(r, []string{"omitempty", "omitnil", "omitzero"}))
	}
	for range 1 + r.IntN(4)/3 {
		rule := pick(r, from)
		if r.IntN(5) == 0 {
			rule += "|" + pick(r, from)
		}
		rules = append(rules, rule)
	}
	return rules
}

// someField returns a field's type and rules, and values for it.
func someField(r *rand.Rand) (reflect.Type, []string, []string) {
	k := scalars[min(r.IntN(2*len(scalars)), len(scalars)-1)]
	if r.IntN(4) == 0 {
		k.typ = reflect.PointerTo(k.typ)
	}
	rules := someRules(r, k.rules)
	outer := append(someRules(r, append([]string{"unique"}, counts...)), "dive")
	var lists, maps []string
	for range 12 {
		var items, members []string
		for i := range r.IntN(4) {
			items = append(items, pick(r, k.values))
			members = append(members, fmt.Sprintf("%q:%s", strings.Repeat("k", i+1), items[i]))
		}
		lists = append(lists, "["+strings.Join(items, ",")+"]")
		maps = append(maps, "{"+strings.Join(members, ",")+"}")
	}
	switch shape := r.IntN(6); {
	case shape == 0 && k.typ.Kind() != reflect.Uint8:
		return reflect.SliceOf(k.typ), append(outer, rules...), lists
	case shape == 1:
		return reflect.MapOf(reflect.TypeFor[string](), k.typ), append(append(outer, "keys", "max=2", "endkeys"), rules...), maps
	}
	return k.typ, rules, k.values
}

func TestRulesAgreeWithGoPlayground(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	theirs := validator.New()
	ours := schema.Set{Warn: func(_, problem string) { t.Error(problem) }}
	verdicts := map[bool]int{}
	for i := 0; i < 3000 && !t.Failed(); i++ {
		typ, rules, values := someField(r)
		tag := fmt.Sprintf(`json:"v,omitempty" validate:%q`, strings.Join(rules, ","))
		in := reflect.StructOf([]reflect.StructField{{Name: "V", Type: typ, Tag: reflect.StructTag(tag)}})
		compiled, err := ours.For(in)
		if err != nil {
			t.Fatal(err)
		}
		input := compiled.InputSchema(nil)
		shown, err := validate.Compile(input)
		if err != nil {
			t.Fatalf("%s: %v", input, err)
		}
		documents := []string{`{}`}
		for _, value := range values {
			documents = append(documents, `{"v":`+value+`}`)
		}
		for _, document := range documents {
			decoded := reflect.New(in).Interface()
			if err := json.Unmarshal([]byte(document), decoded); err != nil {
				t.Fatal(err)
			}
			want, got := theirs.Struct(decoded), compiled.Decode([]byte(document), reflect.New(in).Interface())
			if (want == nil) != (got == nil) {
				t.Errorf("%s `%s` with %s:\n ours: %v\ntheirs: %v", typ, tag, document, got, want)
			}
			// The schema leaves out the zero value that omitempty lets through, and nothing else that is valid.
			if err := shown.Check([]byte(document)); err != nil && want == nil && !strings.Contains(strings.Join(rules, ","), "omit") {
				t.Errorf("%s `%s`: %s refuses %s: %v", typ, tag, input, document, err)
			}
			verdicts[want == nil]++
		}
	}
	if verdicts[true] < 10_000 || verdicts[false] < 10_000 {
		t.Errorf("too few values of one verdict: %v", verdicts)
	}
}

func TestGoPlaygroundPlugsIn(t *testing.T) {
	type span struct {
		From  int `json:"from"`
		Until int `json:"until" validate:"gtfield=From"`
	}
	srv := server.New("spans", server.Validator(validator.New().Struct))
	length := func(_ context.Context, in *span) (int, error) { return in.Until - in.From, nil }
	count := func(_ context.Context, in map[string]int) (int, error) { return len(in), nil }
	if err := srv.Add(server.Tool("length", length).Describe("Measures."), server.Tool("count", count).Describe("Counts.")); err != nil {
		t.Fatal(err)
	}
	c := client.New(srv)
	if _, err := client.Call[int](t.Context(), c, "length", span{From: 2, Until: 1}); !strings.Contains(fmt.Sprint(err), "gtfield") {
		t.Errorf("got %v, want the validator's error", err)
	}
	for name, want := range map[string]int{"length": 3, "count": 2} {
		if got, err := client.Call[int](t.Context(), c, name, span{From: 2, Until: 5}); got != want {
			t.Errorf("%s: got %d, %v", name, got, err)
		}
	}
}
