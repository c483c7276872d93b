package exchange

import (
	"cmp"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/paging"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const maxPagingBytes = 16 << 10

// cursors says where a body has the next value of a parameter. Names are in lower case, with no _ or -.
var cursors = map[string][]string{
	"continue":          {"metadata.continue"},
	"cursor":            {"responsemetadata.nextcursor", "nextcursor", "meta.nextcursor", "pagination.nextcursor"},
	"startcursor":       {"nextcursor"},
	"pagetoken":         {"nextpagetoken"},
	"nextpagetoken":     {"nextpagetoken"},
	"nexttoken":         {"nexttoken", "meta.nexttoken"},
	"paginationtoken":   {"meta.nexttoken"},
	"continuationtoken": {"nextcontinuationtoken"},
	"marker":            {"nextmarker"},
	"offset":            {"nextoffset"},
	"page":              {"nextpage", "meta.nextpage", "pagination.nextpage"},
	"after":             {"paging.next.after"},
	"startingafter":     nil, // the id of an item
	"$skip":             nil, // in a link
	"$skiptoken":        nil,
}

// linksInBody are where a body has the address of the next page.
var linksInBody = []string{"next", "nextlink", "@odata.nextlink", "nextpage", "nextpageurl", "links.next", "links.next.href"}

// paging returns a note on how to get the next page, or "". The body is nil if it is not JSON.
func (x *call) paging(header http.Header, body []byte) string {
	if x.isAway || x.hasRun {
		return "" // The pages would be those of another operation.
	}
	total, err := strconv.ParseUint(cmp.Or(header.Get("X-Total-Count"), header.Get("X-Total")), 10, 63)
	hasTotal := err == nil
	link := nextLink(header["Link"])

	var next url.Values
	if link != "" {
		next = x.changesIn(link)
	} else if x.takesPages() {
		if next = x.nextInBody(body); next == nil {
			next = x.nextByCount(header, body, int64(total))
		}
	}

	var notes []string
	if arguments := x.arguments(next); arguments != "" && len(arguments) <= maxPagingBytes {
		notes = append(notes, paging.Next(arguments))
	} else if link != "" {
		notes = append(notes, "There are more pages, but this tool has no argument that leads to the next.")
	}
	if hasTotal && (notes != nil || int64(total) > count(body)) {
		notes = slices.Insert(notes, 0, paging.Total(total))
	}
	return strings.Join(notes, " ")
}

// nextLink returns the target of the link with rel=next (RFC 8288), or "".
func nextLink(headers []string) string {
	for _, rest := range headers {
		for {
			_, link, _ := strings.Cut(rest, "<")
			target, after, ok := strings.Cut(link, ">")
			if !ok {
				break
			}
			var parameters []string
			parameters, rest = linkParameters(after)
			for _, parameter := range parameters {
				name, value, _ := strings.Cut(strings.ToLower(parameter), "=")
				if strings.TrimSpace(name) == "rel" && slices.Contains(strings.Fields(strings.Trim(value, `" `)), "next") {
					return target
				}
			}
		}
	}
	return ""
}

// linkParameters splits text at semicolons, up to the comma that ends a link. Neither counts within quotes.
func linkParameters(text string) (parameters []string, rest string) {
	start, isQuoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isQuoted && c == '\\':
			i++
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case c == ';':
			parameters, start = append(parameters, text[start:i]), i+1
		case c == ',':
			return append(parameters, text[start:i]), text[i+1:]
		}
	}
	return append(parameters, text[start:]), ""
}

// changesIn returns the values in a link's query that differ from those that were sent.
func (x *call) changesIn(link string) url.Values {
	target, err := url.Parse(link)
	if err != nil {
		return nil
	}
	changes := target.Query()
	for name, values := range x.sent() {
		if slices.Equal(changes[name], values) {
			delete(changes, name)
		}
	}
	return changes
}

func (x *call) sent() url.Values {
	values, _ := url.ParseQuery(x.query)
	return values
}

var separators = strings.NewReplacer("_", "", "-", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// pageParameters yields the folded and the real name of each parameter that can choose a page.
func (x *call) pageParameters() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i := range x.op.Parameters {
			if p := &x.op.Parameters[i]; p.In == spec.InQuery {
				folded := fold(p.Name)
				if _, ok := cursors[folded]; ok && !yield(folded, p.Name) {
					return
				}
			}
		}
	}
}

func (x *call) takesPages() bool {
	for range x.pageParameters() {
		return true
	}
	return false
}

// An envelope is the members of a body by their folded names, so that a long list in it is passed over only once.
type envelope map[string][]byte

func envelopeOf(object []byte) envelope {
	if rawjson.Kind(object) != '{' {
		return nil
	}
	const maxMembers = 64 // An object with more is the data itself.
	e := envelope{}
	for name, value := range rawjson.Members(object) {
		if e[fold(string(name))] = value; len(e) == maxMembers {
			break
		}
	}
	return e
}

// text returns the string or the number at a path, or "".
func (e envelope) text(path string) string {
	if value, ok := e[path]; ok {
		return scalar(value)
	}
	if name, rest, ok := strings.Cut(path, "."); ok {
		return envelopeOf(e[name]).text(rest)
	}
	return ""
}

