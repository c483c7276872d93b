package gateway

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// instructionsLimit is how much of a server's instructions Claude Code passes to its model.
const instructionsLimit = 2048

// The gateway's instructions speak of scripts where package script's tool has been added.
const (
	runScript          = "run_script"
	scriptInstructions = "When a task takes several calls, or only part of a large result, write one script for " + runScript + ": only what it returns comes back to you."
)

// A briefing is one server's instructions.
type briefing struct {
	server, text string
}

// mergeInstructions joins the gateway's own instructions and its servers'. If they are too long for a host that
// cuts them short, each server first gets a fair share of the room. The rest follows, for the hosts that read on.
func mergeInstructions(own []string, briefings []briefing) string {
	sections := slices.Clone(own)
	for _, b := range briefings {
		prefix := strings.TrimSuffix(shownName(b.server, "x"), "x")
		sections = append(sections, fmt.Sprintf("# %s\n\nThe names of this server's tools and prompts start with %s.\n\n%s", b.server, prefix, b.text))
	}
	if whole := strings.Join(sections, "\n\n"); len(whole) <= instructionsLimit {
		return whole
	}

	sections = append(slices.Clone(own), "The names of tools and prompts start with their server's name.")
	room := instructionsLimit - len(strings.Join(sections, "\n\n"))
	for _, b := range briefings {
		room -= len("\n\n# " + b.server + "\n")
	}
	share := fairShare(room, briefings)
	var rests []string
	for _, b := range briefings {
		start, rest := cutText(b.text, share)
		sections = append(sections, "# "+b.server+"\n"+start)
		if rest != "" {
			rests = append(rests, "# "+b.server+", continued\n"+rest)
		}
	}
	return strings.Join(append(sections, rests...), "\n\n")
}

// fairShare returns the most that each text can have of some room, when the short ones leave what they do not need.
func fairShare(room int, briefings []briefing) int {
	var sizes []int
	for _, b := range briefings {
		sizes = append(sizes, len(b.text))
	}
	slices.Sort(sizes)
	for n, size := range sizes {
		if share := room / (len(sizes) - n); size > share {
			return max(share, 0)
		}
		room -= size
	}
	return instructionsLimit
}

// cutText splits text within size bytes: after a line, a sentence or a word, if one ends in the second half.
func cutText(text string, size int) (start, rest string) {
	if len(text) <= size {
		return text, ""
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	for _, end := range []string{"\n", ". ", " "} {
		if at := strings.LastIndex(text[:size], end); at > size/2 {
			size = at + len(end)
			break
		}
	}
	return strings.TrimSpace(text[:size]), text[size:]
}
