package redact

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// noteURI names the note among the contents of a resource.
const noteURI = "toolbus:note"

// note says what p has altered. It has the stamp, so it is not written back either.
func (p *pass) note() string { return mask.Note(p.hid, p.revealed) }

// withNote adds the note to the result or the parameters of a method, where their reader will see it.
// It comes last, so that the server's own parts keep their positions. Lists have no such place.
func (p *pass) withNote(method string, o mcp.Object) mcp.Object {
	note := p.note()
	switch method {
	case mcp.MethodCallTool:
		return appendElement(o, "content", mcp.Text(note))
	case mcp.MethodGetPrompt:
		return appendElement(o, "messages", mcp.Message{Role: mcp.User, Content: mcp.Text(note)})
	case mcp.MethodReadResource:
		return appendElement(o, "contents", mcp.ResourceContents{URI: noteURI, MIMEType: "text/plain", Text: note})
	case mcp.MethodElicit:
		return appendText(o, "message", note)
	case mcp.MethodSample:
		return appendText(o, "systemPrompt", note)
	case mcp.MethodGetTask, mcp.NotifyTask:
		if result := mcp.Split(o.Get("result")); result != nil {
			return o.With("result", p.withNote(mcp.MethodCallTool, result).JSON())
		}
		if failure := mcp.Split(o.Get("error")); failure != nil {
			return o.With("error", appendText(failure, "message", note).JSON())
		}
		return appendText(o, "statusMessage", note)
	}
	return o
}

func appendElement(o mcp.Object, name string, element any) mcp.Object {
	elements := slices.Collect(rawjson.Elements(o.Get(name)))
	return o.With(name, rawjson.Array(append(elements, rawjson.MustMarshal(element))))
}

func appendText(o mcp.Object, name, text string) mcp.Object {
	return o.With(name, rawjson.Quote(strings.TrimSpace(o.Text(name)+"\n\n"+text)))
}
