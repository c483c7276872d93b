package script_test

import (
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/script"
)

func TestAScriptWithNoPlaceIsRefused(t *testing.T) {
	f := newFixture(t, script.Limits{Scripts: 1})
	f.runner.SetWaits(time.Millisecond, time.Hour)
	retry := park(t, t.Context(), f, writeAndAsk)
	wantParts(t, run(t, client.New(f), "return 1"), true, "not run: the limit of 1 scripts")
	res, err := f.ServeMCP(t.Context(), retry)
	wantValue(t, decode(t, res, err), `{"id":2}`)
}

func TestAForgottenScriptMakesRoom(t *testing.T) {
	f := newFixture(t, script.Limits{Scripts: 1})
	f.runner.SetWaits(time.Minute, 0)
	retry := park(t, t.Context(), f, writeAndAsk)
	wantValue(t, run(t, client.New(f), "return 1"), "1")
	res, err := f.ServeMCP(t.Context(), retry)
	wantParts(t, decode(t, res, err), true, "a newer script needed its place", `db__write ran: {"id":1}`)
}

func TestAFullBudgetStopsAScript(t *testing.T) {
	f := newFixture(t, script.Limits{})
	filler := budget.Meter{Context: t.Context(), Kind: budget.Result, NoWait: true}
	defer filler.Release()
	check(t, filler.Cover(2*budget.Size())) // One message passes, however large.
	const code = `await call("db__write", {text: "x".repeat(1 << 20)}); return 1`
	wantParts(t, run(t, client.New(f), code), true, budget.ErrFull.Message, "No tool was called.")
	filler.Release()
	wantValue(t, run(t, client.New(f), code), "1")
}
