package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/search/signature"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// callFound makes the call inside one of [CallTool] or [CallReadTool]. From here on it is a call like any other.
// Only the server judges the arguments, since many take more than their schemas say.
func (p profile) callFound(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	name, arguments, err := UnwrapCall(req.Arguments())
	if err == nil && slices.ContainsFunc(*p.own.Load(), isNamed(name)) {
		err = errNested(name)
	}
	if err != nil {
		return p.refuseArguments(ctx, name, err)
	}
	inner := *req
	inner.Name, inner.Params = name, req.Params.With("arguments", arguments)
	var tool catalog.Entry
	var needsNote bool
	res, err := p.callTool(ctx, &inner, func(sent *mcp.Request, u *upstream, e catalog.Entry) error {
		if err := setUndrawnName(ctx, sent, u, e); err != nil {
			return err
		}
		if req.Name == CallReadTool && !p.search.Load().reads(u, e) {
			return mcp.Errorf(mcp.CodeInvalidParams, "not run: nobody has marked %s read-only; call it with %s", e.Shown, CallTool)
		}
		tool = e
		needsNote = expectsDrawing(sent, e)
		return nil
	})
	if res, err = explainFailure(tool, arguments, res, err); err != nil {
		return nil, err
	}
	if res.Type == mcp.TaskCreated && p.summarizes(ctx, tool.UI) {
		p.foundTasks.add(res.Fields.Text("taskId"), foundTaskLife, maxFoundTasks)
		res.Fields = p.summarizeTask(ctx, res.Fields) // callTool made this copy.
	}
	res = p.summarize(ctx, res, tool.UI)
	if needsNote {
		res = withUndrawnNote(req, res, tool)
	}
	return res, nil
}

// explainFailure returns the outcome of a call, with what the model needs to correct it if it failed. The tool is zero if it was not found.
func explainFailure(tool catalog.Entry, arguments []byte, res *mcp.Result, err error) (*mcp.Result, error) {
	refusal, refused := errors.AsType[*mcp.Error](err)
	invalid := refused && refusal.Code == mcp.CodeInvalidParams
	if invalid && tool.Own == "" { // As a tool's failure, it reaches the model.
		return toolFailure(refusal.Message, FindTools+" gives each tool's name, and the tool to call it with.")
	}
	if err == nil && rawjson.Kind(res.Fields.Get("isError")) != 't' {
		return res, nil
	}
	schema := rawjson.Get(tool.Raw, "inputSchema")
	blames := func(text string) bool { return blamesArguments(text) || !signature.Fits(schema, arguments) }
	switch {
	case schema == nil:
	case invalid, refused && refusal.Code == mcp.CodeInternal && blames(refusal.Message):
		return toolFailure(strings.TrimSpace(refusal.Message+" "+string(refusal.Data)), schemaNote(tool))
	case err == nil && blames(string(res.Fields.Get("content"))):
		content := slices.Collect(rawjson.Elements(res.Fields.Get("content")))
		explained := *res
		explained.Fields = res.Fields.With("content", rawjson.Array(append(content, rawjson.MustMarshal(mcp.Text(schemaNote(tool))))))
		return &explained, nil
	}
	return res, err
}

// refuseArguments answers a call that could not be unwrapped, with the schema of the tool if that is known. It starts no server.
func (p profile) refuseArguments(ctx context.Context, name string, cause error) (*mcp.Result, error) {
	texts := []string{"not run: " + cause.Error()}
	if u := p.serverOf(name); u != nil {
		v := u.view(ctx)
		if c := v.Known(); c != nil {
			if e, ok := c.Lists[catalog.Tools].Find(name); ok && p.showsModel(u, e) && !slices.Contains(v.Withheld(catalog.Tools), e.Own) {
				texts = append(texts, schemaNote(e))
			}
		}
	}
	return toolFailure(texts...)
}

func schemaNote(tool catalog.Entry) string {
	return fmt.Sprintf("The input schema of %s is: %s", tool.Shown, rawjson.Get(tool.Raw, "inputSchema"))
}

// blamesArguments reports whether a failure is worded as servers word a refusal of arguments.
func blamesArguments(text string) bool {
	text = strings.ToLower(cut(text, 1000))
	return slices.ContainsFunc([]string{"argument", "parameter", "invalid param", "invalid input", "validation", "schema", "-32602"},
		func(word string) bool { return strings.Contains(text, word) })
}
