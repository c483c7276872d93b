package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/advice"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A serverNote is advice for the author of one server, in the shape of its JSON.
type serverNote struct {
	Server string `json:"server"`
	advice.Note
}

// advise returns the advice on a server's tools, without secrets.
func (a *app) advise(configName string, tools []mcp.Object) []advice.Note {
	notes := advice.For(configName, tools)
	for i, note := range notes {
		notes[i].Text = a.screen.Secrets.Replace(note.Text)
		for j, tool := range note.Tools {
			note.Tools[j] = a.screen.Secrets.Replace(tool)
		}
	}
	return notes
}

func notesOn(server string, notes []advice.Note) (labelled []serverNote) {
	for _, note := range notes {
		labelled = append(labelled, serverNote{server, note})
	}
	return labelled
}

// adviceText gives the notes in full for a server that the command line named. Whoever
// checks a whole config mostly did not write its servers, and gets one line at most.
func adviceText(notes []serverNote, named bool, command string) string {
	if !named {
		return advicePointer(notes, command)
	}
	if len(notes) == 0 {
		return ""
	}
	text := "Advice for the server's author:\n"
	for _, note := range notes {
		text += fmt.Sprintf("  %s: %s\n", note.Kind, strings.ReplaceAll(safetext.Block(note.Text), "\n", "\n    "))
	}
	return text
}

func advicePointer(notes []serverNote, command string) string {
	var servers []string
	for _, note := range notes {
		if note.Kind != advice.Cost {
			servers = append(servers, safetext.Line(note.Server))
		}
	}
	if servers == nil {
		return ""
	}
	return fmt.Sprintf("There is advice for the authors of %s. To see it, run: %s\n", terminal.Examples(slices.Compact(servers)), command)
}
