package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/testkit/giteatest"
)

// An object is any JSON object.
type object = map[string]any

// encode returns the JSON of a value that always has one. Like a model, it does not escape the characters of HTML.
func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func write(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o600)
}

// fillFolder writes the files that the filesystem server offers.
func (c *company) fillFolder(dir string) error {
	roster := "login,team\n"
	for _, p := range c.people {
		roster += p.login + "," + p.team + "\n"
	}
	err := errors.Join(
		write(filepath.Join(dir, "people.csv"), roster),
		write(filepath.Join(dir, "orders.json"), encode(c.orders)),
		write(filepath.Join(dir, "handbook.md"), c.handbook),
	)
	for _, m := range c.packages {
		text, indentErr := json.MarshalIndent(m, "", "  ")
		err = errors.Join(err, indentErr, write(filepath.Join(dir, "packages", m.Name, "package.json"), string(text)))
	}
	return err
}

// fillMemory writes the memory server's file, which has the organisation chart.
func (c *company) fillMemory(file string) error {
	var lines []string
	for _, p := range c.people {
		lines = append(lines, encode(object{"type": "entity", "name": p.login, "entityType": "person", "observations": []string{"Works in " + p.team}}))
		if p.manager != "" {
			lines = append(lines, encode(object{"type": "relation", "from": p.login, "to": p.manager, "relationType": "reports_to"}))
		}
	}
	return write(file, strings.Join(lines, "\n"))
}

// fillRepository makes a Git repository with the company's commits.
func (c *company) fillRepository(ctx context.Context, dir string) error {
	if said, err := exec.CommandContext(ctx, "git", "init", "--quiet", "--initial-branch=main", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("git init: %w: %s", err, said)
	}
	var history bytes.Buffer
	for _, commit := range c.commits {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter %[1]s <%[1]s@example.com> %d +0000\ndata %d\n%s\n",
			commit.author, commit.at.Unix(), len(commit.message), commit.message)
	}
	load := exec.CommandContext(ctx, "git", "-C", dir, "fast-import", "--quiet")
	load.Stdin = &history
	if said, err := load.CombinedOutput(); err != nil {
		return fmt.Errorf("git fast-import: %w: %s", err, said)
	}
	return nil
}

// fillGitea makes the developers' accounts, and the repository ada/shop with its issues.
func (c *company) fillGitea(ctx context.Context, gitea *giteatest.Server) error {
	const repo = "/repos/ada/shop"
	var err error
	send := func(method, path string, body object) {
		if err == nil {
			err = request(ctx, gitea, method, path, body)
		}
	}
	send("POST", "/user/repos", object{"name": "shop"})
	for _, p := range c.people[:developers] {
		send("POST", "/admin/users", object{"username": p.login, "email": p.login + "@example.com", "password": rand.Text()})
		send("PUT", repo+"/collaborators/"+p.login, object{"permission": "write"})
	}
	labelIDs := map[string]int{}
	for i, name := range append([]string{"urgent"}, kinds...) {
		send("POST", repo+"/labels", object{"name": name, "color": "#336699"})
		labelIDs[name] = i + 1
	}
	for _, is := range c.issues {
		labels := []int{labelIDs[is.kind]}
		if is.urgent {
			labels = append(labels, labelIDs["urgent"])
		}
		send("POST", repo+"/issues", object{"title": is.title, "body": is.body, "closed": is.closed, "labels": labels, "assignee": is.assignee})
		for _, comment := range is.comments {
			send("POST", fmt.Sprint(repo, "/issues/", is.number, "/comments"), object{"body": comment})
		}
	}
	return err
}

func request(ctx context.Context, gitea *giteatest.Server, method, path string, body object) error {
	req, err := http.NewRequestWithContext(ctx, method, gitea.URL+"/api/v1"+path, strings.NewReader(encode(body)))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "token "+gitea.Token)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	said, err := io.ReadAll(res.Body)
	if res.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, res.Status, said)
	}
	return err
}
