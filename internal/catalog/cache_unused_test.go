package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyUnusedCachesAreRemoved(t *testing.T) {
	const day = 24 * time.Hour
	dir := t.TempDir()
	id := strings.Repeat("a", 24)
	catalogFile := func(server string) string {
		s := &Server{}
		s.config.Name = server
		s.config.CacheDir = dir
		s.config.CacheKey = "key"
		return s.cachePath("", Plain)
	}
	readCatalog, readSnapshot := catalogFile("read"), filepath.Join(dir, "single", id, id+".json")
	cases := []struct {
		path, content string
		age           time.Duration
		stays         bool
	}{
		{catalogFile("my.files"), `{"version":1}`, 32 * day, false},
		{filepath.Join(dir, "single", id, "any-"+id+".json"), "{}", 32 * day, false},
		{catalogFile("recent"), "{}", 30 * day, true},
		{readCatalog, `{"version":2}`, 90 * day, true},
		{readSnapshot, `{"version":1,"discovery":{}}`, 90 * day, true},
		{filepath.Join(dir, "my-notes.json"), "{}", 90 * day, true},
		{filepath.Join(dir, "backup", "db-"+id+".json"), "{}", 90 * day, true},
	}
	for _, c := range cases {
		if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(c.path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(c.path, time.Time{}, time.Now().Add(-c.age)); err != nil {
			t.Fatal(err)
		}
	}
	readCache(readCatalog, "read")
	loadSnapshot(readSnapshot)
	RemoveUnused(t.Context(), dir)
	for _, c := range cases {
		if _, err := os.Stat(c.path); (err == nil) != c.stays {
			t.Errorf("%s: stayed = %v, want %v", c.path, err == nil, c.stays)
		}
	}
	if _, saved := loadSnapshot(readSnapshot); time.Since(saved) <= cacheLife {
		t.Error("reading an old snapshot made it look fresh")
	}
}
