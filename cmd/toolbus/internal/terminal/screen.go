package terminal

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/keyvalue"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxPending is how much of an unfinished line a screen holds back.
const maxPending = 64 << 10

// A Screen is standard error. It makes control characters visible, hides the
// secrets of the command line, and keeps a progress bar below everything else.
// It is safe for concurrent use.
type Screen struct {
	File       *os.File
	IsTerminal bool
	Secrets    *hub.Secrets

	out *sink

	mu      sync.Mutex
	bar     string // as it is drawn now
	pending []byte
}

// NewScreen returns the screen that file is. It hides the secrets in the URLs among args.
func NewScreen(file *os.File, args []string) *Screen {
	urls := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !IsURL(arg) })
	return &Screen{File: file, IsTerminal: IsTerminal(file), Secrets: hub.NewSecrets(urls...), out: &sink{file: file}}
}

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool {
	return term.IsTerminal(int(f.Fd()))
}

// Fork returns a screen on the same file, for a writer whose unfinished lines must not mix with another's.
func (s *Screen) Fork() *Screen {
	return &Screen{File: s.File, Secrets: s.Secrets, out: s.out}
}

// DropWhenBlocked has the screen and its forks drop their output while nothing reads it.
// It is for a server, whose calls and exit must not wait for its log.
func (s *Screen) DropWhenBlocked() { s.out.lossy.Store(true) }

// Verbatim returns a writer whose text is shown as it is, secrets included.
func (s *Screen) Verbatim() io.Writer { return s.out }

// Say shows a message of our own.
func (s *Screen) Say(format string, args ...any) {
	s.Show("toolbus: " + fmt.Sprintf(format, args...))
}

// Show shows text as whole lines.
func (s *Screen) Show(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.showLocked(text)
}

func (s *Screen) showLocked(text string) {
	bar := s.bar
	s.draw("")
	fmt.Fprintln(s.out, strings.TrimRight(safetext.Block(s.Secrets.Replace(text)), "\r\n"))
	s.draw(bar)
}

// Write shows each line once it is complete, so that no character or secret is cut in two.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, p...)
	end := bytes.LastIndexByte(s.pending, '\n') + 1
	if len(s.pending)-end > maxPending {
		end = len(s.pending)
	}
	if end > 0 {
		s.showLocked(string(s.pending[:end]))
		s.pending = append(s.pending[:0], s.pending[end:]...)
	}
	return len(p), nil
}

// Flush shows a last line that never ended.
func (s *Screen) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) > 0 {
		s.showLocked(string(s.pending))
		s.pending = nil
	}
}

// Logger returns a logger that writes to the screen.
func (s *Screen) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		},
	}))
}

// Trace shows a message to or from a server.
func (s *Screen) Trace(sent bool, message []byte) {
	arrow := "<- "
	if sent {
		arrow = "-> "
	}
	s.Show(arrow + safetext.JSON(string(message)))
}

// Log shows a server's log message.
func (s *Screen) Log(m mcp.LogMessage) {
	source := strings.TrimSpace(fmt.Sprint("server ", m.Level, " ", m.Logger))
	s.Show(safetext.Line(s.Secrets.Replace(source + ": " + keyvalue.Spell(rawjson.MustMarshal(m.Data)))))
}

// Progress draws the progress bar, on a terminal.
func (s *Screen) Progress(p mcp.Progress) {
	if !s.IsTerminal {
		return
	}
	p.Message = s.Secrets.Replace(p.Message)
	s.SetBar(Clip(progressLine(p), ColumnsOf(s.File)-1))
}

// ClearProgress wipes the progress bar.
func (s *Screen) ClearProgress() { s.SetBar("") }

// SetBar shows a line in the progress bar's place.
func (s *Screen) SetBar(bar string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(bar)
}

// draw wipes the old bar with spaces, which needs nothing of the terminal but a carriage return.
func (s *Screen) draw(bar string) {
	if bar != s.bar {
		fmt.Fprintf(s.out, "\r%*s\r%s", width(s.bar), "", bar)
		s.bar = bar
	}
}

func progressLine(p mcp.Progress) string {
	const cells = 24
	message := safetext.Line(p.Message)
	if p.Total <= 0 {
		return fmt.Sprintf("[%.10g] %s", p.Progress, message)
	}
	part := min(max(p.Progress/p.Total, 0), 1)
	return fmt.Sprintf("[%-*s] %3d%% %s", cells, strings.Repeat("=", int(part*cells)), int(part*100), message)
}

// ColumnsOf returns the width of the terminal that f is, or else 80.
func ColumnsOf(f *os.File) int {
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}
