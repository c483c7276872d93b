package console_test

import (
	"context"
	"os"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolbus-mcp/toolbus/server"
)

// sdkPage returns a page whose global app is an App of the official SDK.
func sdkPage(t *testing.T) string {
	const sdk = "../.peers/node/node_modules/@modelcontextprotocol/ext-apps/dist/src/app.js"
	if _, err := os.Stat(sdk); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the official SDK is not installed; run e2e/install")
	}
	const script = `import {App} from "` + sdk + `";
		window.app = new App({name: "lab", version: "1"});
		app.ontoolresult = result => { window.result = result };
		app.connect();`
	bundle := api.Build(api.BuildOptions{Stdin: &api.StdinOptions{Contents: script, ResolveDir: "."}, Bundle: true, MinifyWhitespace: true})
	if len(bundle.Errors) > 0 {
		t.Fatal(bundle.Errors)
	}
	return "<!doctype html><body><script>" + string(bundle.OutputFiles[0].Contents) + "</script>"
}

func TestServesTheOfficialSDK(t *testing.T) {
	type day struct {
		Day string `json:"day"`
	}
	finish := make(chan struct{})
	text := func(context.Context, struct{}) (string, error) { return "text", nil }
	lab := server.New("lab")
	lab.Add(
		server.Tool("primes", func(context.Context, struct{}) ([]int, error) { return []int{2, 3}, nil }).
			Describe("Give a list.").Page(server.Page("sdk", sdkPage(t))),
		server.Tool("slow", func(ctx context.Context, _ struct{}) (string, error) {
			server.Progress(ctx, 1, 2, "half")
			select {
			case <-finish:
			case <-ctx.Done():
			}
			return "finished", nil
		}).Describe("Report progress, and wait."),
		server.Resource("lab://notes", text).Name("notes"),
		server.Resource("lab://days/{day}", func(_ context.Context, in day) (string, error) { return in.Day, nil }).Name("day"))
	b := openConsole(t, object{"lab": entryOf(t, lab), "logbook": program("logbook")})
	d := b.callAndDraw("primes")

	d.await("page.result")
	d.expect("JSON.stringify(page.result)", `"structuredContent":{"result":[2,3]}`)
	d.expect("page.app.getHostContext().toolInfo.tool.outputSchema", "undefined")
	d.expect("page.app.callServerTool({name: 'primes'}).then(JSON.stringify)", `"structuredContent":{"result":[2,3]}`)

	d.expect("page.app.listServerResources().then(r => JSON.stringify(r.resources.map(r => [r.name, r.uri])), String)", `[["notes","lab://notes"]]`)
	d.expect("page.app.request({method: 'resources/templates/list'}).then(r => JSON.stringify(r.resourceTemplates.map(r => r.name)), String)", `["day"]`)

	d.run("void (window.answer = page.app.openLink({url: 'https://example.com'}).then(JSON.stringify, String))")
	b.click("button", "Dismiss")
	d.expect("answer", `{"isError":true}`)

	d.run("void (window.answer = page.app.callServerTool({name: 'slow'}, {onprogress: p => { window.progress = p }}))")
	d.await("window.progress")
	d.expect("JSON.stringify(progress)", `"progress":1`, `"total":2`, `"message":"half"`)
	close(finish)
	d.expect("answer.then(JSON.stringify)", "finished")
}
