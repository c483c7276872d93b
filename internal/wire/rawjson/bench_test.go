package rawjson_test

import (
	"encoding/base64"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// BenchmarkStrings times each pass that a string meets, on texts long and short, with few escapes and with many.
func BenchmarkStrings(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Skip("needs the go command: ", err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src/net/http/server.go"))
	if err != nil {
		b.Skip("needs Go's source: ", err)
	}
	random, words := rand.New(rand.NewPCG(1, 2)), strings.Fields(string(source))
	records := make([]map[string]any, 2000)
	for i := range records {
		at := random.IntN(len(words) - 8)
		records[i] = map[string]any{"id": random.IntN(1e6), "name": words[at], "note": strings.Join(words[at:at+random.IntN(8)], " ")}
	}
	for _, c := range []struct{ name, text string }{
		{"source", string(source)},
		{"json", string(rawjson.MustMarshal(records))},
		{"accents", strings.ReplaceAll(string(source), "ea", "é")},
		{"japanese", strings.Repeat("転送が止まったので、エージェントを再起動しました。\n", 2000)},
		{"prose", strings.Join(regexp.MustCompile(`// .*`).FindAllString(string(source), -1), " ")},
		{"base64", base64.StdEncoding.EncodeToString(source)},
		{"colours", strings.ReplaceAll(string(source), "func", "\x1b[1mfunc\x1b[0m")},
	} {
		timePasses(b, c.name, c.text)
	}
	timePasses(b, "words", words...)
	timePasses(b, "lines", strings.SplitAfter(string(source), "\n")...)
	timePasses(b, "paragraphs", strings.Split(string(source), "\n\n")...)

	// Python writes all that is not ASCII as escapes.
	escaped := []byte(strconv.QuoteToASCII(strings.Repeat("転送が止まったので、agent を再起動しました。\n", 2000)))
	timePass(b, "python/validate", len(escaped), func() { rawjson.Check(escaped) })
	timePass(b, "python/unquote", len(escaped), func() { rawjson.String(escaped) })
}

func timePasses(b *testing.B, shape string, texts ...string) {
	array := rawjson.MustMarshal(texts)
	quoted := slices.Collect(rawjson.Elements(array))
	room := make([]byte, 0, 2*len(array))
	timePass(b, shape+"/validate", len(array), func() { rawjson.Check(array) })
	timePass(b, shape+"/skip", len(array), func() { rawjson.Depth(array) })
	timePass(b, shape+"/unquote", len(array), func() {
		for _, value := range quoted {
			rawjson.String(value)
		}
	})
	timePass(b, shape+"/quote", len(array), func() {
		for _, text := range texts {
			rawjson.AppendQuote(room, text)
		}
	})
}

func timePass(b *testing.B, name string, size int, pass func()) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(size))
		for b.Loop() {
			pass()
		}
	})
}
