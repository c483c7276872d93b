package e2e_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const suitePackage = "node_modules/@modelcontextprotocol/conformance"

var (
	suite      = node(suitePackage + "/dist/index.js")
	confserver = goProgram("..", "./internal/fixture/confserver")
	confclient = goProgram("..", "./internal/fixture/confclient")
)

func TestServerConforms(t *testing.T) {
	t.Parallel()
	serverConforms(t, listen(t, confserver).url)
}

func TestClientConforms(t *testing.T) {
	t.Parallel()
	clientConforms(t, confclient, nil, map[string]int{legacy: 25, modern: 39})
	t.Run("skills", func(t *testing.T) {
		for _, name := range []string{"no-prefetch", "verify-digest", "verify-size", "verify-frontmatter"} {
			t.Run(name, func(t *testing.T) { clientPasses(t, confclient, "sep-2640-client-"+name, modern) })
		}
	})
}

// serverConforms runs every server scenario of both eras against one endpoint, which has confserver's features.
func serverConforms(t *testing.T, url string) {
	for revision, count := range map[string]int{legacy: 33, modern: 50} {
		t.Run(revision, func(t *testing.T) {
			results := runSuite(t, "server", "--url", url, "--requirements", revision)
			for _, scenario := range required(t, revision, "server", nil, count) {
				t.Run(scenario, func(t *testing.T) { passed(t, scenario, results["server-"+scenario]) })
			}
		})
	}
	t.Run("skills", func(t *testing.T) { skillsConform(t, url) })
}

// skillsConform runs the server scenarios of the Skills extension, which no revision requires.
func skillsConform(t *testing.T, url string) {
	for _, name := range []string{"enumeration", "manifest", "directory"} {
		t.Run(name, func(t *testing.T) {
			scenario := "sep-2640-skills-" + name
			results := runSuite(t, "server", "--url", url, "--scenario", scenario, "--spec-version", modern, "--force")
			passed(t, scenario, results["server-"+scenario])
		})
	}
}

// clientConforms runs the chosen client scenarios on a program. counts says how many that is in each revision.
// The scenarios run one at a time, since some measure delays. As under --requirements, --force admits the extensions'.
func clientConforms(t *testing.T, program command, chosen func(scenario string) bool, counts map[string]int) {
	for revision, count := range counts {
		t.Run(revision, func(t *testing.T) {
			for _, scenario := range required(t, revision, "client", chosen, count) {
				t.Run(scenario, func(t *testing.T) { clientPasses(t, program, scenario, revision) })
			}
		})
	}
}

func clientPasses(t *testing.T, program command, scenario, revision string) {
	line := strings.Join(program(t), " ")
	results := runSuite(t, "client", "--command", line, "--scenario", scenario, "--spec-version", revision, "--force")
	passed(t, scenario, results[scenario])
}

// required returns the scenarios, scored or not, that a revision has for a leg, "server" or "client".
// Unless chosen is nil, it picks among them. There must be count of them.
func required(t *testing.T, revision, leg string, chosen func(string) bool, count int) []string {
	t.Helper()
	yaml, err := os.ReadFile(installed(t, "node/"+suitePackage+"/requirements/"+revision+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	scored := regexp.MustCompile(`(?m)^` + leg + `:\n(?: .*\n)+`).Find(yaml)
	var scenarios []string
	for _, match := range slices.Concat(
		regexp.MustCompile(`(?m)^ +- (\S+)`).FindAllSubmatch(scored, -1),
		regexp.MustCompile(`- scenario: (\S+)\s+leg: `+leg).FindAllSubmatch(yaml, -1),
	) {
		if name := string(match[1]); chosen == nil || chosen(name) {
			scenarios = append(scenarios, name)
		}
	}
	if len(scenarios) != count {
		t.Errorf("%d %s scenarios, want %d: %q", len(scenarios), leg, count, scenarios)
	}
	return scenarios
}

// A check is one finding of the suite.
type check struct {
	ID, Status, Description, ErrorMessage string
	Details                               json.RawMessage
}

// resultFile matches the path of a scenario's checks, whose folder ends with the time of the run.
var resultFile = regexp.MustCompile(`^(.+)-\d{4}-\d\d-\d\dT[\d-]+Z/checks\.json$`)

// runSuite runs the suite, and returns the checks in each of its result folders.
func runSuite(t *testing.T, args ...string) map[string][]check {
	t.Helper()
	dir := t.TempDir()
	if stdout, status := run(t, suite.with(args...).with("--output-dir", dir), nil); status != 0 {
		t.Errorf("the suite exited with status %d, and ended with:\n%s", status, stdout[max(0, len(stdout)-3000):])
	}
	results := map[string][]check{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		match := resultFile.FindStringSubmatch(path)
		if err != nil || match == nil {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		if err != nil {
			return err
		}
		var checks []check
		err = json.Unmarshal(data, &checks)
		results[match[1]] = append(results[match[1]], checks...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// mayOnlyInform are the scenarios that a right server can finish with no success.
var mayOnlyInform = []string{"tasks-status-notifications", "server-sse-polling"}

// passed reads every check of a scenario, since the suite's exit status ignores warnings and unscored failures.
func passed(t *testing.T, scenario string, checks []check) {
	t.Helper()
	successes := 0
	for _, c := range checks {
		switch c.Status {
		case "SUCCESS":
			successes++
		case "INFO":
		case "SKIPPED":
			t.Logf("skipped %s: %s", c.ID, c.ErrorMessage)
		default:
			t.Errorf("%s %s: %s\n%s\n%.1000s", c.Status, c.ID, c.Description, c.ErrorMessage, c.Details)
		}
	}
	if len(checks) == 0 || successes == 0 && !slices.Contains(mayOnlyInform, scenario) {
		t.Errorf("no success among %d checks", len(checks))
	}
}