func scalar(value []byte) string {
	if rawjson.Kind(value) == '0' {
		return string(value)
	}
	return rawjson.String(value)
}

// nextInBody returns the next page's parameters by a cursor or a link in the body, or nil.
func (x *call) nextInBody(body []byte) url.Values {
	e := envelopeOf(body)
	if e == nil || string(e["hasmore"]) == "false" {
		return nil
	}
	for _, path := range linksInBody {
		if link := e.text(path); strings.Contains(link, "?") {
			return x.changesIn(link)
		}
	}
	for folded, name := range x.pageParameters() {
		for _, path := range cursors[folded] {
			if cursor := e.text(path); cursor != "" && cursor != "0" {
				return url.Values{name: {cursor}}
			}
		}
		if (folded == "startingafter" || folded == "after") && string(e["hasmore"]) == "true" {
			return x.nextByID(name, e["data"])
		}
	}
	return nil
}

// nextByID goes on from the last item, or from the first if the caller is going backwards.
func (x *call) nextByID(name string, list []byte) url.Values {
	items := slices.Collect(rawjson.Elements(list))
	if len(items) == 0 {
		return nil
	}
	edge := items[len(items)-1]
	if x.sent().Has("ending_before") {
		name, edge = "ending_before", items[0]
	}
	if id := scalar(rawjson.Get(edge, "id")); id != "" {
		return url.Values{name: {id}}
	}
	return nil
}

// nextByCount returns the next page or offset, where headers make it certain that there is one.
func (x *call) nextByCount(header http.Header, body []byte, total int64) url.Values {
	hasMore := header.Get("X-Hasmore") == "true"
	nextPage := header.Get("X-Next-Page")
	if total == 0 && !hasMore && nextPage == "" {
		return nil
	}
	sent, items := x.sent(), count(body)
	for folded, name := range x.pageParameters() {
		at, err := strconv.ParseInt(sent.Get(name), 10, 32)
		switch {
		case folded == "offset" && items > 0 && (hasMore || at+items < total):
			return url.Values{name: {strconv.FormatInt(at+items, 10)}}
		case folded != "page":
		case nextPage != "":
			return url.Values{name: {nextPage}}
		default:
			first := x.firstPage(name)
			if err != nil {
				at = first
			}
			size := cmp.Or(sent.Get("per_page"), sent.Get("limit"), sent.Get("page_size"), sent.Get("size"))
			isFull := at == first || size == strconv.FormatInt(items, 10)
			if hasMore || isFull && items > 0 && (at-first+1)*items < total {
				return url.Values{name: {strconv.FormatInt(at+1, 10)}}
			}
		}
	}
	return nil
}

// firstPage returns the number of the first page, which is 1 unless the parameter's default is 0.
func (x *call) firstPage(name string) int64 {
	for _, p := range x.op.Parameters {
		if p.Name == name && string(x.keyword(p.Schema, "default")) == "0" {
			return 0
		}
	}
	return 1
}

func count(list []byte) (n int64) {
	for range rawjson.Elements(list) {
		n++
	}
	return n
}

// arguments returns as a JSON object those values that the tool has an argument for, or "" if there are none.
func (x *call) arguments(values url.Values) string {
	if len(values) == 0 {
		return ""
	}
	var members []string
	for _, p := range x.op.Parameters {
		if texts := values[p.Name]; len(texts) > 0 && p.In == spec.InQuery && !x.Credentials.Supplies(x.doc, p) {
			members = append(members, string(rawjson.Quote(p.Argument))+":"+string(x.typed(p.Schema, texts)))
		}
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}

// typed returns a parameter's values as JSON of the type that its schema asks for.
func (x *call) typed(schema spec.Schema, texts []string) []byte {
	if !x.hasType(schema, "array") {
		return x.typedScalar(schema, texts[0])
	}
	var items [][]byte
	for _, text := range texts {
		items = append(items, x.typedScalar(x.keyword(schema, "items"), text))
	}
	return rawjson.Array(items)
}

func (x *call) typedScalar(schema spec.Schema, text string) []byte {
	value := []byte(text)
	isNumber := rawjson.Kind(value) == '0' && rawjson.Check(value) == nil
	if isNumber && (x.hasType(schema, "integer") || x.hasType(schema, "number")) || (text == "true" || text == "false") && x.hasType(schema, "boolean") {
		return value
	}
	return rawjson.Quote(text)
}

// hasType reports whether a schema, or one of its alternatives, names a type.
func (x *call) hasType(schema spec.Schema, name string) bool {
	schemas := [][]byte{schema}
	for _, keyword := range [...]string{"anyOf", "oneOf", "allOf"} {
		schemas = slices.AppendSeq(schemas, rawjson.Elements(x.keyword(schema, keyword)))
	}
	return slices.ContainsFunc(schemas, func(s []byte) bool { return strings.Contains(string(x.keyword(s, "type")), name) })
}

// keyword returns a member of a schema, or of the one that it refers to.
func (x *call) keyword(schema spec.Schema, name string) []byte {
	const maxReferences = 8
	for range maxReferences {
		ref := rawjson.String(rawjson.Get(schema, "$ref"))
		if value := rawjson.Get(schema, name); value != nil || ref == "" {
			return value
		}
		schema, _ = x.doc.Resolve(ref)
	}
	return nil
}
