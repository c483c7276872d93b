package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ReadResult is the tool that pages, searches or takes a path into a result that was too large to show.
// The gateway stores what [CallTool], [CallReadTool] or an added [Tool] returns past 32 KB, and answers with a summary and a handle.
const ReadResult = results.ToolName

var errNoResult = errors.New("no result has this handle: it is mistyped, or the result has expired. " +
	"A result is kept for an hour after it was last read, unless newer ones need its room or the gateway restarts. " +
	"To get it anew, repeat the call that gave it, if that call is safe to repeat")

// callingKey marks the context of an added [Tool]'s call. Its value is the gateway.
type callingKey struct{}

// isAddedToolCalling reports whether a request comes from one of g's added tools, which is no model, and needs nothing kept short.
func (g *Gateway) isAddedToolCalling(ctx context.Context) bool { return ctx.Value(callingKey{}) == g }

// LoadResult returns the whole text of a stored result, from whichever replica has it. It is for a [Tool]'s Call,
// with the context that Call got or an [mcp.Detach] of it. Its error is meant for the model.
func LoadResult(ctx context.Context, handle string) (string, error) {
	g, _ := ctx.Value(callingKey{}).(*Gateway)
	if text, ok := g.resultHere(ctx, handle); ok {
		return text, nil
	}
	return g.loadElsewhere(ctx, handle)
}

// resultHere returns a result that this process has. The gateway may be nil.
func (g *Gateway) resultHere(ctx context.Context, handle string) (string, bool) {
	if scope, _ := scopeFrom(ctx); scope.Results != nil {
		return scope.Results(handle)
	}
	if g == nil {
		return "", false
	}
	return g.results.Get(ctx, handle)
}

func readResultTool() ownTool {
	return ownTool{name: ReadResult, define: fixed(rawjson.MustMarshal(results.Tool())), call: profile.readResult}
}

func (p profile) readResult(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	query, err := results.ParseQuery(req.Arguments())
	if err != nil {
		return toolFailure(err.Error())
	}
	var excerpt results.Excerpt
	const room = results.Limit - results.MaxNoteBytes
	if text, ok := p.resultHere(ctx, query.Handle); ok {
		excerpt = results.Read(text, query, room)
	} else if excerpt, err = p.readElsewhere(ctx, query, room); err != nil {
		if readers := p.innerReaders(ctx); err == errNoResult && readers != nil {
			return toolFailure(fmt.Sprintf("This gateway has no result with this handle. If it came from a gateway behind this one, call %s with the same arguments.",
				strings.Join(readers, " or ")), "Otherwise, "+err.Error())
		}
		return toolFailure(err.Error())
	}
	answer := mcp.ToolResult{IsError: excerpt.IsError}
	if excerpt.Text != "" {
		answer.Content = append(answer.Content, mcp.Text(excerpt.Text))
	}
	answer.Content = append(answer.Content, mcp.Text(excerpt.Note))
	return mcp.NewResult(answer)
}

// innerReaders returns the names under which the caller sees the [ReadResult] of gateways behind this one. It starts no server.
// The query is not passed on unasked, since any server can have a tool of that name.
func (p profile) innerReaders(ctx context.Context) (shown []string) {
	scope, _ := scopeFrom(ctx)
	for _, u := range p.mounted.Load().sorted {
		if !p.reaches(u) || slices.Contains(scope.Off, u.Name) {
			continue
		}
		v := u.view(ctx)
		c := v.Known()
		if c == nil {
			continue
		}
		for _, e := range c.Lists[catalog.Tools].Entries {
			isReader := e.Own == ReadResult || strings.HasSuffix(e.Own, separator+ReadResult)
			if isReader && p.showsModel(u, e) && !slices.Contains(v.Withheld(catalog.Tools), e.Own) {
				shown = append(shown, e.Shown)
			}
		}
	}
	return shown
}

// summarizes reports whether a large result of a tool is to be stored. It is not where an App
// draws it, where the model could not read it back, or where it goes to an added Tool, which is no model.
func (g *Gateway) summarizes(ctx context.Context, ui mcp.ToolUI) bool {
	if ui.Page != "" {
		return false
	}
	return !g.isAddedToolCalling(ctx) && slices.ContainsFunc(g.ownListed(ctx, true), isNamed(ReadResult))
}

// summarize returns a tool's result as the model is to get it.
func (g *Gateway) summarize(ctx context.Context, res *mcp.Result, ui mcp.ToolUI) *mcp.Result {
	if res.Type == mcp.InputRequired || res.Type == mcp.TaskCreated || !g.summarizes(ctx, ui) {
		return res
	}
	summarized := *res
	summarized.Fields = g.storeLarge(ctx, res.Fields)
	return &summarized
}

// storeLarge returns a tool's result with summaries in place of its large parts. If there is no room for those, it returns it whole.
func (g *Gateway) storeLarge(ctx context.Context, result mcp.Object) mcp.Object {
	parts, shown := results.Split(result)
	if parts == nil {
		return result
	}
	texts := map[string]string{}
	var summaries [][]byte
	for _, part := range parts {
		handle := g.newHandle(ctx)
		texts[handle] = part.Text
		summary := results.Summary(handle, part.Text, results.Limit/2)
		if len(parts) > 1 {
			summary.Note = fmt.Sprintf("The result has %d stored parts; this is its %s. %s", len(parts), part.Name, summary.Note)
		}
		summaries = append(summaries, rawjson.MustMarshal(mcp.Text(summary.Text+"\n\n"+summary.Note)))
	}
	if !g.results.Put(ctx, texts) {
		g.limitLog.Hit(ctx, "memory for stored results", "budget", budget.Size())
		return result
	}
	// Structured content goes even if it is small, since some hosts would show it in place of the summary.
	return result.Without("structuredContent").With("content", rawjson.Array(append(summaries, shown...)))
}
