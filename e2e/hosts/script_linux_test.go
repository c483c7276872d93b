package hosts

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestScripts has Claude Code run a script that needs an approval, and read a part of its large result.
// A hook in the host's settings stands in for the person who answers.
func TestScripts(t *testing.T) {
	t.Parallel()
	d := newDesk(t, claudeCode)
	answer := object{"hookEventName": "Elicitation", "action": "accept", "content": object{"allow": "script"}}
	hook := "cat >> " + d.write("questions", "") + "; cat " + d.write("answer.json", encode(object{"hookSpecificOutput": answer}))
	claudeCode.configure(d, nil)
	d.write(".claude/settings.json", encode(object{
		"permissions": object{"allow": []string{"mcp__toolbus"}},
		"hooks":       object{"Elicitation": []object{{"hooks": []object{{"type": "command", "command": hook}}}}},
	}))
	d.write(toolbusFolder+"/toolbus.json", encode(object{
		"scripts":    true,
		"mcpServers": object{"lab": object{"command": "lab", "args": []string{d.mkdir("lab")}}},
		"rules":      []object{{"tool": "lab__deploy", "action": "ask"}},
	}))
	d.toolbus("install", claudeCode.name, "--merge", "--yes")

	const code = `
		await tools.lab.ready({})
		const said = [await tools.lab.deploy({}), await tools.lab.deploy({})]
		return Array.from({length: 3000}, (_, n) => ({n, text: said[n % 2] + " #" + n}))`
	read := object{"path": "[2718].text"}
	seen, err := d.converse(&model{
		script: []call{{"toolbus", "run_script", object{"code": code}}, {"toolbus", "read_result", read}},
		beforeCall: func(seen transcript) {
			if handle := regexp.MustCompile(`handle \\"([^"\\]+)`).FindStringSubmatch(strings.Join(seen.results, "")); handle != nil {
				read["handle"] = handle[1]
			}
		},
	})
	if err != nil {
		t.Fatal(err)
	}

	if summary := seen.results[0]; len(summary) > 8<<10 || strings.Contains(summary, "#2718") {
		t.Errorf("the model got more than a summary: %s", summary)
	}
	if !strings.Contains(seen.results[1], "Deployed. #2718") {
		t.Errorf("the model read %s after %s", seen.results[1], seen.results[0])
	}
	if questions := d.read("questions"); strings.Count(questions, "call to lab__deploy") != 1 {
		t.Errorf("want one question, got %s", questions)
	}
	if calls := d.read("lab/calls"); calls != "ready\ndeploy\ndeploy\n" {
		t.Errorf("the server got %q", calls)
	}
	want := []auditLine{{"lab__ready", "allow"}, {"lab__deploy", "approved"}, {"lab__deploy", "approved"}}
	if got := d.auditLog(); !slices.Equal(got, want) {
		t.Errorf("the audit log has %v, want %v", got, want)
	}
}
