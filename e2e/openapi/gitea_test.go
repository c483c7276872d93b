package openapi_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/giteatest"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

// startGitea runs an empty Gitea with the user ada.
func startGitea(t *testing.T) service {
	gitea, err := giteatest.Start(t.Context(), installed(t, "apis/bin/gitea"), t.TempDir(), redistest.FreeAddr(t))
	check(t, err)
	t.Cleanup(gitea.Stop)
	return service{url: gitea.URL, token: gitea.Token, client: &http.Client{}}
}

func TestGitea(t *testing.T) {
	t.Parallel()
	gitea := startGitea(t)
	u := newUser(t, "GITEA_TOKEN="+gitea.token)
	u.run(t, "add", "git", "--openapi", gitea.url+"/swagger.v1.json", "--header", "Authorization: token ${GITEA_TOKEN}")
	m := model{u.connect(t, "serve")}
	const repo = "/api/v1/repos/ada/notes"

	t.Run("a tool for each operation", func(t *testing.T) {
		checkTools(t, u, "git", gitea.read(t, http.StatusOK, "/swagger.v1.json"))
	})

	t.Run("make a repository", func(t *testing.T) {
		m.use(t, "create a repository for the current user", "git__createCurrentUserRepo", object{
			"body": object{"name": "notes", "private": true, "auto_init": true},
		})
		if got := decode[struct{ Private bool }](t, gitea.read(t, http.StatusOK, repo)); !got.Private {
			t.Error("the repository is public")
		}
	})

	t.Run("commit a file at a nested path", func(t *testing.T) {
		const text = "# Zürich\n"
		m.use(t, "create a file in a repository", "git__repoCreateFile", object{
			"owner": "ada", "repo": "notes", "filepath": "docs/trips/plan #1.md",
			"body": object{"message": "Add a plan", "content": base64.StdEncoding.EncodeToString([]byte(text))},
		})
		if got := gitea.read(t, http.StatusOK, repo+"/raw/docs/trips/plan%20%231.md"); got != text {
			t.Errorf("the file has %q, want %q", got, text)
		}
	})

	type issue struct{ Title string }
	const title = "Brakes & gears squeak"

	t.Run("open issues", func(t *testing.T) {
		for i, title := range []string{title, "The lamp is dim"} {
			m.use(t, "create an issue", "git__issueCreateIssue", object{"owner": "ada", "repo": "notes", "body": object{"title": title}})
			if got := decode[issue](t, gitea.read(t, http.StatusOK, fmt.Sprint(repo, "/issues/", i+1))); got.Title != title {
				t.Errorf("issue %d is %q, want %q", i+1, got.Title, title)
			}
		}
	})

	t.Run("search issues", func(t *testing.T) {
		gitea.await(t, "/api/v1/repos/issues/search?q=gears", "squeak")
		found := m.use(t, "search issues", "git__issueSearchIssues", object{"q": "gears", "state": "open"})
		if !strings.Contains(found, "squeak") || strings.Contains(found, "lamp") {
			t.Errorf("want only %q, got %s", title, found)
		}
	})

	t.Run("see how to get the next page", func(t *testing.T) {
		page := m.use(t, "list a repository's issues", "git__issueListIssues", object{"owner": "ada", "repo": "notes", "limit": 1})
		if !nextPage.MatchString(page) {
			t.Errorf("nothing leads to page 2: %s", page)
		}
	})

	t.Run("upload an attachment", func(t *testing.T) {
		const image = "\x89PNG\r\n\x1a\n\x00\xff\xfe"
		m.use(t, "create an issue attachment", "git__issueCreateIssueAttachment", object{
			"owner": "ada", "repo": "notes", "index": 1,
			"body": object{"attachment": object{"name": "brake.png", "base64": base64.StdEncoding.EncodeToString([]byte(image))}},
		})
		assets := decode[[]struct{ Name, UUID string }](t, gitea.read(t, http.StatusOK, repo+"/issues/1/assets"))
		if len(assets) != 1 || assets[0].Name != "brake.png" {
			t.Fatalf("the attachments are %v", assets)
		}
		if got := gitea.read(t, http.StatusOK, "/attachments/"+assets[0].UUID); got != image {
			t.Errorf("the attachment has %q, want %q", got, image)
		}
	})

	t.Run("hear why a call failed", func(t *testing.T) {
		result := m.try(t, "create a repository for the current user", "git__createCurrentUserRepo", object{"body": object{"name": "notes"}})
		if !result.IsError || !strings.Contains(result.Text(), "409") || !strings.Contains(result.Text(), "already exists") {
			t.Errorf("isError is %v: %s", result.IsError, result.Text())
		}
	})

	t.Run("the calls are in the audit log, and the token is not", func(t *testing.T) {
		if log := u.run(t, "log", "--json"); !strings.Contains(log, "repoCreateFile") || strings.Contains(log, gitea.token) {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

var nextPage = regexp.MustCompile(`\bpage\W{1,3}2\b`)
