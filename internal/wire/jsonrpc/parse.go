package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxBatch   = 1000
	maxIDBytes = 1024
)

// Parse reads one message, whose values alias data. Bytes that are no valid
// message give one whose Invalid is set.
//
// A request must not repeat a name anywhere: two programs that disagreed on
// which value counts could check one call and run another. A response may, as
// otherwise one sloppy schema would cost a whole list of tools.
func Parse(data []byte, limits mcp.Limits) *Message {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	s := rawjson.Scan(data, limits.Depth)
	e := readEnvelope(&s)
	isBatch := rawjson.Kind(data) == '['
	switch fault := s.End(); {
	case fault == rawjson.TooDeep:
		return invalid(data, mcp.CodeInvalidRequest, "the message nests deeper than %d levels%s", min(limits.Depth, rawjson.MaxDepth), setting.Hint("Limits.Depth"))
	case fault == rawjson.Malformed:
		cause := syntaxError(data, jsontext.AllowDuplicateNames(true))
		m := invalid(data, mcp.CodeParse, "the message is not valid JSON: %v", cause)
		m.Truncated = errors.Is(cause, io.ErrUnexpectedEOF)
		return m
	case fault == rawjson.RepeatedName && (isBatch || e.method != nil):
		return invalid(data, mcp.CodeInvalidRequest, "the message repeats a name: %v", syntaxError(data))
	case !isBatch:
		return e.message(data)
	}
	var batch []*Message
	for element := range rawjson.Elements(data) {
		if len(batch) == maxBatch {
			return invalid(nil, mcp.CodeInvalidRequest, "a batch holds at most %d messages", maxBatch)
		}
		s = rawjson.Scan(element, limits.Depth)
		e = readEnvelope(&s)
		batch = append(batch, e.message(element))
	}
	if batch == nil {
		return invalid(nil, mcp.CodeInvalidRequest, "the batch is empty")
	}
	return &Message{Batch: batch}
}

// TooLarge stands for a message over the size limit, of which only the two ends were kept.
func TooLarge(head, tail []byte, limits mcp.Limits) *Message {
	cause := &mcp.TooLargeError{Limit: limits.MessageBytes}
	why := mcp.Errorf(mcp.CodeInvalidRequest, "%v", cause)
	why.Cause = cause
	return Skipped(head, tail, why)
}

// Skipped stands for a message that was refused before it was read, of which only the two ends were kept.
func Skipped(head, tail []byte, why *mcp.Error) *Message {
	m := &Message{ID: readID(head), Method: rawjson.String(rawjson.Get(head, "method")), Invalid: why}
	// The TypeScript SDK writes the id last.
	if i := bytes.LastIndex(tail, []byte(`"id"`)); m.ID == nil && i >= 0 {
		if last := append([]byte("{"), tail[i:]...); jsontext.Value(last).IsValid() {
			m.ID = readID(last)
		}
	}
	return m
}

// An envelope is the members of what may be a message.
type envelope struct {
	version, id, method, failure []byte
	params, result               body
}

// A body is params or a result.
type body struct {
	first         byte // of its JSON, or 0 if it is absent
	members, meta mcp.Object
}

func readEnvelope(s *rawjson.Scanner) (e envelope) {
	for name := range s.Members() {
		switch name {
		case "jsonrpc":
			e.version = s.Value()
		case "id":
			e.id = s.Value()
		case "method":
			e.method = s.Value()
		case "params":
			e.params = readBody(s)
		case "result":
			e.result = readBody(s)
		case "error":
			e.failure = s.Value()
		default:
			s.Value()
		}
	}
	return e
}

func readBody(s *rawjson.Scanner) body {
	b := body{first: s.Peek()}
	members, meta := make(mcp.Object, 0, 8), make(mcp.Object, 0, 8) // On the stack, until their size is known.
	hasMeta := false
	for name := range s.Members() {
		if name != "_meta" || hasMeta {
			members = append(members, mcp.Member{Name: name, Value: s.Value()})
			continue
		}
		hasMeta = true
		for name := range s.Members() {
			meta = append(meta, mcp.Member{Name: name, Value: s.Value()})
		}
	}
	if b.first == '{' {
		n := len(members)
		both := append(append(make(mcp.Object, 0, n+len(meta)), members...), meta...)
		if b.members = both[:n:n]; len(meta) > 0 {
			b.meta = both[n:]
		}
	}
	return b
}

// putIn gives m the body, and reports whether that was an object or nothing.
func (b body) putIn(m *Message) bool {
	m.Body, m.Meta = b.members, b.meta
	return b.first == '{' || b.first == 'n' || b.first == 0
}

// message checks the envelope, which was read from data.
func (e *envelope) message(data []byte) *Message {
	m := &Message{ID: e.id, Method: rawjson.String(e.method)}
	var mistake string
	switch {
	case string(e.version) != `"2.0"`:
		mistake = `a message is a JSON object with "jsonrpc": "2.0"`
	case e.method == nil && !rawjson.IsNull(e.failure):
		if !isID(e.id) {
			m.ID = nil
		}
		if m.Error = (&mcp.Error{FromPeer: true}); rawjson.Unmarshal(e.failure, m.Error) != nil {
			m.Error.Code, m.Error.Message = mcp.CodeInternal, string(e.failure)
		}
	case e.id != nil && !isID(e.id):
		mistake = `"id" must be a string of at most 1,024 bytes, or an integer`
	case e.method == nil && e.result.first != 0 && e.id != nil:
		if !e.result.putIn(m) {
			mistake = `"result" must be an object`
		}
	case m.Method == "":
		mistake = `"method" must be a string that names a method`
	case !e.params.putIn(m):
		return invalid(data, mcp.CodeInvalidParams, `"params" must be an object`)
	}
	if mistake != "" {
		return invalid(data, mcp.CodeInvalidRequest, "%s", mistake)
	}
	return m
}

// invalid keeps what it can of bytes that may not be JSON, so that the call they belong to ends.
func invalid(data []byte, code int, format string, args ...any) *Message {
	return &Message{
		ID:      readID(data),
		Method:  rawjson.String(rawjson.Get(data, "method")),
		Invalid: mcp.Errorf(code, format, args...),
	}
}

func readID(data []byte) json.RawMessage {
	if id := rawjson.Get(data, "id"); isID(id) && jsontext.Value(id).IsValid() {
		return bytes.Clone(id)
	}
	return nil
}

func isID(value []byte) bool {
	kind := rawjson.Kind(value)
	return len(value) <= maxIDBytes && (kind == '"' || kind == '0' && !bytes.ContainsAny(value, ".eE"))
}

// syntaxError has the JSON library say what is wrong with data.
func syntaxError(data []byte, options ...jsontext.Options) error {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), append(options, rawjson.Options)...)
	if _, err := d.ReadValue(); err != nil {
		var syntax *jsontext.SyntacticError
		if errors.As(err, &syntax) {
			return syntax.Err // The whole error quotes a path, which can be as long as the message.
		}
		return err
	}
	if _, err := d.ReadToken(); err != io.EOF {
		return errors.New("more follows the first value")
	}
	return nil
}
