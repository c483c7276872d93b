package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// host has tools that fail, that name themselves, and that return their arguments.
var host = engine.Host{
	Owner: "tests",
	Call: func(_ context.Context, name string, arguments json.RawMessage, options engine.CallOptions) (json.RawMessage, error) {
		switch name {
		case "fail":
			return nil, errors.New("no such issue")
		case "echo":
			return arguments, nil
		case "text":
			return json.Marshal(string(arguments))
		}
		return json.Marshal(fmt.Sprint(name, " ", options.Whole))
	},
	Load: func(_ context.Context, handle string) (json.RawMessage, error) { return json.RawMessage(handle), nil },
}

func newEngine(t testing.TB, limits engine.Limits) *engine.Engine {
	e := engine.New(limits)
	t.Cleanup(func() { e.Close() })
	return e
}

func run(t testing.TB, e *engine.Engine, code string) engine.Outcome {
	t.Helper()
	outcome, err := e.Run(t.Context(), code, host)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// checkValues runs each script, and compares its result's JSON.
func checkValues(t *testing.T, cases map[string]string) {
	t.Helper()
	e := newEngine(t, engine.Limits{})
	for code, want := range cases {
		if got := run(t, e, code); got.Failure != nil || string(got.Value) != want {
			t.Errorf("%s\ngave %s and %+v, want %s", code, got.Value, got.Failure, want)
		}
	}
}

func TestFormsOfScript(t *testing.T) {
	checkValues(t, map[string]string{
		"":                                "",
		"return":                          "",
		"return null":                     "null",
		"return await call('a')":          `"a false"`,
		"return 1 // done":                "1",
		"\uFEFF#!/usr/bin/env x\r\n1 + 1": "2",

		"interface A {n: number}\nenum E {X = 4}\nconst a: A = {n: E.X}; return a.n as number": "4",
		"return await call<string>('a')": `"a false"`,

		"```ts\nreturn 1\n```\n": "1",
		"\n```\nreturn `a`\n```": `"a"`,
		"```js return 1```":      "1",

		"export default async function () { return 1 }":                            "1",
		"export default async function go() { return 1 }":                          "1",
		"export default async ({tools}) => tools.a.b()":                            `"a__b false"`,
		"export const n = 2\nexport default {n}\nexport {}":                        `{"n":2}`,
		"let n = 0\nexport default function go() { return ++n }\ngo()":             "1",
		"async function main() { return 1 }\nmain()":                               "1",
		"async function main() { return 1 }\nawait main();\n// the end":            "1",
		"main().catch(console.error)\nasync function main() { return 1 }":          "1",
		"const b = 'main'\nasync function main() { return {main: b}.main }":        `"main"`,
		"const k = 1\nconst main = async () => k":                                  "1",
		"function one() { return 1 }\nasync function go() { return one() }":        "1",
		"const go = async () => 1":                                                 "1",
		"async () => { return 1 }":                                                 "1",
		"async function () { return 1 }":                                           "1",
		"(async () => {\n  return 1\n})();":                                        "1",
		"if (false) return 0\nconst a = [1];\n({\n  a\n})":                         `{"a":[1]}`,
		"const a = 1\nconst result = await call('a')":                              `"a false"`,
		"const a = 1;\n`x\n  y${a}`":                                               `"x\n  y1"`,
		"String.raw`a\\n`":                                                         `"a\\n"`,
		"async function main() { return 1 }\ntry { await main() } catch (e) { 2 }": "1",
		"try { call('a'); for (x of [1]) call('b') } finally { call('c') }":        "",
		"try { await call('fail') } catch { return 2 }":                            "2",
		"new Set([1])":                                                          "[1]",
		"for (x of [1, 2]) await call('a')":                                     "",
		"outer: for (;;) break outer":                                           "",
		"if (true) console.log(1)\nelse console.log(2)":                         "",
		"console.log(1)\nfunction unused() { throw 1 }":                         "",
		"console.log(1)\nconst unused = () => { throw 1 }":                      "",
		"const tools = 1, call = 2, process = 3; return tools + call + process": "6",
	})
}

func TestCommentsChangeNothing(t *testing.T) {
	checkValues(t, map[string]string{
		"return [1, 2, 3].filter(i => i > 1 && // not the first\n  i < 3);": "[2]",
		"let a = 1\nif (a && // why\n  a) { a = 2 }":                        "",
		"const a = 1\nconst t = a + /* x */ a":                              "2",
		"const a = 1\na + /* x\ny\n}\n*/ a":                                 "2",
		"const a = 1\na ? // yes\n  'b' : // no\n  'c'":                     `"b"`,
		"const a = 1\ntry { a + // x\n a } catch {}":                        "2",
		"const a = 1; // x\n/b/.test('http://b')":                           "true",
		"// x\nnew Set([1])":                                                "[1]",
		"/* @__NO_SIDE_EFFECTS__ */ async function main() { return 1 }":     "1",
	})
}

func TestLastExpressionMayBeConstant(t *testing.T) {
	checkValues(t, map[string]string{
		"'a' + 'b'":                                `"ab"`,
		"const a = 1\n1 === 1":                     "true",
		"const a = 1; -2;; // a; b\n/* c; */\n":    "-2",
		"const a = 1; /* b */ !a; /* c */ !1 // d": "false",
		"const a = 1\n'http://a' + '/b';":          `"http://a/b"`,
		"const a = 1\nundefined":                   "",
		"export const a = 1\ntypeof 1":             `"number"`,
		"using a = null\n'a' + 'b'":                `"ab"`,
		"const a = 1\nif (!a) 'a' + 'b';":          "",
		"const a = 1\nreturn `${a}; // b`":         `"1; // b"`,
		"'a; // b'":                                `"a; // b"`,

		"const a = 1\ntry { a; -2 } catch {}":                                                         "-2",
		"const a = 1\ntry { a; 'http://a' + '/b'; } /* c */ finally {}":                               `"http://a/b"`,
		"const a = 1\ntry {\n a\n -0; !a; !1 // b;\n}\ncatch {}":                                      "false",
		"const a = 1; -2\n/** b */ async function f() { try { a } catch {} }":                         "-2",
		"const a = 1; function f() {} -2; function g() {}":                                            "-2",
		"const a = 1; -2 // b;\ntype T = number\ninterface I { a: T; }":                               "-2",
		"const a = 1; -2; // b\nexport interface I {}\ndeclare const c: 1":                            "-2",
		"const a = 1; -2\nimport type {T} from 't'":                                                   "-2",
		"const a = 1;\n`;\ntype A } catch;;` + 'b'\nfunction f() {}":                                  `";\ntype A } catch;;b"`,
		"f()\nfunction f() { let a; // b\n let c; // d\n if (a) c; // e\n else return /;;/.source; }": `";;"`,

		"f(); -2;\nfunction f() {" + strings.Repeat("1; // a\n", 200) + "}": "-2",
		"(() => {" + strings.Repeat("1; // a\n", 200) + "})(); -2;":         "-2",
		"let a = 1\na++, a": "2",
	})
}

func TestLastVariableIsTheResult(t *testing.T) {
	checkValues(t, map[string]string{
		"const a = 1, b = 2": "2",
		"var a = {\nn: 1}, é = [a.n, /, c = /.source, ', d = ']":         `[1,", c = ",", d = "]`,
		"let a = 1, b = (c = 2, d = 3) => { let e }, f = await b() ?? 4": "4",
		"const unused = () => { throw 1 }, b = 2\n":                      "2",
		"const a = 1\nconst {n} = await call('echo', {n: 2})":            "2",
		"const [a, {b: c = a}] = [1, {}];;\nfunction unused() {}":        "1",
		"const a = 1\nconst {} = {}":                                     "",
		"using a = null\nconst b = 1, c = 2":                             "2",

		"const main = 'branch'":                        `"branch"`,
		"const main = 'branch'\nconst a = 2":           "2",
		"const main = await call('a')\n1 + 2":          "3",
		"const main = 'branch'\nfor (;;) break":        "",
		"using a = null\nconst main = 'branch', b = 2": "2",
		"const main = [() => 1][0]\nconst a = 2":       "1",
		"export default 'a'\nconst b = 2":              `"a"`,
	})
}

func TestLargeIntegersAfterOperators(t *testing.T) {
	checkValues(t, map[string]string{
		"typeof 9007199254740993":                                                 `"bigint"`,
		"return -\n9007199254740993":                                              "-9007199254740993",
		"return - /* a */ 9007199254740993":                                       "-9007199254740993",
		"return 9007199254740993 === 9007199254740992":                            "false",
		"return [.90071992547409931 < 1, 1e-90071992547409931, 9007199254740993]": "[true,0,9007199254740993]",
		"try { return +9007199254740993 } catch (e) { return e.name }":            `"TypeError"`,
	})
}

func TestMainRunsOnce(t *testing.T) {
	const main = "let runs = 0\nasync function main() { runs++; await 0; return [runs] }\n"
	checkValues(t, map[string]string{
		main + "const a = [\n// the main branch\n1]":                  "[1]",
		main + "const a = /^(main|master)$/":                          "[1]",
		main + "const a = [/'/, 'main', /'/]":                         "[1]",
		main + "class A { main() {} static main = 1 }":                "[1]",
		main + "const a = {main() {}}, b = a?.main, c = main => main": "[1]",
		main + "enum E {main}\nconst a = E.main":                      "[1]",
		"export default function main() { return /main/.source }":     `"main"`,
		"function go() { return {go() { return 1 }}.go() }":           "1",

		"let runs = 0\nconst main = () => [++runs];\n[...main()]":                        "[1]",
		main + "const a = [/'/, await main(), /'/]\nruns":                                "1",
		main + "switch (1) { case main: }\nruns":                                         "0",
		main + "const a = {main}\nawait a.main()":                                        "[1]",
		"const a = 1\nasync function é() { return a }\nexport default é":                 "1",
		"async function été() { return 1 }":                                              "1",
		"let n = 0\nconst été = () => ++n\nexport default function a() { return été() }": "1",
		"function été() { return 1 }\nfunction a() { return été() + 1 }":                 "2",
		"const été = 1": "1",
		"const main = async () => 1, other = main\n2": "2",
		main + "with ({}) await main()\nruns":         "1",
	})
}

func TestMainMayCallItself(t *testing.T) {
	const body = "{ if (++runs < 3) return main(); return [runs] }\n"
	checkValues(t, map[string]string{
		"let runs = 0\nasync function main() " + body:                          "[3]",
		"let runs = 0\nconst main = async () => " + body:                       "[3]",
		"let runs = 0\nconst main = function () " + body:                       "[3]",
		"let runs = 0\nexport default function main() " + body:                 "[3]",
		"let runs = 0\nusing a = null\nfunction main() " + body:                "[3]",
		"let runs = 0\nfunction main() " + body + "main()\nruns":               "3",
		"let runs = 0\nconst main = () => " + body + ", a = main()\nruns":      "3",
		"let runs = 0\nconst main = () => ++runs, go = () => { main() }\nruns": "0",
		"function main(left = [1].length) { return left ? main(0) : 'done' }":  `"done"`,
		"function main() { const main = 1; return main }":                      "1",
	})
}

func TestMainKeepsItsDefaults(t *testing.T) {
	checkValues(t, map[string]string{
		"async function main(limit = 3) { return limit }":                 "3",
		"export default ({repo} = {repo: 'a'}) => repo":                   `"a"`,
		"using a = null\nasync function main(limit = 3) { return limit }": "3",
		"using a = null\nconst main = ({tools}) => tools.a.b()":           `"a__b false"`,
	})
}

func TestLargeIntegersInOtherBases(t *testing.T) {
	checkValues(t, map[string]string{
		"[0x20000000000001, -0X20_0000_0000_0001, 0o400000000000000001]":   "[9007199254740993,-9007199254740993,9007199254740993]",
		"const a = 0b1" + strings.Repeat("0", 43) + "1000000000\ntypeof a": `"bigint"`,
		"0x20000000000001.toString(16)":                                    `"20000000000001"`,
		"0xFFFFFFFFFFFFFFFe // x":                                          "18446744073709551614",
		"[0x1FFFFFFFFFFFFF - 1, 0x000000000000000001 + 1]":                 "[9007199254740990,2]",
		"[0x20000000000001n, '0x20000000000001']":                          `[9007199254740993,"0x20000000000001"]`,
		"2 ** 65 / 0x10000000000000000":                                    "2",
	})
}

func TestDeclarationsOfTypesAreRemoved(t *testing.T) {
	checkValues(t, map[string]string{
		"import type {A} from 'a'\nimport type B from \"b\";import type * as C from 'c'\n1":      "1",
		"const a = 1\nimport type {\n  A,\n  B,\n} from './é';\n[a]":                             "[1]",
		"import {type A, type B as C} from 'a'\n1":                                               "1",
		"type A = 1\nexport type {A}\n1":                                                         "1",
		"declare namespace tools {\n  namespace a { function b(c: {}): string }\n}\ntools.a.b()": `"a__b false"`,
		"export namespace A.B { export type C = 1 }\nconst c: A.B.C = 1":                         "1",
		"declare module 'a' { export const b: 1 } 1":                                             "1",
	})
}

func TestUsing(t *testing.T) {
	const open = "const log = []\nconst open = () => ({[Symbol.dispose]() { log.push('closed') }})\n"
	checkValues(t, map[string]string{
		open + "{ using a = open(); log.push('used') }\nlog":                                  `["used","closed"]`,
		"let n = 0\n{ await using a = {async [Symbol.asyncDispose]() { n++ }} }\nn":           "1",
		open + "using a = open()\nlog.length":                                                 "0",
		open + "using a = open()\nconst n = log.length // x":                                  "0",
		open + "await using a = open()\nasync function main() { await 0; return log.length }": "0",
	})
}

func TestGlobals(t *testing.T) {
	checkValues(t, map[string]string{
		"return tools.git['list-all']({}, {whole: true})":               `"git__list-all true"`,
		"return tools.plain()":                                          `"plain false"`,
		"const git = await tools.git; return git.name()":                `"git__name false"`,
		"return `${tools.git.log}`":                                     `"tools.git.log"`,
		"return load('[1]')":                                            "[1]",
		"try { await call('fail') } catch (e) { return e.message }":     `"no such issue"`,
		"const p = call('fail'); await call('a'); return p.catch(_=>1)": "1",
		"return [typeof process, typeof std, typeof os, typeof $log]":   `["undefined","undefined","undefined","undefined"]`,
		"return [btoa('é!'), atob('6S\\nE=')]":                          `["6SE=","é!"]`,
		"return new Date(0).getHours()":                                 "0",
		"const f = n => n && 1 + f(n - 1); return f(900)":               "900",
	})
}

// The expected values are those of Node.js in UTC.
func TestLocales(t *testing.T) {
	checkValues(t, map[string]string{
		`new Date(0).toLocaleString("en-US", {timeZone: "America/New_York"})`:          `"12/31/1969, 7:00:00 PM"`,
		`new Date(0).toLocaleDateString(undefined, {weekday: "long"})`:                 `"Thursday"`,
		`new Date(0).toLocaleString("default", {month: "short"})`:                      `"Jan"`,
		`new Date(0).toLocaleTimeString([], {hour: "2-digit", hourCycle: "h23"})`:      `"00"`,
		`[1234.5.toLocaleString(), 9007199254740993n.toLocaleString()]`:                `["1,234.5","9,007,199,254,740,993"]`,
		`new Intl.NumberFormat("en", {style: "currency", currency: "USD"}).format(5)`:  `"$5.00"`,
		`Intl.DateTimeFormat().resolvedOptions().timeZone`:                             `"UTC"`,
		`["f", "B", "é", "b", "a", "2026", "1999"].sort((a, b) => a.localeCompare(b))`: `["1999","2026","a","b","B","é","f"]`,
		`"é".localeCompare("e\u0301")`:                                                 "0",
	})
}

func TestDataCrossesWhole(t *testing.T) {
	checkValues(t, map[string]string{
		`return call("echo", await load('{"id":9007199254740993,"n":[-18446744073709551615,0.5,1e300]}'))`: `{"id":9007199254740993,"n":[-18446744073709551615,0.5,1e+300]}`,

		`return await load("9007199254740993") === 9007199254740993`:                     "true",
		`return call("text", {id: 9007199254740993, s: " 9007199254740993"})`:            `"{\"id\":9007199254740993,\"s\":\" 9007199254740993\"}"`,
		`return JSON.stringify(JSON.parse("[9007199254740993]"))`:                        `"[9007199254740993]"`,
		`return load('["\\\\", "\\"", 9007199254740993]')`:                               `["\\","\"",9007199254740993]`,
		`return await load("-9007199254740993") === -9007199254740993`:                   "true",
		`return [- 9007199254740993, -(9007199254740993), - -9007199254740993]`:          "[-9007199254740993,-9007199254740993,9007199254740993]",
		"return ['-9007199254740993', `${1}-9007199254740993`] // -9007199254740993":     `["-9007199254740993","1-9007199254740993"]`,
		`return [9_007_199_254_740_993, -0.90071992547409931 < 0, 00000000000000000001]`: "[9007199254740993,true,1]",
		`return 2e18 / 1000000000000000000`:                                              "2",
		`return [new Map([["a", new Set([1])]]), new Map([[1, 1], ["1", 2]])]`:           `[{"a":[1]},[[1,1],["1",2]]]`,
		`return [new Map([[1, 2]]).keys(), new Uint8Array(1), /a/g]`:                     `[[1],[0],"/a/g"]`,
		`return Promise.allSettled([call("fail")])`:                                      `[{"status":"rejected","reason":{"name":"Error","message":"no such issue"}}]`,
		`return {a: undefined, b: NaN, c: new Date(0)}`:                                  `{"a":null,"b":"NaN","c":"1970-01-01T00:00:00.000Z"}`,
		`return call("echo", {a: undefined, b: "😀\0"})`:                                  `{"b":"😀\u0000"}`,
		`return ["😀".slice(0, 1), "\\ud800"]`:                                            `["�","\\ud800"]`,
		`const a = {}; return [a, a]`:                                                    "[{},{}]",
		`return load('{"__proto__":1}')`:                                                 `{"__proto__":1}`,
	})
}

func TestFailures(t *testing.T) {
	e := newEngine(t, engine.Limits{ResultBytes: 1000})
	for _, c := range []struct {
		code    string
		kind    engine.FailureKind
		place   string
		message string
	}{
		{"let a = 1\nlet b = ;", engine.FailureSyntax, "2:9", "Unexpected"},
		{"if (a) {\n1", engine.FailureSyntax, "2:2", "ends too soon"},
		{"\n/(/.test('')", engine.FailureSyntax, "2:", "SyntaxError"},
		{"import fs from 'fs'", engine.FailureSyntax, "1:", "cannot import"},
		{"import {a} from 'fs'", engine.FailureSyntax, "1:", "cannot import"},
		{"import {type A, b} from 'fs'", engine.FailureSyntax, "1:", "cannot import"},
		{"import type from 'fs'", engine.FailureSyntax, "1:", "cannot import"},
		{"\nnamespace A { export const b = 1 }", engine.FailureSyntax, "2:11", "only types"},
		{"declare namespace A {", engine.FailureSyntax, "1:19", "only types"},
		{"import type {\n  A\n} from 'é'; null.a", engine.FailureThrown, "3:13", "of null"},
		{"const a: any = 1 + // x\n  2\n/* y\n*/ '😀'; a.b.c", engine.FailureThrown, "4:12", "'c' of undefined"},
		{"// x\nawait Promise.all([\n  call('a'), // y\n  tools.fail(),\n])", engine.FailureThrown, "4:9", "no such issue"},
		{"// x\n\nusing a = {}", engine.FailureThrown, "3:", "not disposable"},
		{strings.Repeat(" ", engine.MaxCodeBytes+1), engine.FailureSyntax, "0:0", "the limit is"},
		{"await import('fs')", engine.FailureThrown, "", "cannot import"},
		{"require('fs')", engine.FailureThrown, "1:", "no modules"},
		{"await fetch('x')", engine.FailureThrown, "1:", "no network"},
		{"await new Promise(r => setTimeout(r, 1))", engine.FailureThrown, "1:", "no clock"},
		{"structuredClone({})", engine.FailureThrown, "1:", "to copy data"},
		{"new URL('x')", engine.FailureThrown, "1:", "URL is not defined: use"},
		{"new TextEncoder()", engine.FailureThrown, "1:", "UTF-8"},
		{"\nnew Date().toLocaleString('de-DE')", engine.FailureThrown, "2:", `only the locale "en-US"`},
		{"new Intl.NumberFormat(['fr', 'en'])", engine.FailureThrown, "1:", `not "fr"`},
		{"\nnew Date().toLocaleString('en', {timeZone: 'Mars'})" + strings.Repeat("\nf()", 500), engine.FailureThrown, "2:", "time zone"},
		{"'a2'.localeCompare('a10', 'en', {numeric: true})", engine.FailureThrown, "1:", "no options"},
		{"return process.env", engine.FailureThrown, "1:8", "no environment"},
		{"```ts\ntype A = {\n  b: any\n}\nconst a: A = {} as A; '😀'; a.b.c\n```", engine.FailureThrown, "5:31", "'c' of undefined"},
		{"const a: number = 1\n\nconst b: string = await call('fail')", engine.FailureThrown, "3:25", "Error: no such issue"},
		{"await Promise.all([\n  call('a'),\n  tools.fail(),\n])", engine.FailureThrown, "3:9", "no such issue"},
		{"\nthrow new RangeError('mine')", engine.FailureThrown, "2:", "RangeError: mine"},
		{"throw  null", engine.FailureThrown, "0:0", "threw null"},
		{"throw {code: 1}", engine.FailureThrown, "0:0", `{"code":1}`},
		{"call('fail')\nreturn 1", engine.FailureThrown, "1:1", "nothing awaited"},
		{"[1].forEach(async () => {\n  await call('fail')\n})\nreturn 1", engine.FailureThrown, "2:9", "nothing awaited"},
		{"const f = () => 1 + f()\nf()", engine.FailureThrown, "1:", "stack overflow"},
		{"await new Promise(() => {})", engine.FailureStuck, "0:0", "nothing can settle"},
		{"return {a: call('a')}", engine.FailureThrown, "", `"a" in the result is a promise`},
		{"const m = new Map; m.set('m', m); return m", engine.FailureThrown, "", "circular"},
		{"await call('a', {n: NaN})", engine.FailureThrown, "1:7", `"n" in the arguments is NaN`},
		{"await call('a', {n: [undefined]})", engine.FailureThrown, "1:7", "undefined"},
		{"await call('a', {n: Number('9007199254740993')})", engine.FailureThrown, "1:7", "lost digits"},
		{"await call('a', {s: '😀'[0]})", engine.FailureThrown, "1:7", "half of a character"},
		{"await call('a', 'text')", engine.FailureThrown, "1:7", "must be one object"},
		{"await call('a', {}, {hole: true})", engine.FailureThrown, "1:7", `no option "hole"`},
		{"return 'x'.repeat(999)", engine.FailureTooLarge, "0:0", "1001 bytes"},
	} {
		f := run(t, e, c.code).Failure
		if f == nil || f.Kind != c.kind || !strings.HasPrefix(fmt.Sprintf("%d:%d", f.Line, f.Column), c.place) || !strings.Contains(f.Message, c.message) {
			t.Errorf("%.200s\ngave %+v, want %s at %s with %q", c.code, f, c.kind, c.place, c.message)
		} else if f.Line > 0 && f.Source != strings.Split(c.code, "\n")[f.Line-1] {
			t.Errorf("%s\nquotes the line %q", c.code, f.Source)
		}
	}
}
