package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub/internal/hostsession"
	"github.com/toolbus-mcp/toolbus/hub/internal/identity"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/script"
)

// A Hub is a config at work: its servers, behind their guards. It is safe for concurrent use.
type Hub struct {
	options Options        // with the defaults filled in
	opened  *config.Config // as it was at Open, for the settings that no reload changes

	redis   *redis.Client  // nil unless the config names one, and it is needed
	guards  *guards        // nil in the mode Direct
	gate    *identity.Gate // nil unless the config's "auth" guards an HTTP endpoint
	gateway *gateway.Gateway
	runner  *script.Runner
	mounts  *mounts
	mirrors mirrorSet

	session     atomic.Pointer[hostsession.Member] // nil unless it is in a host's session
	credentials credentialFeed
	current     atomic.Pointer[config.Config]
	refusedEdit atomic.Pointer[error] // see ConfigError
	mounting    sync.Once
	connecting  sync.Mutex // guards redis in the modes that open it late

	life       context.Context // ends at Close
	stop       context.CancelFunc
	background sync.WaitGroup

	changing    sync.Mutex // makes one step of each of the first mounting, a reload and Close
	mounted     bool
	followsPins bool
}

// Open returns a Hub for cfg, which must not be changed afterwards. It starts no server: each starts
// when a request needs it. The end of ctx does not close the Hub.
//
// It returns a [*SetupError] if cfg cannot be put to work, as when a rule names an argument that its tool lacks.
func Open(ctx context.Context, cfg *config.Config, opts Options) (*Hub, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	h := &Hub{options: opts.withDefaults(cfg), opened: cfg}
	h.current.Store(cfg)
	h.life, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.options.Secrets.Add(cfg.Auth.Secrets()...)
	if opts.Mode == Direct {
		return h, nil
	}
	if err := h.open(cfg); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// open sets up the guards, the gate and an empty gateway.
func (h *Hub) open(cfg *config.Config) error {
	serves := h.options.Mode == Serve
	if serves {
		if err := Check(cfg, ""); err != nil {
			return err
		}
	}
	if err := h.openGuards(cfg); err != nil {
		return err
	}
	if serves {
		if err := h.checkKnown(cfg); err != nil {
			return err
		}
		h.guards.rules.Report = func(err error) {
			h.report("error in the config, so a rule does not do what it says: %v", err)
		}
		if err := h.openGate(cfg); err != nil {
			return err
		}
	}
	settings := gateway.Config{Info: h.options.Info, ListWait: h.options.ListWait, Logger: h.options.Logger}
	settings.CacheDir, _ = files.HomePath(catalogFolder) // With no home there is no cache.
	if h.isReplica() {
		settings.Bus = h.redis.Bus()
		settings.Key = h.redis.Key
	}
	h.gateway = gateway.New(settings)
	h.runner = script.New(script.Config{Logger: h.options.Logger})
	h.mounts = &mounts{hub: h, scripts: config.ScriptsNever, profiles: map[string]*liveProfile{}}
	h.followLogins()
	if serves {
		h.startCleanup()
	}
	return nil
}

// Check returns an error if cfg asks for a protection that a Hub would not give, or lacks the profile.
// The profile "" is always there.
func Check(cfg *config.Config, profile string) error {
	if len(cfg.Unenforced) > 0 {
		return setupErrorf("%s asks for what this version cannot enforce:\n  %s\nTake that out.", cfg.Path, strings.Join(cfg.Unenforced, "\n  "))
	}
	if _, ok := cfg.Profiles[profile]; ok || profile == "" {
		return nil
	}
	return missingProfile(cfg, profile)
}

func missingProfile(cfg *config.Config, profile string) error {
	if closest, ok := names.Closest(profile, slices.Sorted(maps.Keys(cfg.Profiles))); ok {
		return setupErrorf("%s has no profile %q; did you mean %q?", cfg.Path, profile, closest)
	}
	return setupErrorf(`%s has no profile %q; add it under "profiles"`, cfg.Path, profile)
}

// Handler returns every server as one, with tools and prompts named SERVER__NAME, or the part
// that a profile chooses. It follows each reload, and shows nothing while its profile is gone.
// If the config has no such profile now, each request fails with an error that says so.
func (h *Hub) Handler(profile string) mcp.Handler {
	handler, err := h.handler(profile)
	if err != nil {
		return deadConn{err}
	}
	return h.patient(handler)
}

func (h *Hub) handler(profile string) (mcp.Handler, error) {
	if h.gateway == nil {
		return nil, errNoGateway
	}
	h.mounting.Do(h.mount)
	switch {
	case profile == "" && h.gate == nil:
		return h.gateway, nil
	case profile == "":
		return h.mounts.profile(rootProfile), nil
	}
	if p := h.mounts.profile(profile); p != nil && profile != rootProfile {
		return p, nil
	}
	return nil, missingProfile(h.current.Load(), profile)
}

// mount fills the gateway. That waits for the first Handler, since a program that wants one server needs none of it.
func (h *Hub) mount() {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.life.Err() != nil {
		h.mounts.applyProfiles(h.sharesOf(h.current.Load()))
		return
	}
	h.mounted = true
	h.mounts.apply(h.current.Load())
	h.startFollowingPins()
}

// startFollowingPins has approvals take effect from now on. The caller holds h.changing.
func (h *Hub) startFollowingPins() {
	if h.options.Mode == Serve && !h.followsPins && h.life.Err() == nil {
		h.followsPins = true
		h.background.Go(h.followPins)
	}
}

// Parts are what a Hub is made of, for a program that shows or measures them. The Hub closes them.
// All are zero in the mode [Direct].
type Parts struct {
	Gateway   *gateway.Gateway // empty until the first call of [Hub.Handler] or [Hub.Attach]
	Guard     *guard.Guard
	Pins      *pin.Lock
	Redis     *redis.Client // nil unless the config names one
	AuditPath string        // empty if calls are not logged
}

// Parts returns the Hub's parts.
func (h *Hub) Parts() Parts {
	if h.guards == nil {
		return Parts{}
	}
	return Parts{Gateway: h.gateway, Guard: h.guards.Guard, Pins: h.guards.pins, Redis: h.redis, AuditPath: h.guards.auditPath}
}

// Close ends the gateway's servers without waiting for their calls, and closes the audit log and Redis.
// Close the connections from [Hub.Server], [Hub.Connect] and [Hub.Dial] first.
func (h *Hub) Close() error {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.life.Err() != nil {
		return nil
	}
	h.stop()
	h.background.Wait()
	var err error
	if h.gateway != nil {
		err = h.runner.Close() // First, so that its scripts can still cancel their calls.
		err = errors.Join(err, h.gateway.Close())
	}
	if h.guards != nil && h.guards.audit != nil {
		err = errors.Join(err, h.guards.audit.Close())
	}
	if h.redis != nil {
		h.redis.Close()
	}
	return err
}

func (h *Hub) report(format string, args ...any) {
	h.options.Report(h.options.Secrets.Replace(fmt.Sprintf(format, args...)))
}
