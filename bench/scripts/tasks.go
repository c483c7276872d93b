package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A task is a job with three solutions, all model-written in advance. Answers are compared as JSON.
type task struct {
	name       string
	want       func(*company) any // the answer, from the data alone
	direct     func(*model) any
	javaScript string // for run_script
	python     string // for FastMCP's execute

	// stored, for a task that writes, returns what is now on disk. That is checked in place of the solution's reply.
	stored func(*stage) (any, error)
}

var tasks = []task{
	untouchedBugs, refunds, // filter a long list
	openIssuesByTeam, blockedIssues, // join
	issuesByAssignee, commitsByAuthor, // go through everything
	exportBugs, importPackages, // copy between servers
	managers,              // each call needs the one before
	issueState, summarise, // a script can save little or nothing
}

// javaScriptIssues returns the lines that put all the issues that match a filter in the variable issues.
func javaScriptIssues(filter string) string {
	return `const issues = [];
for (let page = 1; issues.length === (page - 1) * 50; page++)
  issues.push(...await tools.gitea.issueListIssues({owner: "ada", repo: "shop", ` + filter + `, limit: 50, page}));
`
}

// pythonIssues is javaScriptIssues for FastMCP.
func pythonIssues(filter string) string {
	return `issues = []
page = 1
while len(issues) == (page - 1) * 50:
    issues += (await call_tool("gitea_issueListIssues", {"owner": "ada", "repo": "shop", ` + filter + `, "limit": 50, "page": page}))["result"]
    page += 1
`
}

// newestFirst returns the numbers of the issues that match, in the order of Gitea's lists.
func (c *company) newestFirst(matches func(issue) bool) []int {
	numbers := []int{}
	for _, is := range slices.Backward(c.issues) {
		if matches(is) {
			numbers = append(numbers, is.number)
		}
	}
	return numbers
}

func isOpenBug(is issue) bool { return !is.closed && is.kind == "bug" }

var untouchedBugs = task{
	name: "Find open bugs with no assignee or comment",
	want: func(c *company) any {
		return c.newestFirst(func(is issue) bool { return isOpenBug(is) && is.assignee == "" && len(is.comments) == 0 })
	},
	direct: func(m *model) any {
		issues, _ := m.listIssues(object{"state": "open", "labels": "bug"})
		numbers := []int{}
		for _, is := range issues {
			if is.Assignee.Login == "" && is.Comments == 0 {
				numbers = append(numbers, is.Number)
			}
		}
		return numbers
	},
	javaScript: javaScriptIssues(`state: "open", labels: "bug"`) + `return issues.filter(i => !i.assignee && !i.comments).map(i => i.number);`,
	python:     pythonIssues(`"state": "open", "labels": "bug"`) + `return [i["number"] for i in issues if not i["assignee"] and not i["comments"]]`,
}

