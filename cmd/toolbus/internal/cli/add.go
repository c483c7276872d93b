package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/variables"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

type addFlags struct {
	headerFlags
	env     []string
	openAPI string
	baseURL string
	replace bool
	dryRun  bool
}

// An addedEntry is a server as add writes it.
type addedEntry struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Dir     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	OpenAPI string            `json:"openapi,omitempty"`
	BaseURL string            `json:"baseUrl,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   addedLogin        `json:"oauth,omitzero"`
}

func (a *app) addCommand() *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add NAME (URL | JSON | --openapi FILE_OR_URL | -- COMMAND [ARG...])",
		Short: "Add a server to the config",
		Long: `Add a server to the config, and keep the rest of the file as it is.

JSON is an entry as a server's README shows it; - reads it from standard input.
NAME can be left out if the JSON names its servers.

Write '${VARIABLE}' in single quotes to keep a secret out of the file: it is
filled in each time the config is read.`,
		Example: `  toolbus add shop https://shop.example/mcp
  toolbus add ops --env 'JIRA_TOKEN=${JIRA_TOKEN}' -- logbook
  toolbus add git --openapi https://git.example/swagger.v1.json --bearer-env GIT_TOKEN
  toolbus add '{"mcpServers": {"ops": {"command": "logbook"}}}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.add(cmd.Context(), &f, args, cmd.ArgsLenAtDash())
		},
	}
	f.headerFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.env, "env", "e", nil, "give the command this `NAME=VALUE`; repeat it for more")
	flags.StringVar(&f.openAPI, "openapi", "", "serve an HTTP API as tools, by the OpenAPI document in this `FILE_OR_URL`")
	flags.StringVar(&f.baseURL, "base-url", "", "send that API's calls to this `URL` (default: the document's server)")
	flags.BoolVar(&f.replace, "replace", false, "replace a different server of the same name")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show the change, and write nothing")
	return cmd
}

func (a *app) add(ctx context.Context, f *addFlags, args []string, dash int) error {
	var entry addedEntry
	var err error
	switch {
	case f.openAPI != "" && (len(args) != 1 || dash >= 0 || terminal.IsURL(args[0])):
		return terminal.Usagef("usage: toolbus add NAME --openapi FILE_OR_URL [--base-url URL]")
	case f.openAPI != "":
		return a.addAPI(ctx, f, args[0])
	case f.baseURL != "":
		return terminal.Usagef("--base-url is for --openapi; an MCP server's URL follows its name")
	case len(args) > 0 && terminal.IsURL(args[0]):
		return terminal.Usagef("the server's name comes first, as in: toolbus add NAME URL")
	case dash < 0 && len(args) == 1 && isPaste(args[0]):
		return a.addPasted(ctx, f, "", args[0])
	case dash < 0 && len(args) == 2 && isPaste(args[1]):
		return a.addPasted(ctx, f, args[0], args[1])
	case dash < 0 && len(args) == 2:
		entry, err = f.httpEntry(args[1])
	case dash == 1 && len(args) > 1:
		entry, err = f.stdioEntry(args[1], args[2:])
	default:
		return terminal.Usagef("usage: toolbus add NAME URL, or toolbus add NAME [--env NAME=VALUE] -- COMMAND [ARG...], or toolbus add [NAME] JSON")
	}
	if err != nil {
		return err
	}
	return a.addServers(f, []hosts.Pasted{{Name: args[0], Entry: rawjson.MustMarshal(entry)}}, entry.Command, entry.Dir)
}

// addServers adds all the servers to the config, or none. A dry run may show the values in public.
func (a *app) addServers(f *addFlags, servers []hosts.Pasted, public ...string) error {
	var names []string
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return a.editConfig(strings.Join(names, ", "), f.dryRun, "Added %q to %s", "%q is already in %s", func(path string, doc []byte) ([]byte, error) {
		for _, s := range servers {
			var err error
			doc, err = fileedit.AddServer(path, doc, s.Name, s.Entry, f.replace)
			if errors.Is(err, fileedit.ErrServerExists) {
				err = fmt.Errorf("%w; choose another name, or give --replace", err)
			}
			if err != nil {
				return nil, err
			}
		}
		c, err := config.Parse(path, doc)
		if err != nil {
			return nil, err
		}
		for _, warning := range c.Warnings {
			a.screen.Say("%s", warning)
		}
		for _, name := range names {
			if s, _ := c.Server(name); s.Problem != nil {
				a.screen.Say("%q cannot be used yet: %v", name, s.Problem)
			}
		}
		return doc, nil
	}, public...)
}

func (f *addFlags) httpEntry(url string) (addedEntry, error) {
	if !terminal.IsURL(url) && !strings.HasPrefix(url, "${") {
		return addedEntry{}, terminal.Usagef("a server's URL starts with http:// or https://; put -- before a command")
	}
	if len(f.env) > 0 {
		return addedEntry{}, terminal.Usagef("--env is for a -- COMMAND; a URL takes its keys from --header or --bearer-env")
	}
	headers, err := f.writtenHeaders()
	return addedEntry{URL: url, Headers: headers}, err
}

// writtenHeaders returns the entry's "headers", in which a variable stays a variable.
func (f *addFlags) writtenHeaders() (map[string]string, error) {
	written := headerFlags{lines: f.lines}
	if f.bearerEnv != "" {
		if !variables.IsName(f.bearerEnv) {
			return nil, terminal.Usagef("--bearer-env takes the name of a variable, without a $")
		}
		written.lines = append(written.lines, "Authorization: Bearer ${"+f.bearerEnv+"}")
	}
	header, err := written.header()
	headers := map[string]string{}
	for name, values := range header {
		if len(values) > 1 {
			return nil, terminal.Usagef("the header %s is given twice; give it once", name)
		}
		headers[name] = values[0]
	}
	return headers, err
}

// stdioEntry returns an entry that means, from any folder, what the command line means in this one.
func (f *addFlags) stdioEntry(command string, args []string) (addedEntry, error) {
	if len(f.lines) > 0 || f.bearerEnv != "" {
		return addedEntry{}, terminal.Usagef("--header and --bearer-env are for a URL; a -- COMMAND takes its keys from --env")
	}
	if terminal.IsURL(command) {
		return addedEntry{}, terminal.Usagef("a URL takes no -- before it, as in: toolbus add NAME URL")
	}
	entry := addedEntry{Command: command, Args: args, Env: map[string]string{}}
	values := slices.Clone(args)
	for _, pair := range f.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return addedEntry{}, terminal.Usagef("--env takes NAME=VALUE, as in --env 'TOKEN=${TOKEN}'")
		}
		entry.Env[name], values = value, append(values, value)
	}
	here, err := os.Getwd()
	if err != nil {
		return addedEntry{}, terminal.Usagef("cannot find the working folder: %w", err)
	}
	if filepath.Base(command) != command && !filepath.IsAbs(command) && !strings.HasPrefix(command, "~") && !strings.HasPrefix(command, "${") {
		entry.Command = filepath.Join(here, command)
	}
	if slices.ContainsFunc(values, namesLocalPath) {
		entry.Dir = here
	}
	return entry, nil
}

// namesLocalPath reports whether an argument, or the value of a --flag=value, is a path from the working folder.
func namesLocalPath(arg string) bool {
	path := arg[strings.IndexByte(arg, '=')+1:]
	_, err := os.Lstat(path)
	slashed := filepath.ToSlash(path)
	return !filepath.IsAbs(path) && (err == nil || strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../"))
}
