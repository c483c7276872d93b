package safetext_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

func TestEmojiAndSpellingStayAsTheyAre(t *testing.T) {
	for _, text := range []string{
		"❤\ufe0f", "ℹ\ufe0f", "1\ufe0f\u20e3", "👩🏽\u200d💻", "🏳\ufe0f\u200d🌈", "👨\u200d👩\u200d👧",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
		"می\u200cخواهم", "خانهٔ\u200cما", "क्\u200dष", "שלום!\u200f",
	} {
		for _, got := range []string{string(safetext.AppendReadable(nil, []byte(text))), safetext.Line(text), safetext.JSON(text)} {
			if got != text {
				t.Errorf("%+q is shown as %s", text, got)
			}
		}
	}
}

func TestWhatHidesOrReordersIsEscaped(t *testing.T) {
	for text, want := range map[string]string{
		"a\u200db\u200c":        `a\u200db\u200c`,
		"a\ufe0f 1\ufe0f":       `a\ufe0f 1\ufe0f`,
		"❤\ufe0f\ufe0f\ufe01":   "❤\ufe0f" + `\ufe0f\ufe01`,
		"😀\u200da":              `😀\u200da`,
		"می\u200c\u200c\u200dخ": "می\u200c" + `\u200c\u200dخ`,
		"می\u202e1\u200f":       `می\u202e1\u200f`,
		"🏴\U000e0068\U000e0069": `🏴\udb40\udc68\udb40\udc69`,
	} {
		if got := string(safetext.AppendReadable(nil, []byte(text))); got != want {
			t.Errorf("%+q is shown as %+q, want %+q", text, got, want)
		}
	}
}
