package schema_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/schema"
)

// defaults is how Everything's defaults are encoded.
var defaults = []string{`"page":1`, `"status":"open"`, `"tags":["a","b"]`, `"wait":"1m30s"`, `"options":{"page":1}`}

func TestDecodeThenEncode(t *testing.T) {
	for in, want := range map[string]string{
		``:                                   "",
		`null`:                               "",
		`{"page":null,"count":null}`:         "",
		` { "p\u0061ge" : 5.0 } `:            `"page":5,`,
		`{"page":1.5e3}`:                     `"page":1500,`,
		`{"page":"7"}`:                       `"page":7,`,
		`{"on":"true"}`:                      `"on":true`,
		`{"tags":"[\"c\"]"}`:                 `"tags":["c"]`,
		`{"tags":[]}`:                        `"tags":[]`,
		`{"options":"{\"page\":2}"}`:         `"options":{"page":2}`,
		`{"note":"[\"\"]"}`:                  `"note":"[\"\"]"`,
		`{"note":"é😀\\"}`:                    `"note":"é😀\\"`,
		`{"any":"[1]"}`:                      `"any":"[1]"`,
		`{"count":18446744073709551615}`:     `"count":18446744073709551615`,
		`{"count":9007199254740995.0}`:       `"count":9007199254740995`,
		`{"id":"9007199254740995"}`:          `"id":"9007199254740995"`,
		`{"any":{"n":[9007199254740995,1]}}`: `"any":{"n":[9007199254740995,1]}`,
		`{"number":9007199254740995}`:        `"number":9007199254740995`,
		`{"big":123456789012345678901234}`:   `"big":123456789012345678901234`,
		`{"raw":{"a": [1e999]}}`:             `"raw":{"a":[1e999]}`,
		`{"ratio":0.3}`:                      `"ratio":0.3`,
		`{"blob":"_-8"}`:                     `"blob":"/+8="`,
		`{"when":"2030-01-31T09:30:00Z"}`:    `"when":"2030-01-31T09:30:00Z"`,
		`{"addr":"192.0.2.1"}`:               `"addr":"192.0.2.1"`,
		`{"by_id":{"2":["x"],"1":[]}}`:       `"by_id":{"1":[],"2":["x"]}`,
		`{"tree":{"kids":[{"leaf":1}]}}`:     `"tree":{"kids":[{"leaf":1}]}`,
	} {
		v, err := decode[Everything](t, in)
		if err != nil {
			t.Errorf("%s: %v", in, err)
			continue
		}
		got, err := typeFor[Everything](t).Encode(v)
		if want == "" {
			equal(t, got, "{"+strings.Join(defaults, ",")+"}")
		} else if !strings.Contains(string(got), want) {
			t.Errorf("%s: got %s, %v; want it to have %s", in, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for in, want := range map[string]string{
		`[]`:                             `must be an object, got []`,
		`{"page":1.5}`:                   `page: must be an integer, got 1.5`,
		`{"page":"many"}`:                `page: must be an integer, got "many"`,
		`{"page":"\"1\""}`:               `page: must be an integer, got "\"1\""`,
		`{"options":"{\"page\":\"2\"}"}`: `options.page: must be an integer, got "2"`,
		`{"count":1e999999999999}`:       `count: must be from 0 to 18446744073709551615, got 1e999999999999`,
		`{"status":"opne"}`:              `status: must be one of "open", "closed", got "opne"; did you mean "open"?`,
		`{"code":"a"}`:                   `code: must match the pattern ^[A-Z]+$, got "a"`,
		`{"tags":["a","\u0061",null]}`:   "tags[1]: repeats item 0; the items must all differ\n" + `tags[2]: must be one of "a", "b", "c", got null`,
		`{"pair":[1,200,3]}`:             "pair[1]: must be from -128 to 127, got 200\npair: must have exactly 2 items, got 3",
		`{"note":"😀"}`:                   `note: must have at least 2 characters, got 1`,
		`{"ratio":0.25}`:                 `ratio: must be a multiple of 0.1, got 0.25`,
		`{"id":5}`:                       `id: must be an integer inside a string, got 5`,
		`{"wait":5}`:                     `wait: must be a duration such as "90s" or "1h30m", got 5`,
		`{"day":"2030-02-30"}`:           `day: must be a date such as "2030-01-31", got "2030-02-30"`,
		`{"by_id":{"a b":[]}}`:           `by_id["a b"]: the name must be an integer inside a string, got "a b"`,
		`{"by_id":{"1":[],"1.0":[]}}`:    `by_id["1.0"]: means the same as an earlier name; send it once`,
	} {
		_, err := decode[Everything](t, in)
		equal(t, []byte(fmt.Sprint(err)), want)
	}
	_, err := decode[Search](t, `{"qeury":"a","limit":70,"colour":{"a":["]"]}}`)
	equal(t, []byte(fmt.Sprint(err)), `qeury: is not a known name; did you mean "query"?
limit: must be at most 50, got 70
colour: is not a known name; the names are "query", "limit"
query: is required; send a string`)
}

func TestReportIsBounded(t *testing.T) {
	bad := `{"` + strings.Repeat("x", 10_000) + `":1},"` + strings.Repeat("y", 10_000) + `",`
	_, err := decode[Tree](t, nested(900, `{"kids":[`+strings.Repeat(bad, 50)+`{}]}`))
	if mistakes, _ := errors.AsType[schema.Mistakes](err); len(mistakes) != 20 || len(err.Error()) > 8000 {
		t.Errorf("got %d mistakes in %d bytes", len(mistakes), len(err.Error()))
	}
}

func TestNestingInsideAString(t *testing.T) {
	_, err := decode[Tree](t, fmt.Sprintf(`{"next":%q}`, nested(5000, "{}")))
	if !strings.Contains(fmt.Sprint(err), "nested more than 1000 deep") {
		t.Errorf("got %v", err)
	}
	if _, err := decode[Tree](t, nested(999, "{}")); err != nil {
		t.Error(err)
	}
}

func TestDefaultsAreNotShared(t *testing.T) {
	type in struct {
		List []int          `default:"1,2"`
		Map  map[string]int `default:"{\"a\":1}"`
		Ptr  *int           `default:"3"`
	}
	first, _ := decode[in](t, "{}")
	first.List[0], first.Map["a"], *first.Ptr = 9, 9, 9
	second, _ := decode[in](t, "{}")
	equal(t, fmt.Append(nil, second.List, second.Map, *second.Ptr), "[1 2] map[a:1] 3")
}

func TestDecodeStrings(t *testing.T) {
	var v Everything
	values := map[string][]string{"page": {""}, "note": {"1", "2"}, "tags": {"c"}, "pair": {"[1,2]"}, "on": {"true"}, "ratio": {"0.5"}}
	err := typeFor[Everything](t).DecodeStrings(values, &v)
	equal(t, fmt.Appendf(nil, "%v %v %v %v %v %v %v", v.Page, v.Note, v.Tags, v.Pair, v.On, v.Ratio, err), "1 1,2 [c] [1 2] true 0.5 <nil>")
	err = typeFor[Search](t).DecodeStrings(map[string][]string{"limit": {"x"}}, new(Search))
	equal(t, []byte(fmt.Sprint(err)), "limit: must be an integer, got \"x\"\nquery: is required; send a string")
}

func nested(depth int, leaf string) string {
	return strings.Repeat(`{"next":`, depth) + leaf + strings.Repeat("}", depth)
}

func benchmarkDecode[T any](b *testing.B, text string) {
	compiled, data := typeFor[T](b), []byte(text)
	b.ReportAllocs()
	for b.Loop() {
		if err := compiled.Decode(data, new(T)); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	megabyte := `"` + strings.Repeat(`a \"line\" here\n`, 1<<20/17) + `"`
	b.Run("small", func(b *testing.B) { benchmarkDecode[Search](b, `{"query":"fts error 1","limit":5}`) })
	b.Run("1MB", func(b *testing.B) { benchmarkDecode[Search](b, `{"query":`+megabyte+`}`) })
	b.Run("1MB-deep", func(b *testing.B) { benchmarkDecode[Tree](b, nested(999, `{"leaf":`+megabyte+`}`)) })
}

// A tag of another library makes each type new to the cache.
func BenchmarkFor(b *testing.B) {
	types := make([]reflect.Type, b.N)
	for i := range types {
		types[i] = tagged(reflect.TypeFor[Search](), fmt.Sprintf(`run:"%d of %d"`, i, b.N))
	}
	b.ReportAllocs()
	b.ResetTimer()
	for _, t := range types {
		if _, err := plain.For(t); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	compiled, hits := typeFor[[]Search](b), []Search{{"fts error 1", 1}, {"fts error 2", 2}, {"fts error 3", 3}}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := compiled.Encode(hits); err != nil {
			b.Fatal(err)
		}
	}
}
