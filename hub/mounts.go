package hub

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/search/embed"
)

// mounts keeps a gateway in step with a config. One goroutine calls apply, and any may call profile.
type mounts struct {
	hub     *Hub
	servers map[string]string // the fingerprint of each that is mounted
	search  config.Search
	scripts config.Scripts // what the gateway offers now

	mu       sync.Mutex
	profiles map[string]*liveProfile // also those that are gone, since connections hold on to them
}

// apply leaves alone the servers and profiles that have not changed.
func (m *mounts) apply(c *config.Config) {
	for name := range m.servers {
		if s, ok := c.Server(name); !ok || !m.hub.merges(s) {
			m.hub.gateway.Unmount(name)
		}
	}
	m.applyProfiles(m.hub.sharesOf(c)) // Before the mounts, so that a profile that was narrowed never shows a new server.
	search := c.Search
	if mode := m.hub.options.Overrides.Search; mode != nil {
		search.Mode = *mode
	}
	if !reflect.DeepEqual(m.search, search) {
		m.search = search
		m.hub.gateway.SetSearch(m.hub.searchSettings(search))
	}
	m.applyScripts(c.Scripts)
	mounted := map[string]string{}
	for _, s := range c.Servers {
		if !m.hub.merges(s) {
			continue
		}
		_, rootsErr := configuredRoots(s) // A folder that was missing may be there now.
		fingerprint := fmt.Sprint(s.Key(), s.Timeout, rootsErr, apiFilesStamp(s))
		if fingerprint != m.servers[s.Name] {
			if err := m.mount(s); err != nil {
				m.hub.report("%v", err)
				continue
			}
		}
		mounted[s.Name] = fingerprint
	}
	m.servers = mounted
}

// merges reports whether s belongs in the gateway.
func (h *Hub) merges(s config.Server) bool {
	return !s.Disabled && !s.WrappedOnly && !slices.Contains(h.options.Without, s.Name)
}

// mount mounts even a server that cannot be dialled, so that a call to it says why.
func (m *mounts) mount(s config.Server) error {
	conn, err := m.hub.Dial(s)
	if err != nil {
		conn = deadConn{err}
	}
	return m.hub.gateway.Mount(m.hub.offerLogin(s, m.hub.mountable(s, conn)))
}

// searchSettings also hides the endpoint's secrets from now on.
func (h *Hub) searchSettings(c config.Search) gateway.Search {
	s := gateway.Search{Mode: c.Mode, MaxTools: c.MaxTools, MaxTokens: c.MaxTokens, Keep: c.Keep, ReadOnly: c.ReadOnly}
	if e := c.Embeddings; e.URL != "" {
		h.options.Secrets.Add(e.Secrets...)
		s.Embedder = embed.Client{URL: e.URL, Model: e.Model, APIKey: e.APIKey}
		s.EmbedderKey = e.URL + " " + e.Model
	}
	return s
}
