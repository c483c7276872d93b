package pin

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxReasonsShown bounds what [Change.Explain] says of one definition.
const maxReasonsShown = 20

// A Reason is one way in which a definition differs from its pin. Where, Summary and Argument may quote the server.
type Reason struct {
	Part     string `json:"part"`  // "schema", "hints", "app", "skill", or "text" for all that no call relies on
	Where    string `json:"where"` // such as "input.limit" or "description"
	Summary  string `json:"summary"`
	Breaks   bool   `json:"breaks"`
	Argument string `json:"argument,omitzero"` // If set, only calls that pass it are broken.
}

// Breaks reports whether a caller who knows only the pin may now fail, or get something other than it asked for.
func (c Change) Breaks() bool {
	return c.Difference == Changed || c.Difference == Removed && c.Kind != kinds[instructionsKind].noun
}

// Reasons returns what differs within a definition, with what breaks callers first.
// There are none for instructions, or for a definition that is added or removed as a whole.
func (c Change) Reasons() []Reason {
	k, ok := c.kind()
	if !ok || k == instructionsKind || len(c.Pinned) == 0 || len(c.Offered) == 0 {
		return nil
	}
	var breaking, others []Reason
	explained := map[string]bool{} // by the definition's member
	for _, change := range contractChanges(k, c.Pinned, c.Offered) {
		explained[memberOf(k, change)] = true
		reason := Reason{Part: "schema", Where: strings.Join(change.Path, "."), Summary: change.Summary, Breaks: change.Breaking}
		switch {
		case change.Path[0] == "annotations":
			reason.Part = "hints"
		case change.Path[0] == "_meta" || k == pageKind:
			reason.Part = "app"
		case k == skillKind || k == flaggedKind:
			reason.Part = "skill"
		}
		if change.Breaking {
			reason.Argument = change.Argument
			breaking = append(breaking, reason)
		} else {
			others = append(others, reason)
		}
	}
	for _, member := range differingMembers(c.Pinned, c.Offered) {
		if !explained[member] {
			others = append(others, Reason{Part: "text", Where: member, Summary: "differs, with no effect on calls"})
		}
	}
	return append(breaking, others...)
}

// memberOf returns the member of a definition in which a change lies.
func memberOf(k kind, change compat.Change) string {
	switch {
	case k == promptKind:
		return "arguments"
	case !k.isTool() || change.Path[0] == "annotations" || change.Path[0] == "_meta":
		return change.Path[0]
	case change.Path[0] == "route":
		return "description"
	}
	return change.Path[0] + "Schema"
}

// differingMembers returns the sorted names under which two canonical objects differ.
func differingMembers(a, b []byte) (names []string) {
	values := map[string][]byte{}
	for _, m := range mcp.Split(a) {
		values[m.Name] = m.Value
	}
	for _, m := range mcp.Split(b) {
		if !bytes.Equal(values[m.Name], m.Value) {
			names = append(names, m.Name)
		}
		delete(values, m.Name)
	}
	for name := range values {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Explain returns a line that says whether the change breaks callers, and an indented
// line for each of its first reasons. The server's text in them is safe to print.
func (c Change) Explain() string {
	var out strings.Builder
	subject := c.Kind
	if c.Name != "" {
		subject += fmt.Sprintf(" %+.200q", c.Name)
	}
	fmt.Fprintf(&out, "%s: %s: %s\n", verdictWord(c.Breaks()), subject, outcomes[c.Difference])
	reasons := c.Reasons()
	for _, r := range reasons[:min(len(reasons), maxReasonsShown)] {
		line := fmt.Sprintf("%.200s: %s", r.Where, r.Summary)
		switch {
		case r.Argument != "":
			line += " (breaks the calls that use it)"
		case r.Breaks:
			line += " (breaks callers)"
		}
		fmt.Fprintf(&out, "    %s\n", safetext.Line(line))
	}
	if more := len(reasons) - maxReasonsShown; more > 0 {
		fmt.Fprintf(&out, "    and %d more\n", more)
	}
	return out.String()
}

var outcomes = map[Difference]string{Added: "added", Removed: "removed", Changed: "changed", Compatible: "changed", Reworded: "reworded"}

func verdictWord(breaks bool) string {
	if breaks {
		return "breaking"
	}
	return "compatible"
}
