package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

const (
	everyKind = `{"type": "object", "properties": {
		"text": {"type": "string"}, "count": {"type": "integer", "default": 10}, "ratio": {"type": "number"}, "urgent": {"type": "boolean"},
		"size": {"enum": ["s", "m"]}, "tags": {"type": "array"}, "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
		"constructor": {"type": "string"}}}`
	requiredDefaults = `{"type": "object", "required": ["text", "count", "urgent", "size", "tags"], "properties": {
		"text": {"type": "string", "default": "main"}, "count": {"type": "integer", "default": 9007199254740993},
		"urgent": {"type": "boolean", "default": false}, "size": {"$ref": "#/$defs/shirt~1cap%20size"},
		"tags": {"type": "array", "default": []}}, "$defs": {"shirt/cap size": {"enum": ["s", "m"], "default": "m"}}}`
	hiddenDefault = `{"type": "object", "required": ["text"], "properties": {"text": {"type": "string", "default": "a\u200bb"}}}`
)

type order struct {
	Name   string `json:"name" default:"Ann"`
	Note   string `json:"note,omitzero" default:"none"`
	Count  int    `json:"count,omitzero" default:"2"`
	Urgent bool   `json:"urgent,omitzero" default:"true"`
}

// A formTab is the console on a server that reports what it is sent.
type formTab struct {
	tab
	received chan string
}

func openForms(t *testing.T) formTab {
	received := make(chan string, 16)
	forms := server.New("forms")
	for name, schema := range map[string]string{"every_kind": everyKind, "required_defaults": requiredDefaults, "hidden_default": hiddenDefault} {
		spec := mcp.Tool{Name: name, Description: "Take anything.", InputSchema: json.RawMessage(schema)}
		forms.Add(server.RawTool(spec, func(_ context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
			received <- string(arguments)
			return &mcp.ToolResult{}, nil
		}))
	}
	forms.Add(server.Tool("take_order", func(ctx context.Context, _ struct{}) (string, error) {
		answer, err := server.Ask[order](ctx, "What is the order?")
		if err == nil {
			received <- fmt.Sprintf("%+v", answer)
		}
		return "Taken.", err
	}).Describe("Ask for an order."))
	web := httptest.NewServer(&mcphttp.Server{Handler: forms})
	t.Cleanup(web.Close)
	entry := object{"url": web.URL + mcphttp.Path, "pins": false} // Otherwise the scan withholds hidden_default.
	b := formTab{openConsole(t, object{"forms": entry}), received}
	b.visit("Tools")
	return b
}

const rawJSON = `[aria-label="Arguments as JSON"]`

// set replaces the text of a control.
func (b formTab) set(selector, text string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)))
	eval[string](b.tab, fmt.Sprintf("document.querySelector(%q).value = %q", selector, text))
}

// shows checks the text that a person reads in each field.
func (b formTab) shows(want map[string]string) {
	b.t.Helper()
	for name, text := range want {
		got := eval[string](b.tab, fmt.Sprintf("(c => c ? c.selectedOptions?.[0].text ?? c.value : 'no field')(document.querySelector(%q))", field(name)))
		if got != text {
			b.t.Errorf("%s shows %q, want %q", name, got, text)
		}
	}
}

// refuses checks that a control is still on the page, and marked as wrong.
func (b formTab) refuses(selector string) {
	b.t.Helper()
	if !eval[bool](b.tab, fmt.Sprintf("document.querySelector(%q) !== null", selector+":invalid")) {
		b.t.Fatalf("%s is gone, or counts as valid", selector)
	}
}

// sends presses a button, and checks what the server gets.
func (b formTab) sends(button, want string) {
	b.t.Helper()
	eval[any](b.tab, "document.querySelector('.output h3')?.remove()") // The last result must not pass for this one.
	b.click("form//button", button)
	select {
	case got := <-b.received:
		if got != want {
			b.t.Errorf("the server got %s, want %s", got, want)
		}
	case <-time.After(patience):
		b.t.Fatalf("the server got nothing, want %s", want)
	}
	b.see("h3", "Result")
}

// clear empties the form, and drops its result.
func (b tab) clear() {
	b.t.Helper()
	b.click("form//button[not(@aria-disabled)]", "Clear")
	b.see("section[not(.//h3)]//form", "Clear")
}

