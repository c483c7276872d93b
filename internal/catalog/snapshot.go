package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// snapshotVersion is the format of a stored snapshot. A file of any other is fetched anew, as a damaged one is.
const snapshotVersion = 1

// A Snapshot is a server's discovery and lists, exactly as one client got them through the server's guards.
// Unlike a [Catalog], it repairs and renames nothing.
type Snapshot struct {
	stamp     string
	discovery *mcp.Result
	lists     [Kinds]*mcp.Result // nil for one that the server lacks
}

// TakeSnapshot discovers and lists the server for the client that meta describes.
func TakeSnapshot(ctx context.Context, server mcp.Handler, meta mcp.Object, logger *slog.Logger) (*Snapshot, error) {
	return takeSnapshot(ctx, withMeta(server, meta), logger, func() {}, func() {})
}

// takeSnapshot calls discovered before it asks for any list, and listedTools once it has the first.
func takeSnapshot(ctx context.Context, server mcp.Handler, logger *slog.Logger, discovered, listedTools func()) (*Snapshot, error) {
	var filters filterSet
	found, err := server.ServeMCP(filters.collect(ctx), &mcp.Request{Method: mcp.MethodDiscover})
	if err != nil {
		return nil, err
	}
	discovered()
	s := &Snapshot{discovery: found, stamp: filters.stamp(ctx)}
	for k := range Kinds {
		if k != Tools && !k.DeclaredIn(found.Fields.Get("capabilities")) { // Some servers have tools without declaring them.
			continue
		}
		if s.lists[k], err = wholeList(ctx, server, k, logger); err != nil && !LacksMethod(err) {
			return nil, err
		}
		if k == Tools {
			listedTools()
		}
	}
	return s, nil
}

// wholeList returns a list on one page.
func wholeList(ctx context.Context, server mcp.Handler, k Kind, logger *slog.Logger) (*mcp.Result, error) {
	first, err := server.ServeMCP(ctx, &mcp.Request{Method: k.Method()})
	if err != nil || rawjson.IsNull(first.Fields.Get("nextCursor")) {
		return first, err
	}
	entries, err := Read(ctx, server, k, logger)
	if err != nil {
		return nil, err
	}
	return &mcp.Result{Meta: first.Meta, Fields: first.Fields.Without("nextCursor").With(k.Member(), rawjson.Array(entries))}, nil
}

// answer returns the server's answer to a discovery, or to a request for a list.
func (s *Snapshot) answer(method string) (*mcp.Result, error) {
	res := s.discovery
	if k, isList := KindOf(method); isList {
		res = s.lists[k]
	}
	if res == nil {
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "the server has no method %q", method)
	}
	return res, nil
}

// changedLists returns the kinds whose entries differ between two snapshots.
func (s *Snapshot) changedLists(other *Snapshot) (changed []Kind) {
	for k := range Kinds {
		if !bytes.Equal(s.entries(k), other.entries(k)) {
			changed = append(changed, k)
		}
	}
	return changed
}

func (s *Snapshot) entries(k Kind) []byte {
	if s.lists[k] == nil {
		return nil
	}
	return s.lists[k].Fields.Get(k.Member())
}

// Equal reports whether two snapshots have the same discovery and the same entries.
func (s *Snapshot) Equal(other *Snapshot) bool {
	return s.changedLists(other) == nil && bytes.Equal(encodeResult(s.discovery), encodeResult(other.discovery))
}

// Save writes s to a file.
func (s *Snapshot) Save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file := mcp.Object{
		{Name: "version", Value: rawjson.MustMarshal(snapshotVersion)},
		{Name: "stamp", Value: rawjson.Quote(s.stamp)},
		{Name: "discovery", Value: encodeResult(s.discovery)},
	}
	for k, list := range s.lists {
		encoded := json.RawMessage("null")
		if list != nil {
			encoded = encodeResult(list)
		}
		file = file.With(Kind(k).Member(), encoded)
	}
	return files.WriteAtomic(path, file.JSON(), 0o600)
}

// loadSnapshot returns the snapshot in a file and when it was saved, or nil.
func loadSnapshot(path string) (*Snapshot, time.Time) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}
	}
	data, err := os.ReadFile(path)
	var head struct {
		Version int    `json:"version"`
		Stamp   string `json:"stamp"`
	}
	if err != nil || rawjson.Unmarshal(data, &head) != nil || head.Version != snapshotVersion {
		return nil, time.Time{}
	}
	file := mcp.Split(data)
	s := &Snapshot{stamp: head.Stamp, discovery: decodeResult(file.Get("discovery"))}
	if s.discovery == nil {
		return nil, time.Time{}
	}
	if Skills.DeclaredIn(s.discovery.Fields.Get("capabilities")) && file.Get(Skills.Member()) == nil { // A release that knew no skills wrote it.
		return nil, time.Time{}
	}
	for k := range Kinds {
		s.lists[k] = decodeResult(file.Get(k.Member()))
	}
	markUsed(path)
	return s, info.ModTime()
}

func encodeResult(res *mcp.Result) json.RawMessage {
	return res.Fields.With("_meta", res.Meta.JSON()).JSON()
}

func decodeResult(data json.RawMessage) *mcp.Result {
	if rawjson.Kind(data) != '{' {
		return nil
	}
	members := mcp.Split(data)
	return &mcp.Result{Fields: members.Without("_meta"), Meta: mcp.Split(members.Get("_meta"))}
}
