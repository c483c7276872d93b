package chat

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/markdown"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

const shownPrecision = 100 * time.Microsecond

// A view shows a conversation: the model's text on standard output, and its calls on standard error.
type view struct {
	out    *terminal.Output
	screen *terminal.Screen
	live   bool             // the text is shown as it comes
	styled *markdown.Stream // nil for plain text

	mu      sync.Mutex
	midText bool
	midLine bool
	holding bool
	held    []string
	calls   []callReport // unless live

	scriptCalls map[string]int // how many each running script has made, by the ID of its own call
}

type callReport struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	IsError   bool            `json:"isError"`
	Millis    int64           `json:"ms"`
	InScript  bool            `json:"inScript,omitzero"`
}

func newView(out *terminal.Output, display *terminal.Screen, live bool) *view {
	v := &view{out: out, screen: display, live: live, scriptCalls: map[string]int{}}
	if out.IsTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" {
		v.styled = &markdown.Stream{Out: out.Writer}
	}
	return v
}

func (v *view) hear(e host.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e.Kind {
	case host.EventText:
		if v.live && e.Text != "" {
			v.write(e.Text)
		}
	case host.EventThinking:
		if v.live && !v.midText && v.screen.IsTerminal {
			v.screen.SetBar("thinking...")
		}
	case host.EventReply:
		v.endText()
	case host.EventProgress:
		if !v.holding {
			v.screen.Progress(e.Progress)
		}
	case host.EventCall:
		v.showCall(e)
	case host.EventScriptCall:
		v.showScriptCall(e)
		v.report(e)
	case host.EventResult:
		v.endScript(e.ID)
		outcome := fmt.Sprint(len(e.Text), " bytes")
		if e.IsError {
			outcome = "failed: " + e.Text
		}
		v.note(fmt.Sprintf("<- %s (%v) %s", e.Tool, e.Duration.Round(shownPrecision), outcome))
		v.report(e)
	}
}

// report keeps a call that has ended, for --json.
func (v *view) report(e host.Event) {
	if !v.live {
		v.calls = append(v.calls, callReport{e.Tool, e.Arguments, e.IsError, e.Duration.Milliseconds(), e.Kind == host.EventScriptCall})
	}
}

func (v *view) showCall(e host.Event) {
	if code := scriptCode(e); code != "" {
		v.note("-> " + e.Tool)
		v.showCode(code)
		return
	}
	v.note("-> " + e.Tool + " " + terminal.FormatJSON(e.Arguments, false))
}

func (v *view) write(text string) {
	v.screen.ClearProgress()
	v.midText, v.midLine = true, !strings.HasSuffix(text, "\n")
	if v.styled == nil {
		v.out.Text(text)
	} else {
		v.styled.Columns = terminal.ColumnsOf(os.Stdout)
		v.styled.Add(text)
	}
	v.out.Writer.Flush() // The writer keeps its error for finish.
}

func (v *view) endText() {
	v.screen.ClearProgress()
	if v.styled != nil {
		v.styled.End()
	} else if v.midLine {
		v.out.Text("\n")
	}
	v.midText, v.midLine = false, false
	v.out.Writer.Flush()
}

// note shows the start of text on one line.
func (v *view) note(text string) {
	const most = 240
	text = v.screen.Secrets.Replace(text)
	if start := terminal.Clip(text, most); start != text {
		text = start + "..."
	}
	if text = safetext.Line(text); v.holding {
		v.held = append(v.held, text)
		return
	}
	v.screen.ClearProgress()
	v.screen.Show(text)
}

// hold keeps notes back while a question is open, so that none comes between it and its answer.
func (v *view) hold(on bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.screen.ClearProgress()
	for _, text := range v.held {
		v.screen.Show(text)
	}
	v.holding, v.held = on, nil
}

// settle ends a text that was broken off.
func (v *view) settle() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.endText()
}

func (v *view) showAnswer(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.write(text)
	v.endText()
}
