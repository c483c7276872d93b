package server

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Confirm asks the user a question, and returns nil for yes and [ErrDeclined] or [ErrDismissed] for no.
//
// The first time, it returns an error that the function must pass up. The client
// then asks the user, and the function runs again from the top: so call Confirm
// before any effect, and word the question the same in each run. A yes holds for
// this text, caller and arguments, and for one call. Inside a task, Confirm waits
// for the answer instead.
//
// If the client cannot ask its user, the error is the protocol's [mcp.MissingCapability].
func Confirm(ctx context.Context, message string, key ...Key) error {
	var yes bool
	e := mcp.Elicitation{Message: message, Schema: json.RawMessage(schema.ConfirmForm)}
	err := elicit(ctx, e, question{key: lastKey(key), consent: true}, func(content mcp.Object) error {
		yes = schema.Confirmed(content)
		return nil
	})
	if err == nil && !yes {
		return ErrDeclined
	}
	return err
}

// Confirm has the user confirm each call before the tool's function starts, so
// that the question does not make it run twice. In the message, {name} stands
// for the JSON of that argument: "Close ticket {id}?".
func (d *ToolDef) Confirm(message string) *ToolDef {
	if d.confirm = message; strings.TrimSpace(message) == "" {
		d.mistake("its confirmation has no text")
	}
	return d
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[\pL\pN_.-]+\}`) })

// fillConfirmation replaces each {name} with what value returns for the name and that argument's schema.
func (t *tool) fillConfirmation(value func(name string, schema json.RawMessage) string) string {
	properties := mcp.Split(rawjson.Get(t.inputSchemaJSON(), "properties"))
	return placeholder().ReplaceAllStringFunc(t.confirm, func(match string) string {
		name := match[1 : len(match)-1]
		return value(name, properties.Get(name))
	})
}

func (t *tool) checkConfirmation() {
	t.fillConfirmation(func(name string, schema json.RawMessage) string {
		if schema == nil {
			t.mistake("its confirmation names {%s}, which is not one of its arguments", name)
		}
		return ""
	})
}

// confirmation shows arguments as JSON on one line, so that none can pass for part of the question.
//
// It refuses "ID" where it shows "id": nothing has checked a raw tool's
// arguments or another's extra ones, and encoding/json would take the one for the other.
func (t *tool) confirmation(arguments mcp.Object) (text string, err error) {
	text = t.fillConfirmation(func(name string, schema json.RawMessage) string {
		for _, a := range arguments {
			if (t.input == nil || t.extraArguments) && a.Name != name && strings.EqualFold(a.Name, name) {
				err = fmt.Errorf("the argument %q differs from %q only in letter case: send just %[2]q", a.Name, name)
			}
		}
		value := arguments.Get(name)
		if rawjson.IsNull(value) {
			value = mcp.Split(schema).Get("default")
		}
		if value == nil {
			return "(none)"
		}
		return safetext.Line(string(value))
	})
	return text, err
}
