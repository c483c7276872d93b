package rank

import (
	"path"
	"slices"
	"strings"
)

const (
	maxQuery   = 2 << 10 // bytes
	maxWords   = 64
	maxGuesses = 8 // unknown words that are tried as typos and compounds

	payloadWeight = 0.4  // of words in an address or a path
	quotedWeight  = 0.7  // of words in quotes
	hintWeight    = 0.6  // of "url" for a URL, and "file" for a path
	repeatWeight  = 0.3  // of a word said again
	joinedWeight  = 0.7  // of "login" for "log in"
	literalBelow  = 0.25 // words that say less have no variants
)

type queryWord struct {
	text, stem string
	weight     float32
	literal    bool // says too little to look for anything in its place
	guess      bool // may be mistyped
}

// parse weighs the words of a query. A whole task holds arguments as well as
// an intent: those count less, and suggest the kind of tool that takes them.
func (x *Index) parse(query string) []queryWord {
	var (
		words    []queryWord
		s        splitter
		previous string
		quoted   bool
		guesses  int
	)
	add := func(text string, weight float32) {
		own := x.lexicon.weight(text)
		if own == 0 {
			return
		}
		word := queryWord{text: text, stem: stem(text), weight: weight * own, literal: own < literalBelow}
		if i := slices.IndexFunc(words, func(w queryWord) bool { return w.stem == word.stem }); i >= 0 {
			more, less := max(words[i].weight, word.weight), min(words[i].weight, word.weight)
			words[i].weight = min(more+repeatWeight*less, 2*own)
		} else if len(words) < maxWords {
			if _, known := x.ids[word.stem]; !known && guesses < maxGuesses {
				word.guess = true
				guesses++
			}
			words = append(words, word)
		}
	}
	for chunk := range strings.FieldsSeq(query) {
		if len(words) == maxWords {
			break
		}
		quoted = quoted || strings.IndexAny(chunk, `"'“‘`) == 0
		bare := strings.Trim(chunk, `"'“”‘’()<>,.;:!?`)
		weight := float32(1)
		if hint := hintOf(bare); hint != "" {
			weight = payloadWeight
			add(hint, hintWeight)
			if extension := strings.TrimPrefix(path.Ext(bare), "."); hint == "file" && extension != "" {
				add(strings.ToLower(extension), hintWeight)
			}
		} else if quoted {
			weight = quotedWeight
		}
		s.split(chunk, func(word []byte) {
			text := string(word)
			add(text, weight)
			if previous != "" && plain(text) {
				joined := stem(previous + text)
				if _, ok := x.ids[joined]; ok && joined != stem(previous) {
					add(previous+text, weight*joinedWeight)
				}
			}
			previous = text
		})
		quoted = quoted && !strings.ContainsAny(chunk[1:], `"'”’`)
	}
	return words
}

// hintOf names the kind of argument that chunk is, or returns "".
func hintOf(chunk string) string {
	switch {
	case strings.Contains(chunk, "://") || strings.HasPrefix(chunk, "www."):
		return "url"
	case strings.Index(chunk, "@") > 0 && strings.Contains(chunk, "."):
		return "email"
	case strings.HasPrefix(chunk, "/") || strings.HasPrefix(chunk, "~/") || strings.Contains(chunk, `\`),
		strings.Contains(chunk, "/") && path.Ext(chunk) != "":
		return "file"
	}
	return ""
}