func (b formTab) switchView() {
	b.t.Helper()
	b.click("button", "Raw JSON")
}

func TestSwitchingViewsKeepsTheArguments(t *testing.T) {
	b := openForms(t)
	for _, c := range []struct {
		typed string
		shown map[string]string
	}{{
		`{"text":"two\nlines","count":9007199254740993,"ratio":1.50,"urgent":false,"size":"m","tags":[1],"note":"n"}`,
		map[string]string{"text": "two\nlines", "count": "9007199254740993", "ratio": "1.50", "urgent": "no", "size": "m", "tags": "[\n  1\n]", "note": "n"},
	}, {
		`{}`,
		map[string]string{"text": "", "count": "", "urgent": "(left out)", "constructor": ""},
	}, { // No plain control can hold these, so their fields take JSON.
		`{"text":"","count":"7","ratio":null,"urgent":0,"size":"xl","tags":"a","note":null,"extra":true,"__proto__":1}`,
		map[string]string{"text": `""`, "count": `"7"`, "ratio": "null", "urgent": "0", "size": `"xl"`, "note": "null", "extra": "true", "__proto__": "1"},
	}, {
		`{"text":"a\r\nb","count":1.0,"note":5}`,
		map[string]string{"text": `"a\r\nb"`, "count": "1.0", "note": "5"},
	}} {
		b.click("button", "every_kind")
		b.clear()
		b.fill("text", "old")
		b.switchView()
		b.set(rawJSON, c.typed)
		b.sends("Call", c.typed)
		b.switchView()
		b.shows(c.shown)
		b.sends("Call", c.typed)
		b.switchView()
		b.sends("Call", c.typed)
	}
}

func TestAMistakeStopsTheSwitch(t *testing.T) {
	b := openForms(t)
	b.click("button", "every_kind")
	b.set(field("count"), "ten")
	b.switchView()
	b.refuses(field("count"))
	b.set(field("count"), "11")
	b.switchView()
	b.sends("Call", `{"count":11}`)
	for _, mistake := range []string{`{"count": 12`, `[]`} {
		b.set(rawJSON, mistake)
		b.switchView()
		b.refuses(rawJSON)
	}
	b.set(rawJSON, `{"count": 12}`)
	b.switchView()
	b.fill("text", "new")
	b.switchView()
	b.sends("Call", `{"text":"new","count":12}`)
}

func TestDefaultsAreSentAsShown(t *testing.T) {
	b := openForms(t)
	b.click("button", "required_defaults")
	b.shows(map[string]string{"text": "main", "count": "9007199254740993", "urgent": "no", "size": "m", "tags": "[]"})
	b.sends("Call", `{"text":"main","count":9007199254740993,"urgent":false,"size":"m","tags":[]}`)

	b.set(field("text"), "")
	b.set(field("count"), "")
	b.click("form//button", "Call")
	b.refuses(field("count"))
	b.switchView() // A field that is merely empty does not stand in the way.
	b.sends("Call", `{"text":"","urgent":false,"size":"m","tags":[]}`)

	b.click("button", "hidden_default")
	b.shows(map[string]string{"text": `"a\u200bb"`})
	b.sends("Call", "{\"text\":\"a\u200bb\"}")

	b.click("button", "every_kind")
	b.see("textarea[@data-field='text']", "")
	b.see("input[@placeholder='(left out; default: 10)']", "")
	b.sends("Call", `{}`)
}

func TestAnswersAreSentAsShown(t *testing.T) {
	b := openForms(t)
	ask := func() {
		b.click("button", "take_order")
		b.click("form//button", "Call")
		b.see("dialog", "What is the order?")
	}
	ask()
	b.shows(map[string]string{"name": "Ann", "note": "none", "count": "2", "urgent": "yes"})
	b.sends("Accept", "{Name:Ann Note:none Count:2 Urgent:true}")

	// The default would take the place of a field that is left out.
	ask()
	b.set(field("note"), "")
	b.set(field("count"), "")
	b.click("dialog//button", "Accept")
	b.refuses(field("count"))
	b.set(field("count"), "0")
	b.sends("Accept", "{Name:Ann Note: Count:0 Urgent:true}")
}