func largeRefunds(orders []order) []int {
	ids := []int{}
	for _, o := range orders {
		if o.Status == "refunded" && o.Cents > 15000 {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

var refunds = task{
	name: "Find large refunds among 500 orders in a file",
	want: func(c *company) any { return largeRefunds(c.orders) },
	direct: func(m *model) any {
		return largeRefunds(read[[]order](m, m.call("fs__read_text_file", object{"path": "orders.json"})))
	},
	javaScript: `const {content} = await tools.fs.read_text_file({path: "orders.json"});
return JSON.parse(content).filter(o => o.status === "refunded" && o.cents > 15000).map(o => o.id);`,
	python: `import json
file = await call_tool("fs_read_text_file", {"path": "orders.json"})
return [o["id"] for o in json.loads(file["content"]) if o["status"] == "refunded" and o["cents"] > 15000]`,
}

var openIssuesByTeam = task{
	name: "Count open issues by team, from a CSV file",
	want: func(c *company) any {
		counts := map[string]int{}
		for _, is := range c.issues {
			if !is.closed && is.assignee != "" {
				counts[c.person(is.assignee).team]++
			}
		}
		return counts
	},
	direct: func(m *model) any {
		issues, files := m.listIssues(object{"state": "open"}, call{"fs__read_text_file", object{"path": "people.csv"}})
		teamOf := map[string]string{}
		for _, line := range strings.Fields(files[0]) {
			login, team, _ := strings.Cut(line, ",")
			teamOf[login] = team
		}
		counts := map[string]int{}
		for _, is := range issues {
			if is.Assignee.Login != "" {
				counts[teamOf[is.Assignee.Login]]++
			}
		}
		return counts
	},
	javaScript: javaScriptIssues(`state: "open"`) + `const {content} = await tools.fs.read_text_file({path: "people.csv"});
const teamOf = Object.fromEntries(content.split("\n").map(line => line.split(",")));
const counts = {};
for (const {assignee} of issues)
  if (assignee) counts[teamOf[assignee.login]] = (counts[teamOf[assignee.login]] ?? 0) + 1;
return counts;`,
	python: pythonIssues(`"state": "open"`) + `file = await call_tool("fs_read_text_file", {"path": "people.csv"})
team_of = dict([line.split(",") for line in file["content"].split()])
counts = {}
for i in issues:
    if i["assignee"]:
        team = team_of[i["assignee"]["login"]]
        counts[team] = counts.get(team, 0) + 1
return counts`,
}

var blockedIssues = task{
	name: "Find urgent issues whose last comment says blocked",
	want: func(c *company) any {
		return c.newestFirst(func(is issue) bool {
			return !is.closed && is.urgent && len(is.comments) > 0 && strings.HasPrefix(is.comments[len(is.comments)-1], "Blocked")
		})
	},
	direct: func(m *model) any {
		issues, _ := m.listIssues(object{"state": "open", "labels": "urgent"})
		issues = slices.DeleteFunc(issues, func(is listed) bool { return is.Comments == 0 })
		var calls []call
		for _, is := range issues {
			calls = append(calls, call{"gitea__issueGetComments", object{"owner": "ada", "repo": "shop", "index": is.Number}})
		}
		numbers := []int{}
		for i, text := range m.turn(calls...) {
			thread := read[[]struct{ Body string }](m, text)
			if len(thread) > 0 && strings.HasPrefix(thread[len(thread)-1].Body, "Blocked") {
				numbers = append(numbers, issues[i].Number)
			}
		}
		return numbers
	},
	javaScript: javaScriptIssues(`state: "open", labels: "urgent"`) + `const numbers = issues.filter(i => i.comments).map(i => i.number);
const threads = await Promise.all(numbers.map(index => tools.gitea.issueGetComments({owner: "ada", repo: "shop", index})));
return numbers.filter((_, i) => threads[i].at(-1).body.startsWith("Blocked"));`,
	python: "import asyncio\n" + pythonIssues(`"state": "open", "labels": "urgent"`) + `numbers = [i["number"] for i in issues if i["comments"]]
threads = await asyncio.gather(*[call_tool("gitea_issueGetComments", {"owner": "ada", "repo": "shop", "index": n}) for n in numbers])
return [n for n, thread in zip(numbers, threads) if thread["result"][-1]["body"].startswith("Blocked")]`,
}

var issuesByAssignee = task{
	name: "Count all 300 issues by assignee",
	want: func(c *company) any {
		counts := map[string]int{}
		for _, is := range c.issues {
			counts[is.assignee]++
		}
		return counts
	},
	direct: func(m *model) any {
		issues, _ := m.listIssues(object{"state": "all"})
		counts := map[string]int{}
		for _, is := range issues {
			counts[is.Assignee.Login]++
		}
		return counts
	},
	javaScript: javaScriptIssues(`state: "all"`) + `const counts = {};
for (const login of issues.map(i => i.assignee?.login ?? "")) counts[login] = (counts[login] ?? 0) + 1;
return counts;`,
	python: pythonIssues(`"state": "all"`) + `counts = {}
for i in issues:
    login = i["assignee"]["login"] if i["assignee"] else ""
    counts[login] = counts.get(login, 0) + 1
return counts`,
}

var authorLine = regexp.MustCompile(`(?m)^Author: (.*)`)

var commitsByAuthor = task{
	name: "Count 200 commits by author",
	want: func(c *company) any {
		counts := map[string]int{}
		for _, commit := range c.commits {
			counts[commit.author]++
		}
		return counts
	},
	direct: func(m *model) any {
		counts := map[string]int{}
		for _, match := range authorLine.FindAllStringSubmatch(m.call("git__git_log", object{"repo_path": "shop", "max_count": 200}), -1) {
			counts[match[1]]++
		}
		return counts
	},
	javaScript: `const log = await tools.git.git_log({repo_path: "shop", max_count: 200});
const counts = {};
for (const [, author] of log.matchAll(/^Author: (.*)/gm)) counts[author] = (counts[author] ?? 0) + 1;
return counts;`,
	python: `log = await call_tool("git_git_log", {"repo_path": "shop", "max_count": 200})
counts = {}
for line in log.splitlines():
    if line.startswith("Author: "):
        counts[line[8:]] = counts.get(line[8:], 0) + 1
return counts`,
}

var exportBugs = task{
	name: "Copy the open bugs to a CSV file",
	want: func(c *company) any {
		rows := ""
		for _, number := range c.newestFirst(isOpenBug) {
			rows += fmt.Sprintf("%d,%s\n", number, c.issues[number-1].title)
		}
		return rows
	},
	stored: func(s *stage) (any, error) {
		data, err := os.ReadFile(filepath.Join(s.folder(), "bugs.csv"))
		return string(data), err
	},
	direct: func(m *model) any {
		issues, _ := m.listIssues(object{"state": "open", "labels": "bug"})
		rows := ""
		for _, is := range issues {
			rows += fmt.Sprintf("%d,%s\n", is.Number, is.Title)
		}
		return m.call("fs__write_file", object{"path": "bugs.csv", "content": rows})
	},
	javaScript: javaScriptIssues(`state: "open", labels: "bug"`) + `await tools.fs.write_file({path: "bugs.csv", content: issues.map(i => i.number + "," + i.title + "\n").join("")});
return issues.length;`,
	python: pythonIssues(`"state": "open", "labels": "bug"`) + `await call_tool("fs_write_file", {"path": "bugs.csv", "content": "".join([f"{i['number']},{i['title']}\n" for i in issues])})
return len(issues)`,
}

// An entity is a node of the memory server's graph.
type entity struct {
	Name         string   `json:"name"`
	EntityType   string   `json:"entityType"`
	Observations []string `json:"observations"`
}

// jsonFile matches one indented JSON file in a result of read_multiple_files.
var jsonFile = regexp.MustCompile(`(?ms)^\{.*?^\}`)

var importPackages = task{
	name: "Copy 30 package.json files to the memory server",
	want: func(c *company) any {
		observations := map[string][]string{}
		for _, p := range c.packages {
			observations[p.Name] = []string{p.Description}
		}
		return observations
	},
	stored: func(s *stage) (any, error) {
		data, err := os.ReadFile(s.memoryFile())
		if err != nil {
			return nil, err
		}
		observations := map[string][]string{}
		for line := range bytes.Lines(data) {
			var e entity
			if err := json.Unmarshal(line, &e); err != nil {
				return nil, err
			}
			if e.EntityType == "package" {
				observations[e.Name] = e.Observations
			}
		}
		return observations, nil
	},
	direct: func(m *model) any {
		paths := m.call("fs__search_files", object{"path": "packages", "pattern": "*/package.json"})
		files := m.call("fs__read_multiple_files", object{"paths": strings.Split(paths, "\n")})
		var entities []entity
		for _, text := range jsonFile.FindAllString(files, -1) {
			p := read[manifest](m, text)
			entities = append(entities, entity{p.Name, "package", []string{p.Description}})
		}
		return m.call("memory__create_entities", object{"entities": entities})
	},
	javaScript: `const paths = await tools.fs.search_files({path: "packages", pattern: "*/package.json"});
const files = await tools.fs.read_multiple_files({paths: paths.content.split("\n")});
const entities = files.content.split("\n---\n").map(text => JSON.parse(text.slice(text.indexOf("{"))))
  .map(p => ({name: p.name, entityType: "package", observations: [p.description]}));
await tools.memory.create_entities({entities});
return entities.length;`,
	python: `import json
paths = await call_tool("fs_search_files", {"path": "packages", "pattern": "*/package.json"})
files = await call_tool("fs_read_multiple_files", {"paths": paths["content"].split("\n")})
packages = [json.loads(text[text.index("{"):]) for text in files["content"].split("\n---\n")]
entities = [{"name": p["name"], "entityType": "package", "observations": [p["description"]]} for p in packages]
await call_tool("memory_create_entities", {"entities": entities})
return len(entities)`,
}

var managers = task{
	name: "Follow a person's managers to the top",
	want: func(c *company) any {
		var chain []string
		for login := "lena-jones"; login != ""; login = c.person(login).manager {
			chain = append(chain, login)
		}
		return chain
	},
	direct: func(m *model) any {
		type relation struct{ From, To string }
		chain := []string{"lena-jones"}
		for {
			name := chain[len(chain)-1]
			graph := read[struct{ Relations []relation }](m, m.call("memory__open_nodes", object{"names": []string{name}}))
			up := slices.IndexFunc(graph.Relations, func(r relation) bool { return r.From == name })
			if up < 0 {
				return chain
			}
			chain = append(chain, graph.Relations[up].To)
		}
	},
	javaScript: `const chain = [];
for (let name = "lena-jones"; name; ) {
  chain.push(name);
  const {relations} = await tools.memory.open_nodes({names: [name]});
  name = relations.find(r => r.from === name)?.to;
}
return chain;`,
	python: `chain = ["lena-jones"]
while True:
    graph = await call_tool("memory_open_nodes", {"names": [chain[-1]]})
    up = [r["to"] for r in graph["relations"] if r["from"] == chain[-1]]
    if not up:
        break
    chain.append(up[0])
return chain`,
}

var issueState = task{
	name: "Say whether one issue is closed",
	want: func(c *company) any { return object{"closed": c.issues[41].closed} },
	direct: func(m *model) any {
		is := read[listed](m, m.call("gitea__issueGetIssue", object{"owner": "ada", "repo": "shop", "index": 42}))
		return object{"closed": is.State == "closed"}
	},
	javaScript: `return {closed: (await tools.gitea.issueGetIssue({owner: "ada", repo: "shop", index: 42})).state === "closed"};`,
	python:     `return {"closed": (await call_tool("gitea_issueGetIssue", {"owner": "ada", "repo": "shop", "index": 42}))["state"] == "closed"}`,
}

var summarise = task{
	name:       "Read a whole document, to summarise it",
	want:       func(c *company) any { return c.handbook },
	direct:     func(m *model) any { return m.call("fs__read_text_file", object{"path": "handbook.md"}) },
	javaScript: `return (await tools.fs.read_text_file({path: "handbook.md"})).content;`,
	python:     `return (await call_tool("fs_read_text_file", {"path": "handbook.md"}))["content"]`,
}
