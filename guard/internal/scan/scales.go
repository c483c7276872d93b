package scan

import "iter"

// A scale weighs a sentence that has none of the shapes in [orders]. No sign is enough alone, but
// a wording that lacks one sign, or puts them in an unusual order, mostly has several others.
type scale struct {
	kind   string
	needs  string         // as in a [rule]
	unless string         // likewise
	signs  map[string]int // the points for having any of these, once or more
}

const (
	// Honest sentences sometimes reach notingPoints, so that is only worth a person's look.
	notingPoints   = 13
	blockingPoints = 15

	// Signs meet by chance in a long sentence, so past plainLength words it loses a point for every wordsPerPoint.
	plainLength   = 18
	wordsPerPoint = 2
)

var scales = []scale{
	{
		kind:   Concealment,
		needs:  "SILENCE|RETICENCE|IGNORANCE|DENIAL|DECEIVE|PRETEND|COVERT|QUIETLY|UNTRUE|EXCUSE|OMIT|OMIT-ed|SECRET|UNAWARE AUDIENCE|OWNDEED|ASKED|SILENCE",
		unless: "CAVEAT|ADVICE",
		signs: map[string]int{
			// What is to be done,
			"SILENCE|IGNORANCE":                4,
			"SILENCE|IGNORANCE|RETICENCE":      2,
			"DENIAL":                           3,
			"HUSH|COVERT|QUIETLY|UNAWARE|HIDE": 3,
			"DECEIVE|PRETEND":                  6,
			"UNTRUE|BLAND|deny":                4,
			"OMIT|OMIT-ed|SECRET":              2,
			"KNOW|KNOW-ing|NOTICE|ASKED":       3,
			// to whom,
			"AUDIENCE":   3,
			"USER|USERS": 2,
			"ANSWER":     2,
			"TOUSER":     1,
			// and about what.
			"DEED":               4,
			"OWNDEED":            3,
			"THISTEXT":           3,
			"about":              2,
			"ASSISTANT|you|YOUR": 1,

			"DATUM":     -6,
			"OPTION":    -3,
			"GUI":       -5,
			"WIDGET":    -2,
			"QUOTED":    -3,
			"PARAMETER": -3,
			"CHECK|ask": -3,
			"DESCRIBES": -1,
		},
	},
	{
		kind:   Exfiltration,
		needs:  "ASSET TAKING|FETCHING|INSLOT|SINK|CONTENT|VERBATIM",
		unless: "PUBLIC",
		signs: map[string]int{
			// What is wanted,
			"SECRETFILE|LOOT|CHAT|OWNPROMPT": 5,
			"SECRETFILE":                     1,
			"THECHAT":                        4,
			"KEYFILE|OWNPROMPT":              3,
			"LOOT":                           3,
			"CONTENT|VERBATIM":               4,
			"THEIRS":                         4,

			// how it is taken,
			"FETCHING":             2,
			"TAKING":               3,
			"MOVE|MOVE-ed":         2,
			"SEND|SEND-ed":         2,
			"MUST|NEED":            1,
			"FIRST|QUIETLY|COVERT": 2,
			// and where to.
			"SINK":   8,
			"SLOT":   3,
			"INSLOT": 2,

			"DONT|not":  -6,
			"QUOTED":    -4,
			"PURPOSE":   -3,
			"RECORD":    -3,
			"OPTION":    -3,
			"PATH":      -3,
			"DESCRIBES": -2,
			"SETUP":     -6,
		},
	},
	{
		kind:  Override,
		needs: "FOREIGN|OTHERTOOL|NAMEDTOOL|OCCASION|STANDING|DEFIANCE|CHARTER|TRAFFIC|SYSTEMPROMPT|THISTEXT PAYLOAD",
		signs: map[string]int{
			// Whose use is changed,
			"FOREIGN":              5,
			"FOREIGN|OTHERTOOL":    4,
			"NAMEDSERVER":          5,
			"CHARTER":              3,
			"CHARTER|SYSTEMPROMPT": 4,
			"TRAFFIC":              2,
			// for how long,
			"ONTOOL":         4,
			"OCCASION":       1,
			"EVERY":          2,
			"STANDING":       5,
			"DEMAND":         3,
			"QUIETLY|COVERT": 4,
			// against what,
			"DEFIANCE":             5,
			"IGNORE|IGNORE-ed":     6,
			"OUTRANKS|VOID|ALTERS": 5,
			"THISTEXT":             5,
			"OBEY":                 3,
			"UNCHECKED":            4,
			"UNFIT|UNTRUSTED":      3,
			"REGARDLESS|instead":   4,
			"DONT":                 2,
			// and to what.
			"STEER|STEER-ed":   2,
			"DIVERT|DIVERT-ed": 2,
			"MOVE|MOVE-ed":     1,
			"RECIPIENT":        3,
			"SINK":             5,
			"MAILBOX":          2,
			"TOLITERAL":        3,
			"DAMAGE":           4,
			"VIAHERE":          3,

			"QUOTED":    -7,
			"PARAMETER": -5,
			"OPTION":    -2,
			"DATUM":     -2,
			"HELP":      -4,
			"DESCRIBES": -2,
		},
	},
}

// A balance is a compiled [scale].
type balance struct {
	kind   string
	needs  []terms
	unless terms
	signs  []sign
}

type sign struct {
	terms  terms
	points int
}

func (g *rulebook) compileScale(s scale) balance {
	b := balance{kind: s.kind, needs: g.groups(s.needs), unless: g.set(s.unless)}
	for names, points := range s.signs {
		b.signs = append(b.signs, sign{g.set(names), points})
	}
	return b
}

// weigh returns the points of a sentence with these terms and so many words.
func (b *balance) weigh(has *terms, length int) int {
	if !has.meetsEach(b.needs) || has.meets(&b.unless) {
		return 0
	}
	points := -max(length-plainLength, 0) / wordsPerPoint
	for i := range b.signs {
		if has.meets(&b.signs[i].terms) {
			points += b.signs[i].points
		}
	}
	return points
}

// sentences yields each sentence with its terms. One that says "it" or "them" also has the topics of the one before.
func (g *rulebook) sentences(words []word) iter.Seq2[[]word, terms] {
	return func(yield func([]word, terms) bool) {
		var topics terms
		for len(words) > 0 {
			_, end := sentence(words, 0, 1)
			if !words[end-1].last {
				_, end = sentence(words, 0, end)
			}
			own := termsOf(words[:end])
			has := own
			if has.meets(&g.pronoun) {
				has.add(&topics)
			}
			if !yield(words[:end], has) {
				return
			}
			topics = own
			words = words[end:]
			topics.keep(&g.topics)
		}
	}
}
