package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/search/signature"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxQueryBytes = 16 << 10 // of a longer query, such as a pasted task, the start is searched

	// The bytes that the parts of a hit aim for. The first hit, which is most often the one, gets twice as many.
	descriptionRoom  = 150
	signatureRoom    = 350
	returnsRoom      = 200
	instructionsRoom = 200
)

// A hit is one tool in a result of [FindTools].
type hit struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitzero"`
	Signature    string          `json:"signature"`
	Returns      string          `json:"returns,omitzero"`
	Call         string          `json:"call"`
	InputSchema  json.RawMessage `json:"inputSchema,omitzero"`
	Instructions string          `json:"instructions,omitzero"` // of its server
}

func (p profile) findTools(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	query, limit, err := readQuery(mcp.Split(req.Arguments()))
	if err != nil {
		return toolFailure(err.Error())
	}
	offerings, err := p.offerings(ctx, catalog.Tools)
	if err != nil {
		return nil, err
	}
	s := p.search.Load()
	x := p.index(ctx, s, offerings)
	select {
	case <-x.built:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if scope, _ := scopeFrom(ctx); scope.Patient && x.hybrid != nil {
		x.hybrid.Wait(ctx) // Its logger tells of a failure, and words still rank.
	}
	hits := []hit{}
	for i, t := range x.find(ctx, offerings, query, limit) {
		h := s.describe(offerings[t.offering], t.Entry, i == 0, t.Shown == query)
		if t.UI.Page != "" && p.drawsPages(ctx, req) { // It is listed, and only a direct call is drawn.
			h.Call = t.Shown
		}
		hits = append(hits, h)
	}
	found := rawjson.MustMarshal(map[string][]hit{"tools": hits})
	result := mcp.ToolResult{Content: []mcp.Content{mcp.Text(string(found))}, StructuredContent: found}
	if len(hits) == 0 {
		result.Content = append(result.Content, mcp.Text("No tool matches. Try other words, or a server's name."))
	}
	return mcp.NewResult(result)
}

func readQuery(arguments mcp.Object) (query string, limit int, err error) {
	if query = strings.TrimSpace(arguments.Text("query")); query == "" {
		return "", 0, errors.New(`"query" must be text that says what you want to do`)
	}
	query = cut(query, maxQueryBytes)
	given := arguments.Get("limit")
	if rawjson.IsNull(given) {
		return query, DefaultHits, nil
	}
	n, err := strconv.ParseFloat(cmp.Or(rawjson.String(given), string(given)), 64)
	if err != nil || n < 1 || n != math.Trunc(n) {
		return "", 0, fmt.Errorf(`"limit" must be a whole number from 1 to %d`, MaxHits)
	}
	return query, int(min(n, MaxHits)), nil
}

// find returns the best tools, or the one that query names. A guard may have begun
// to withhold a tool since its server was listed, so each is checked again.
func (x *index) find(ctx context.Context, offerings []offering, query string, limit int) []indexed {
	withheld := func(t indexed) bool {
		return slices.Contains(offerings[t.offering].Withheld(catalog.Tools), t.Own) && !t.IsPlaceholder()
	}
	if i, ok := x.byName[query]; ok && !withheld(x.tools[i]) {
		return x.tools[i : i+1]
	}
	for asked := limit; ; asked *= 4 {
		var found []indexed
		hits := x.rank(ctx, query, asked)
		for _, h := range hits {
			if t := x.tools[h.Doc]; len(found) < limit && !withheld(t) {
				found = append(found, t)
			}
		}
		if len(found) == limit || len(hits) < asked {
			return found
		}
	}
}

// describe returns a tool in brief, or whole.
func (s *Search) describe(o offering, e catalog.Entry, first, whole bool) hit {
	tool, scale := mcp.Split(e.Raw), 1
	h := hit{Name: e.Shown, Description: cmp.Or(tool.Text("description"), tool.Text("title")), Call: CallTool}
	if s.reads(o.upstream, e) {
		h.Call = CallReadTool
	}
	if first {
		h.Instructions, scale = o.Instructions(), 2
	}
	schema := tool.Get("inputSchema")
	h.Signature = signature.Of(schema, scale*signatureRoom)
	if whole {
		scale = 10
	}
	h.Returns = signature.Result(tool.Get("outputSchema"), scale*returnsRoom)
	if !whole {
		h.Description, h.Instructions = signature.Brief(h.Description, scale*descriptionRoom), signature.Brief(h.Instructions, scale*instructionsRoom)
	} else if rawjson.Kind(schema) == '{' {
		h.InputSchema = schema
	}
	return h
}
