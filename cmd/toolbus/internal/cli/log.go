package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// followTime is how often --follow looks for new lines.
const followTime = 250 * time.Millisecond

// followBacklog is how many earlier calls --follow starts with.
const followBacklog = 10

type logFlags struct {
	filter          audit.Filter
	since           string
	last            int // -1 for all
	follow, summary bool
}

func (a *app) logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show, follow or sum the calls in the audit log",
		Long: `Show the calls in the audit log, in the order in which they ended: local time,
decision, outcome, duration, caller, tool, the script that made the call if one did,
and arguments where those are kept.`,
		Example: `  toolbus log --decision deny --since 2h
  toolbus log --follow --tool 'github__*'
  toolbus log --summary`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch given := cmd.Flags().Changed("last"); {
			case given && f.last < 0:
				return terminal.Usagef("-n takes a number of calls, such as 20")
			case !given && f.follow && f.since == "":
				f.last = followBacklog
			case !given:
				f.last = -1
			}
			return classify(a.showLog(cmd.Context(), f))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.filter.Tool, "tool", "", "only tools, prompts and resources whose SERVER__NAME fits this `GLOB`")
	flags.StringVar(&f.filter.Caller, "caller", "", "only callers that fit this `GLOB`")
	flags.StringVar(&f.filter.Script, "script", "", "only calls by scripts whose ID fits this `GLOB`; '*' is every script")
	flags.StringVar(&f.filter.Decision, "decision", "", "only this `DECISION`: "+strings.Join(audit.Decisions(), ", "))
	flags.StringVar(&f.since, "since", "", "only calls since this `TIME`: 30m, 7d, 2026-05-01 or '2026-05-01 14:30'")
	flags.IntVarP(&f.last, "last", "n", 0, "only the last `N` calls that fit (default all, or 10 with --follow)")
	flags.BoolVarP(&f.follow, "follow", "f", false, "go on showing calls until interrupted")
	flags.BoolVar(&f.summary, "summary", false, "sum per tool: calls, errors, p50 and p99")
	flags.BoolVar(&a.out.JSON, "json", false, "print JSON, one object a line, for scripts")
	cmd.MarkFlagsMutuallyExclusive("follow", "summary")
	cmd.RegisterFlagCompletionFunc("decision", cobra.FixedCompletions(audit.Decisions(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) showLog(ctx context.Context, f logFlags) error {
	f.filter.Decision = strings.ToLower(f.filter.Decision)
	if d := f.filter.Decision; d != "" && !slices.Contains(audit.Decisions(), d) {
		return terminal.Usagef("%q is no decision; use one of %s", d, strings.Join(audit.Decisions(), ", "))
	}
	var err error
	if f.filter.Since, err = parseSince(f.since); err != nil {
		return err
	}
	path, err := files.HomePath(hub.AuditFile)
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	reader := audit.NewReader(path, f.filter)
	defer reader.Close()

	records := reader.Records()
	if f.last >= 0 {
		records = slices.Values(reader.Last(f.last))
	}
	show := a.printRecords
	if f.summary {
		show = a.printSummary
	}
	shown := show(records)
	// A failed flush ends the following, as when the output goes to head.
	for f.follow && reader.Err() == nil && a.out.Writer.Flush() == nil && ctx.Err() == nil {
		select {
		case <-time.After(followTime):
			show(reader.Records())
		case <-ctx.Done():
		}
	}
	if err := a.out.Finish(a.screen); err != nil {
		return err
	}
	if err := reader.Err(); err != nil {
		return terminal.Usagef("cannot read the audit log %s: %w", path, err)
	}
	if reader.Damaged > 0 {
		a.screen.Say("damaged lines passed over: %d", reader.Damaged)
	}
	if reader.Newer > 0 {
		a.screen.Say("lines passed over because a newer toolbus wrote them: %d; upgrade to read them", reader.Newer)
	}
	if !shown && !f.follow {
		a.screen.Say("no calls to show from %s, where 'toolbus serve' records them", path)
	}
	return nil
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Now().AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, terminal.Usagef("--since %q is no time; give an age such as 30m or 7d, or a date as in 2026-05-01 or '2026-05-01 14:30'", text)
}

// printRecords reports whether there were any.
func (a *app) printRecords(records iter.Seq[audit.Record]) (shown bool) {
	var line []byte
	for r := range records {
		shown = true
		if a.out.JSON {
			data, _ := r.MarshalJSON() // It cannot fail, and unlike an encoder it lets arguments repeat a name.
			line = append(line[:0], terminal.FormatJSON(data, false)...)
		} else {
			line = appendRecord(line[:0], &r)
		}
		line = append(line, '\n')
		if _, err := a.out.Writer.Write(line); err != nil {
			break // finish reports it.
		}
	}
	return shown
}

// appendRecord does without fmt, which took most of the time of a long log.
func appendRecord(line []byte, r *audit.Record) []byte {
	padding := func(text string, width int) string {
		return "         "[:max(width-utf8.RuneCountInString(text), 0)]
	}
	start := len(line)
	line = r.Time.Local().AppendFormat(line, time.RFC3339)[:start+len(time.DateTime)] // This layout has a fast path.
	line[start+len(time.DateOnly)] = ' '
	decision, outcome, duration := logWord(r.Decision), logWord(r.Outcome), logDuration(r.Duration)
	for _, part := range [...]string{
		"  ", decision, padding(decision, 8), "  ", outcome, padding(outcome, 9), " ", padding(duration, 9), duration,
		"  ", logWord(r.Caller), "  ", logWord(r.Tool),
	} {
		line = append(line, part...)
	}
	if r.Script != "" {
		line = append(append(line, "  script="...), logWord(r.Script)...)
	}
	if len(r.Arguments) > 0 {
		line = append(append(line, "  "...), terminal.FormatJSON(r.Arguments, false)...)
	}
	return line
}

// printSummary reports whether there were any records.
func (a *app) printSummary(records iter.Seq[audit.Record]) bool {
	const row = "%8v %7v %8v %9s %9s  %s\n"
	sums := audit.Summarize(records)
	if len(sums) > 0 && !a.out.JSON {
		fmt.Fprintf(a.out.Writer, row, "CALLS", "ERRORS", "STOPPED", "P50", "P99", "TOOL")
	}
	for _, s := range sums {
		if a.out.JSON {
			fmt.Fprintln(a.out.Writer, safetext.JSON(string(rawjson.MustMarshal(s))))
			continue
		}
		p50, p99 := "-", "-"
		if s.Calls > s.Stopped {
			p50, p99 = logDuration(s.P50), logDuration(s.P99)
		}
		fmt.Fprintf(a.out.Writer, row, s.Calls, s.Errors, s.Stopped, p50, p99, logWord(s.Tool))
	}
	return len(sums) > 0
}

// logWord keeps another's text within its column: it is quoted unless it is one plain word.
func logWord(text string) string {
	plain := 0
	for plain < len(text) && '"' < text[plain] && text[plain] <= '~' {
		plain++
	}
	if plain == len(text) {
		return cmp.Or(text, "-")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '"' || !strconv.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	return safetext.Line(text)
}

func logDuration(d time.Duration) string {
	unit, name := time.Millisecond, "ms"
	if d >= time.Second {
		unit, name = time.Second, "s"
	}
	hundredths := int64((d + unit/200) / (unit / 100))
	text := strconv.AppendInt(make([]byte, 0, 24), hundredths/100, 10)
	return string(append(append(text, '.', byte('0'+hundredths/10%10), byte('0'+hundredths%10)), name...))
}
