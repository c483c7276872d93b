//go:build amd64 && !purego

package rawjson

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

func needKernel(t testing.TB) {
	if !hasKernel {
		t.Skip("needs AVX2")
	}
}

func TestKernelTakesEachByteAtEachPlace(t *testing.T) {
	needKernel(t)
	for c := range 256 {
		for at := range 2*readBlockBytes + 1 {
			for _, before := range []string{"", `\`} {
				text := append([]byte(`\"`+strings.Repeat("x", at)+before), byte(c))
				compareBlocks(t, text)
				compareBlocks(t, append(text, strings.Repeat("y", readBlockBytes)...))
			}
		}
	}
}

func TestKernelChecksUTF8(t *testing.T) {
	needKernel(t)
	ends := []string{"", "\x80", "\xbf\x80", "\x80\xbf\x80", "\xc2\x80", "\x80\xc2\x80", "a\x80"}
	for _, at := range []int{0, 13, 14, 15, 29, 30, 31, 47, 60, 61, 62, 63} {
		for pair := 0; pair < 1<<16; pair += 7 { // This meets each first byte with each high nibble of the second.
			for _, end := range ends {
				var text [2*readBlockBytes + 8]byte
				text[at] = byte(pair >> 8)
				text[at+1] = byte(pair)
				copy(text[at+2:], end)
				for _, cut := range [][]byte{text[:], text[:2*readBlockBytes]} {
					if got := isUTF8(cut); got != utf8.Valid(cut) {
						t.Fatalf("%q: got valid = %t", cut, got)
					}
				}
			}
		}
	}
}

// pieces make up texts. The first ones may stand in a JSON string, and are UTF-8.
var pieces = []string{
	"a", "b", "n", "u", "some plain words", strings.Repeat("x", 61), "é", "転", "😀", "\x7f",
	`\"`, `\\`, `\\\\\\`, `\/`, `\b`, `\f`, `\n`, `\r`, `\t`, `\u0000`, `\u00E9`, `\u8ee2`, `\ud83d\ude00`, `\ud83d`, `\ude00`,
	"\xff", "\x80", "\xc3", "\xf0\x9f\x98", "\xed\xa0\x80", `"`, `\`, `\x`, `\u12`, `\u12g4`, "\n", "\x00", "\x1f",
}

const goodPieces = 25

func joinPieces(choices []byte) []byte {
	var text []byte
	for _, choice := range choices {
		text = append(text, pieces[int(choice)%len(pieces)]...)
	}
	return text
}

func TestBlocksAgreeWithWords(t *testing.T) {
	needKernel(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		choices := make([]byte, 1+random.IntN(200))
		for i := range choices {
			choices[i] = byte(random.IntN(goodPieces))
		}
		choices[random.IntN(len(choices))] = byte(random.IntN(len(pieces)))
		compareBlocks(t, joinPieces(choices))
	}
	for _, piece := range pieces {
		for size := range 6 * readBlockBytes {
			compareBlocks(t, []byte(strings.Repeat(piece, size/len(piece))))
			compareBlocks(t, []byte(`\"`+strings.Repeat("x", size)+piece+strings.Repeat("y", 2*readBlockBytes)))
		}
	}
}

func TestBlocksAgreeWithWordsAcrossStretches(t *testing.T) {
	needKernel(t)
	for _, piece := range pieces {
		for before := stretchBytes - 8; before <= stretchBytes+2; before++ {
			compareBlocks(t, []byte(`\"`+strings.Repeat("x", before-2)+piece+piece+strings.Repeat("y", 2*readBlockBytes)))
		}
	}
}

func FuzzBlocks(f *testing.F) {
	needKernel(f)
	for i, piece := range pieces {
		f.Add(append(bytes.Repeat([]byte{10, 6, 4, 11, 22}, 6), byte(i), 5, 5))
		f.Add([]byte(strings.Repeat(`é\"転\n`, 12) + piece + strings.Repeat(`😀\\`, 20)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		compareBlocks(t, data)
		compareBlocks(t, joinPieces(data))
	})
}

// outcome is what each pass makes of a text, as it is and between quotes.
type outcome struct {
	fault    Fault
	end      int
	unquoted string
	quoted   [3]string
	found    [4]int
}

func runPasses(text, literal []byte) (o outcome) {
	s := Scan(literal, 1)
	s.Value()
	o.fault = s.End()
	o.end = StringEnd(literal, 0)
	o.unquoted = String(literal)
	for i, room := range []int{0, QuotedSize(len(text)), 7 * len(text)} {
		o.quoted[i] = string(AppendQuoteBytes(make([]byte, 0, room), text))
	}
	for i, needle := range []string{"u", `\u`, `\ud83d`, strings.Repeat("x", 40) + "y"} {
		o.found[i] = Index(text, needle)
	}
	return o
}

// compareBlocks holds the loops over blocks to their portable twins, and to the JSON library.
func compareBlocks(t *testing.T, text []byte) {
	literal := []byte(`"` + string(text) + `"`)
	got := runPasses(text, literal)
	hasKernel = false
	want := runPasses(text, literal)
	hasKernel = true
	if got != want {
		t.Fatalf("%q:\nby blocks %#v\nby words  %#v", text, got, want)
	}
	if quoted, _ := jsontext.AppendQuote(nil, bytes.ToValidUTF8(text, []byte("\uFFFD"))); got.quoted[0] != string(quoted) {
		t.Fatalf("%q: quoted as %s, want %s", text, got.quoted[0], quoted)
	}
	isValid := jsontext.Value(literal).IsValid(Options)
	if isValid != (got.fault == NoFault) {
		t.Fatalf("%q: got fault %d", literal, got.fault)
	}
	if !isValid {
		return
	}
	if unquoted, _ := jsontext.AppendUnquote(nil, literal); got.unquoted != string(unquoted) || got.end != len(literal) {
		t.Fatalf("%q: got %q, ending at %d; want %q", literal, got.unquoted, got.end, unquoted)
	}
}
