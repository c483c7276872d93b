package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

func echoRequest(slot, text string) string {
	return fmt.Sprintf(`{"method":"tools/call","name":"desk__echo","slot":%q,"arguments":{"text":"%s"}}`, slot, text)
}

// try starts a trial of echo, and returns its ID.
func (f *fixture) try(slot, text string) string {
	f.t.Helper()
	return member(f.post("/api/try", echoRequest(slot, text), 200), "id")
}

// await polls, as the page does, until a trial has a member that is not empty, and returns that.
func (f *fixture) await(id, name string) string {
	f.t.Helper()
	for after := "0"; ; {
		news := []byte(f.post("/api/trials", `{"after":`+after+`}`, 200))
		for trial := range rawjson.Elements(rawjson.Get(news, "changed")) {
			if value := rawjson.Get(trial, name); member(string(trial), "id") == id && len(value) > len("[]") {
				return string(value)
			}
		}
		after = string(rawjson.Get(news, "revision"))
	}
}

func (f *fixture) keeps(id string) bool {
	return strings.Contains(f.post("/api/trials", `{"after":1000000}`, 200), id)
}

func (f *fixture) askAlways() {
	if err := f.guard.SetPolicy(guard.Policy{Rules: []guard.Rule{{Tool: "*", Action: guard.Ask}}}); err != nil {
		f.t.Fatal(err)
	}
}

func TestARulesQuestionTakesOneAnswer(t *testing.T) {
	f := start(t)
	f.askAlways()
	for action, want := range map[string]string{"accept": `"text":"hello"`, "decline": "did not approve", "cancel": "did not approve"} {
		id := f.try("", "hello")
		answer := `{"id":"` + member(strings.Trim(f.await(id, "questions"), "[]"), "id") + `","action":"` + action + `"}`
		f.post("/api/answer", answer, 200)
		f.post("/api/answer", answer, 409)
		contains(t, f.await(id, "outcome"), want)
	}
}

func TestASlotHasOneTrial(t *testing.T) {
	f := start(t)
	f.askAlways()
	first := f.try("form", "one")
	contains(t, f.post("/api/try", echoRequest("form", "two"), 409), "still running")
	f.post("/api/cancel-trial", `{"id":"`+first+`"}`, 200)
	contains(t, f.await(first, "outcome"), `"cancelled":true`)
	if second := f.try("form", "two"); f.keeps(first) || !f.keeps(second) {
		t.Error("the second trial did not take the place of the first")
	}
}

func TestTrialsAreBoundedInNumber(t *testing.T) {
	f := start(t)
	ended := f.try("", "hello")
	f.await(ended, "outcome")
	f.askAlways()
	for range 100 {
		f.try("", "hello")
	}
	contains(t, f.post("/api/try", echoRequest("", "hello"), 409), "at most 100 calls at once")
	if f.keeps(ended) {
		t.Error("a trial that had ended did not make room")
	}
}

func TestTrialsAreBoundedInSize(t *testing.T) {
	f := start(t)
	var ids []string
	for i := range 3 {
		ids = append(ids, f.try("", strings.Repeat(".", 12<<20))) // The result is as long.
		f.await(ids[i], "outcome")
	}
	if f.keeps(ids[0]) || !f.keeps(ids[1]) || !f.keeps(ids[2]) {
		t.Error("it does not keep just the two newest trials, which fit in 64 MiB")
	}
}
