package schema

import "reflect"

// checkUncoded deals with a generated protobuf message that no codec handles. As a plain struct
// it has JSON that is consistent, but is not protojson's. A oneof has no sound JSON at all.
func (c *compiler) checkUncoded(t reflect.Type) {
	if c.advisory || !isGeneratedMessage(t) {
		return
	}
	if in, out := formsOf(t); out != asStruct && (c.outputOnly || in != asStruct) {
		return // It has JSON methods, which call protojson.
	}
	const cure = "pass protobuf.Messages() to server.New, from github.com/toolbus-mcp/toolbus/protobuf"
	for f := range t.Fields() {
		if f.Tag.Get("protobuf_oneof") != "" {
			c.fault(placeOf(t, f.Name), "a protobuf oneof needs protojson's mapping; %s", cure)
			return
		}
	}
	if c.set.WarnOfMessage != nil {
		c.set.warnedOfMessage.Do(func() { c.set.WarnOfMessage(t.String(), cure) })
	}
}

// isGeneratedMessage goes by the field that protoc-gen-go puts first in each message.
func isGeneratedMessage(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() == 0 {
		return false
	}
	first := t.Field(0).Type
	return first.Name() == "MessageState" && first.PkgPath() == "google.golang.org/protobuf/internal/impl"
}
