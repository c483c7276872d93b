package catalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/definition"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// cacheVersion is the format of a cached catalog. A file of any other is fetched anew, as a damaged one is.
const cacheVersion = 2

type cacheFile struct {
	Version   int                           `json:"version"`
	Fetched   time.Time                     `json:"fetched"`
	Stamp     string                        `json:"stamp"`
	Discovery json.RawMessage               `json:"discovery"`
	Lists     map[string]json.RawMessage    `json:"lists"`   // repaired, and under the server's own names
	Aliases   map[string]definition.Aliases `json:"aliases"` // by tool
}

// cachePath returns the file for what a server offers a caller and an audience, or "" if it is not cached.
func (s *Server) cachePath(caller string, a Audience) string {
	if s.config.CacheDir == "" || s.config.CacheKey == "" {
		return ""
	}
	key := names.Digest(s.config.CacheKey) + caller
	if a == Drawing {
		key = "pages " + key
	}
	id := names.Digest(key)[:24]
	return filepath.Join(s.config.CacheDir, names.Short(s.config.Name)+"-"+id+".json")
}

// Forget removes from a cache folder the catalogs of a server, for every caller.
func Forget(dir, server string) {
	cached, _ := os.ReadDir(dir) // With no folder there is nothing to remove.
	for _, file := range cached {
		if id, ok := strings.CutPrefix(file.Name(), names.Short(server)+"-"); ok && !strings.Contains(id, "-") {
			os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// readCache returns the catalog in a file, or nil.
func readCache(path, server string) *Catalog {
	data, err := os.ReadFile(path)
	var file cacheFile
	if err != nil || rawjson.Unmarshal(data, &file) != nil || file.Version != cacheVersion {
		return nil
	}
	c := &Catalog{discovery: file.Discovery, fetched: file.Fetched, stamp: file.Stamp, cached: true}
	if c.HasSkills() && file.Lists[Skills.Member()] == nil { // A release that knew no skills wrote it.
		return nil
	}
	markUsed(path)
	for k := range Kinds {
		for raw := range rawjson.Elements(file.Lists[k.Member()]) {
			c.Lists[k].add(server, k, definition.Repaired{Entry: raw})
		}
	}
	for i, tool := range c.Lists[Tools].Entries {
		c.Lists[Tools].Entries[i].Aliases = file.Aliases[tool.Own]
	}
	return c
}

func writeCache(path string, c *Catalog) error {
	var lists mcp.Object
	for k := range Kinds {
		var raws [][]byte
		for _, e := range c.Lists[k].Entries {
			raws = append(raws, mcp.Split(e.Raw).With(k.Key(), rawjson.Quote(e.Own)).JSON())
		}
		lists = lists.With(k.Member(), rawjson.Array(raws))
	}
	aliases := map[string]definition.Aliases{}
	for _, tool := range c.Lists[Tools].Entries {
		if tool.Aliases != nil {
			aliases[tool.Own] = tool.Aliases
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Marshalling would change spaces and escapes, and an unchanged server would then seem to have changed.
	file := mcp.Object{
		{Name: "version", Value: rawjson.MustMarshal(cacheVersion)},
		{Name: "fetched", Value: rawjson.MustMarshal(c.fetched)},
		{Name: "stamp", Value: rawjson.Quote(c.stamp)},
		{Name: "discovery", Value: c.discovery},
		{Name: "lists", Value: lists.JSON()},
		{Name: "aliases", Value: rawjson.MustMarshal(aliases)},
	}
	return files.WriteAtomic(path, file.JSON(), 0o600)
}
