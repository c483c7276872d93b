package hub

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Mode says what a Hub is for, and so which guards stand before its servers.
type Mode int

const (
	// Serve is for a model's calls. It has every guard: the scan, pins, rules, rate limits, flow, redaction and the audit log.
	Serve Mode = iota

	// Inspect is for listing, searching and checking. It has the guards of Serve, but no audit log,
	// and it opens a config with mistaken rules, so that they can be shown.
	Inspect

	// Direct is for the requests that a person makes of single servers, one in each process. It applies only
	// rules, "readOnly" and rate limits, which it counts across processes, and writes the audit log. It has no gateway.
	Direct
)

// Options are the settings of a [Hub] that are not in its config.
// The zero value serves with every guard, and keeps its files in Toolbus's folder, as the command does.
type Options struct {
	Mode Mode

	// HTTP says that callers come over HTTP, through [Hub.Attach]. The config's "auth" then applies, Hubs
	// on one Redis are replicas of each other, and no error quotes a server's standard error.
	HTTP bool

	// HostSession says that the parent of this process is the host whose calls it serves. Flow state is then shared
	// with that host's other processes alone, and ends with them: see [Hub.LeaveHostSession].
	// It has no effect if the config names a Redis, through which a caller's state is shared among all processes.
	HostSession bool

	// Locked pins nothing new: only what the lock file already holds is served.
	Locked bool

	// Inherit gives each command this process's folder and whole environment, and its client's roots,
	// as if the client had started it. It is for [Hub.Server] and [Hub.Bridge].
	Inherit bool

	// Keep, if not nil, lets servers run in keepers, which outlive this process. Nil keeps nothing.
	Keep *KeepOptions

	// Without names servers that [Hub.Handler] leaves out, such as those that a host reaches in another way.
	Without []string

	// NoScripts keeps the tool that runs scripts out of [Hub.Handler], whatever the config says.
	NoScripts bool

	// ListWait is how long a list waits for a server whose catalog is not known yet.
	// Zero means nearly as long as the client is known to wait, or 5 seconds over HTTP.
	ListWait time.Duration

	// Info names the gateway to its clients. The default name is "toolbus".
	Info mcp.Implementation

	// Overrides take the place of settings in the servers' entries.
	Overrides Overrides

	// Logger hears what happens to servers and calls, with no secrets. Nil means [slog.Default].
	Logger *slog.Logger

	// Report is told, in a sentence, what the operator should mend. Nil logs it as a warning.
	Report func(message string)

	// Secrets is given each secret that the Hub learns, so that the program can keep them out of its own output.
	Secrets *Secrets

	// ConfigFlag is the path that the commands which messages suggest give to --config.
	// They give it in full, since a person runs them in another folder than a host does.
	// By default it is the config's path, unless that is the usual one.
	ConfigFlag string

	// Trace, if not nil, is given each message to and from a server. It may hold secrets.
	Trace func(sent bool, message []byte)

	// Stderr, if not nil, returns where one server's standard error goes. It may hold secrets.
	Stderr func() io.Writer

	// Inner and Outer, if not nil, wrap each server below and above its guards.
	Inner, Outer func(s config.Server, next mcp.Handler) mcp.Handler

	// OnCall, if not nil, hears what the guards decided about each call. See [guard.Config].
	OnCall func(context.Context, audit.Record)

	// Approve asks the person about a call that a rule holds back, in the mode [Direct].
	// If it returns nil the call is made; else the call fails with that error. Without it the call is refused.
	Approve func(context.Context, guard.Approval) error

	// Browser, if not nil, lets [Hub.Server] and [Hub.Bridge] log in when a server demands it.
	Browser func(config.Server) *auth.Browser
}

// Overrides are settings for every server, such as a command line gives. A zero field leaves the entry's own.
type Overrides struct {
	Protocol  string              // one of [mcp.Versions]
	MessageMB int                 // the limit on each message
	Header    http.Header         // added to each request; only for servers at a URL
	Search    *gateway.SearchMode // when tools are found by search
	Roots     []string            // folders; only for [Hub.Server] and [Hub.Connect]
}

func (o Options) withDefaults(cfg *config.Config) Options {
	o.Info.Name = cmp.Or(o.Info.Name, "toolbus")
	o.Secrets = cmp.Or(o.Secrets, NewSecrets())
	o.Logger = o.Secrets.logger(cmp.Or(o.Logger, slog.Default()))
	if logger := o.Logger; o.Report == nil {
		o.Report = func(message string) { logger.Warn(message) }
	}
	if usual, _ := config.Path(""); o.ConfigFlag == "" && cfg.Path != usual {
		o.ConfigFlag = cfg.Path
	}
	if full, err := config.Path(o.ConfigFlag); o.ConfigFlag != "" && err == nil {
		o.ConfigFlag = full
	}
	return o
}
