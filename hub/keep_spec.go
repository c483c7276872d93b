package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/keeper"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	keptFolder = "kept"           // in Toolbus's folder
	keptIdle   = 15 * time.Minute // unless the entry has "idle"
)

// A keptSpec is all that a keeper needs to know. It holds secrets.
type keptSpec struct {
	Socket  string
	Status  keeper.Status
	Process process
	Limits  mcp.Limits
	Roots   json.RawMessage // the answer to roots/list, or nil
}

// A process is the part of an entry that decides how its child runs.
type process struct {
	Command          string
	Args, Env, Unset []string
	Dir, Workspace   string
	Protocol         string
	Shared           bool
	Idle             time.Duration
	Sandbox          *config.Sandbox
}

func processOf(s config.Server) process {
	return process{
		Command: s.Command, Args: s.Args, Env: s.Env, Unset: s.Unset, Dir: s.Dir, Workspace: s.PrivateWorkspace,
		Protocol: s.Protocol, Shared: s.Shared, Idle: s.Idle, Sandbox: s.Sandbox,
	}
}

// entry returns the entry that a keeper starts. It is always watched: nobody expects a command to run yesterday's build.
func (p process) entry(name string) config.Server {
	return config.Server{
		Name: name, Command: p.Command, Args: p.Args, Env: p.Env, Unset: p.Unset, Dir: p.Dir, PrivateWorkspace: p.Workspace,
		Shared: p.Shared, Idle: p.Idle, Sandbox: p.Sandbox, Watch: true,
	}
}

// key differs whenever two processes do.
func (p process) key() string {
	sandbox := p.Sandbox
	p.Sandbox = nil // It would be printed as an address.
	return fmt.Sprintf("%#v %#v", p, sandbox)
}

// keptSpec describes the keeper for s.
func (h *Hub) keptSpec(s config.Server, options mcp.DialOptions) (keptSpec, error) {
	dir, err := files.HomePath(keptFolder)
	if err != nil {
		return keptSpec{}, err
	}
	here, err := os.Getwd()
	if err != nil {
		return keptSpec{}, err
	}
	keep := h.options.Keep
	spec := keptSpec{
		Process: processOf(s),
		Limits:  options.Limits,
		Status: keeper.Status{
			Name: s.Name, Config: h.opened.Path, Folder: here, Session: keep.Session, Shared: s.Shared, Idle: cmp.Or(s.Idle, keptIdle),
		},
	}
	if s.Shared || keep.Session != "" { // These belong to no working folder but the server's own.
		spec.Status.Folder = cmp.Or(s.Dir, here)
	}
	spec.Process.Protocol = options.Protocol
	if options.Answer != nil {
		if spec.Roots, err = options.Answer(h.life, mcp.Question{Method: mcp.MethodListRoots}); err != nil {
			return keptSpec{}, err
		}
	}
	entry, _ := h.current.Load().Server(s.Name)
	if h.options.Inherit {
		spec.Process.Env = withoutWindow(s.Env, entry.Env)
	}

	compared := spec.Process
	compared.Env = comparedEnv(spec.Process.Env)
	key := fmt.Sprintf("%s %#v %#v %q %s", compared.key(), spec.Status, spec.Limits, spec.Roots, buildStamp(keep.Command))
	spec.Socket = keeper.Socket(dir, h.opened.Path+"\x00"+s.Name, key)
	return spec, nil
}

// withoutWindow drops the variables that describe one window, except those that the entry names.
// With them no two windows would share a server, and it would act in the first one's name.
func withoutWindow(env, entry []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		isNamed := slices.ContainsFunc(entry, func(own string) bool { return strings.HasPrefix(own, name+"=") })
		return child.DescribesWindow(name) && !isNamed
	})
}

// comparedEnv returns the variables that a child with these of its own would get, in an order that does not depend on the shell's.
func comparedEnv(own []string) []string {
	var env []string
	for _, setting := range child.Inherited(own) {
		if !child.DescribesWindow(setting.Name) && !isLocale(setting.Name) {
			env = append(env, setting.Name+"="+setting.Value)
		}
	}
	env = append(env, own...)
	slices.SortStableFunc(env, func(a, b string) int { // Of two values for one name, the last counts.
		nameA, _, _ := strings.Cut(a, "=")
		nameB, _, _ := strings.Cut(b, "=")
		return strings.Compare(nameA, nameB)
	})
	return env
}

// isLocale reports whether a variable chooses a language. Python, for one, sets
// these for its children, and a script that calls Toolbus must find the same server.
func isLocale(name string) bool {
	return name == "LANG" || name == "LANGUAGE" || strings.HasPrefix(name, "LC_")
}

// buildStamp tells the builds of a keeper's program apart, also those that have no version.
func buildStamp(command []string) string {
	stamp := fmt.Sprintf("%q ", command)
	if info, ok := debug.ReadBuildInfo(); ok {
		stamp += info.Main.Version
	}
	if len(command) > 0 {
		if file, err := os.Stat(command[0]); err == nil {
			stamp += fmt.Sprint(" ", file.Size(), file.ModTime().UnixNano())
		}
	}
	return stamp
}
