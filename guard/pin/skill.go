package pin

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const skillScheme = "skill://"

// manifestOf returns the entries of a skill's files by their URIs. It is empty for a dynamic skill.
func manifestOf(skill []byte) map[string][]byte {
	files := map[string][]byte{}
	for file := range rawjson.Elements(rawjson.Get(skill, "resources")) {
		files[rawjson.String(rawjson.Get(file, "uri"))] = file
	}
	return files
}

func isDynamic(skill []byte) bool { return rawjson.String(rawjson.Get(skill, "resources")) == dynamic }

// skillChanges counts all but the order of the files. A pinned entry cannot be served for another, since no file would fit it.
func skillChanges(pinned, offered []byte) (changes []compat.Change) {
	add := func(summary string, path ...string) {
		changes = append(changes, compat.Change{Path: path, Summary: summary, Breaking: true})
	}
	for _, member := range differingMembers(pinned, offered) {
		if member == "frontmatter" || member == "digest" || member == "resources" && isDynamic(pinned) != isDynamic(offered) {
			add("has changed", member)
		}
	}
	before := manifestOf(pinned)
	now := manifestOf(offered)
	for _, uri := range slices.Sorted(maps.Keys(now)) {
		if before[uri] == nil {
			add("is new", "resources", uri)
		} else if !bytes.Equal(before[uri], now[uri]) {
			add("has changed", "resources", uri)
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(before)) {
		if now[uri] == nil {
			add("is gone", "resources", uri)
		}
	}
	return changes
}

// plainURI returns a URI without the spellings that a server may take for the same.
func plainURI(uri string) string {
	if i := strings.IndexAny(uri, "?#"); i >= 0 {
		uri = uri[:i]
	}
	return path.Clean(strings.ToLower(unescaped(uri)))
}

// unescaped takes a stray % as itself.
func unescaped(uri string) string {
	if plain, err := url.PathUnescape(uri); err == nil {
		return plain
	}
	return uri
}

// encloses reports whether a plain URI is that of a skill's directory, or lies in it.
func encloses(skillURI, plain string) bool {
	return strings.HasPrefix(plain+"/", path.Dir(plainURI(skillURI))+"/")
}

// mayBeInSkill reports whether a request reads from a server with skills. One that has
// shown none is asked only about a skill:// URI, and only for its discovery: it may not bear an unknown method.
func (p *Pinned) mayBeInSkill(ctx context.Context, s *view, req *mcp.Request) (bool, error) {
	listed := s.latest[skillKind].Load()
	if len(p.pins(s).pinned(skillKind)) > 0 || listed != nil && len(listed.definitions) > 0 {
		return true, nil
	}
	if !hasScheme(req.Name, skillScheme) {
		return false, nil
	}
	found, err := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta).discover(ctx)
	return found == nil || declares(found, skillKind), err
}

// HasDigest reports whether a pinned skill gives the digest of a resource, which must then reach the caller in ctx unaltered.
func (p *Pinned) HasDigest(ctx context.Context, uri string) bool {
	name := p.lock.redactions.hideText(uri)
	plain := plainURI(name)
	for skillURI, skill := range p.pins(p.view(ctx)).pinned(skillKind) {
		if encloses(skillURI, plain) && entryOf(skill, name) != nil {
			return true
		}
	}
	return false
}

// entryOf returns a skill's entry for a file, or nil. A model that follows a relative path need not escape it as the server does.
func entryOf(skill []byte, uri string) []byte {
	files := manifestOf(skill)
	if entry := files[uri]; entry != nil {
		return entry
	}
	for _, listed := range slices.Sorted(maps.Keys(files)) {
		if unescaped(listed) == unescaped(uri) {
			return files[listed]
		}
	}
	return nil
}

// skillsAround returns the served skills that a URI lies in. It fails if there are only withheld ones,
// and with the server's error if that has no skills. It refuses none on the strength of an earlier list.
func (p *Pinned) skillsAround(ctx context.Context, s *view, req *mcp.Request, uri string) ([][]byte, error) {
	listed, err := p.recent(ctx, s, req, skillKind)
	if catalog.LacksMethod(err) && len(p.pins(s).pinned(skillKind)) > 0 {
		listed = &judgement{}
	} else if err != nil {
		return nil, err
	}
	served, withheld := p.enclosing(s, listed, uri)
	if withheld == nil {
		return served, nil
	}
	p.lock.catchUp(p.name) // It may have been approved a moment ago.
	if listed, err = p.relist(catalog.ForCall(ctx), s, req, skillKind, nil); err != nil {
		return nil, withheld
	}
	return p.enclosing(s, listed, uri)
}

// enclosing is skillsAround for one list.
func (p *Pinned) enclosing(s *view, listed *judgement, uri string) (served [][]byte, withheld error) {
	plain := plainURI(p.lock.redactions.hideText(uri))
	for _, d := range listed.definitions {
		if !encloses(d.name, plain) {
			continue
		}
		if v := listed.verdicts[d.name]; v.served == nil {
			withheld = p.withholdSkill(v)
		} else {
			served = append(served, v.pinned)
		}
	}
	pins := p.pins(s)
	for name := range pins.pinned(skillKind) {
		if _, isListed := listed.verdicts[name]; !isListed && encloses(name, plain) {
			served = append(served, pins.forms(skillKind, name)...)
		}
	}
	if served == nil {
		return nil, withheld
	}
	return served, nil
}

func (p *Pinned) withholdSkill(v verdict) error {
	why := "it is new"
	if v.pinned != nil {
		why = "it has changed"
	} else if _, blocked := scan.Blocks(v.offered.raw); blocked {
		why = "the scan found something suspect in its entry"
	}
	return p.withhold(skillKind, v.offered.name, why)
}

// getSkill holds an entry to its pin. One that no list has shown has no first use, since a server could then add skills at any time.
func (p *Pinned) getSkill(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	s := p.view(ctx)
	from := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta)
	if err := p.trustOnFirstUse(ctx, s, from); err != nil {
		return nil, err
	}
	res, err := p.next.ServeMCP(ctx, req)
	if err != nil || res.Type == mcp.InputRequired {
		return res, err
	}
	entry := res.Fields.Get("skill")
	if rawjson.Kind(entry) != '{' || !jsontext.Value(entry).IsValid(rawjson.Options) {
		return nil, mcp.Errorf(mcp.CodeInternal, "the server's answer holds no valid skill")
	}
	v, err := p.judgeUnlisted(ctx, s, skillKind, from.define(skillKind, entry))
	if err != nil {
		return nil, err
	} else if v.served == nil {
		return nil, p.withholdSkill(v)
	}
	pinned := *res
	pinned.Fields = mcp.Object{{Name: "skill", Value: v.served}}
	for _, hint := range []string{"ttlMs", "cacheScope"} {
		if value := res.Fields.Get(hint); value != nil {
			pinned.Fields = pinned.Fields.With(hint, value)
		}
	}
	return &pinned, nil
}

// readSkillFile serves a read that may be of a skill's file.
func (p *Pinned) readSkillFile(ctx context.Context, s *view, req *mcp.Request) (*mcp.Result, error) {
	skills, err := p.skillsAround(ctx, s, req, req.Name)
	if _, isWithheld := errors.AsType[*WithheldError](err); isWithheld {
		return nil, err
	} else if _, refused := errors.AsType[*mcp.Error](err); refused && !p.isInPinnedSkill(s, req.Name) {
		return p.next.ServeMCP(ctx, req) // It offers no skills, whatever its URIs look like.
	} else if err != nil {
		return nil, err
	}
	if skills == nil && strings.HasSuffix(req.Name, "/"+mcp.SkillFileName) {
		if skills, err = p.currentSkill(ctx, req, req.Name); err != nil {
			return nil, err
		}
	}
	if skills == nil && !hasScheme(req.Name, skillScheme) {
		return p.next.ServeMCP(ctx, req)
	}
	res, err := p.next.ServeMCP(ctx, req)
	if err != nil || res.Type == mcp.InputRequired {
		return res, err
	}
	parts := slices.DeleteFunc(partsOf(res), func(part []byte) bool { return len(part) == 0 })
	name := p.lock.redactions.hideText(req.Name)
	fits := func(skill []byte) bool { return isDynamic(skill) || isFile(entryOf(skill, name), parts) }
	if skills != nil && !slices.ContainsFunc(skills, fits) {
		// The skill may have changed. If no list shows it, only this brings the change to a review.
		current, err := p.currentSkill(ctx, req, rawjson.String(rawjson.Get(skills[0], "uri")))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(current, fits) {
			return nil, p.withhold(flaggedKind, req.Name, "it is not as the skill's pinned list of files has it")
		}
	}
	if err := p.scanSkillFile(ctx, s, req, bytes.Join(parts, []byte("\n"))); err != nil {
		return nil, err
	}
	return res, nil
}

func (p *Pinned) isInPinnedSkill(s *view, uri string) bool {
	plain := plainURI(uri)
	for name := range p.pins(s).pinned(skillKind) {
		if encloses(name, plain) {
			return true
		}
	}
	return false
}

// currentSkill gets the entry of a SKILL.md for the client of a read. It returns nil if the server says that it is no skill.
func (p *Pinned) currentSkill(ctx context.Context, read *mcp.Request, uri string) ([][]byte, error) {
	params := mcp.Object{{Name: "uri", Value: rawjson.Quote(uri)}}
	res, err := p.getSkill(ctx, &mcp.Request{Method: mcp.MethodGetSkill, Params: params, Meta: read.Meta})
	if err == nil {
		return [][]byte{res.Fields.Get("skill")}, nil
	}
	_, isWithheld := errors.AsType[*WithheldError](err)
	if _, refused := errors.AsType[*mcp.Error](err); refused && !isWithheld {
		return nil, nil
	}
	return nil, err
}

// isFile reports whether the parts of a read are the file that an entry of a manifest, which may be nil, describes. An empty file has none.
func isFile(entry []byte, parts [][]byte) bool {
	var file mcp.SkillFile
	return len(parts) <= 1 && rawjson.Unmarshal(entry, &file) == nil && file.Verify(mcp.ResourceContents{Blob: slices.Concat(parts...)}) == nil
}

// scanSkillFile refuses a file that the scan blocks, until a person has approved that very content.
func (p *Pinned) scanSkillFile(ctx context.Context, s *view, req *mcp.Request, content []byte) error {
	var passages []string
	for _, f := range scan.SkillFile(content) {
		if f.Severity == scan.Block {
			passages = append(passages, f.Kind+": "+f.Excerpt)
		} else {
			s.log.names("a skill's file has wording that may be harmful, and is served", f.Kind, []string{p.lock.redactions.hideText(req.Name)})
		}
	}
	if passages == nil {
		return nil
	}
	flagged := struct {
		URI      string   `json:"uri"`
		Digest   string   `json:"digest"`
		Passages []string `json:"suspect"`
	}{req.Name, mcp.NewSkillFile(req.Name, content).Digest, passages}
	d := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta).define(flaggedKind, rawjson.MustMarshal(flagged))
	v, err := p.judgeUnlisted(ctx, s, flaggedKind, d)
	if err == nil && v.served == nil {
		return p.withhold(flaggedKind, req.Name, "the scan found something suspect in it")
	}
	return err
}

// readDirectory lists, of a skill's directory, only what its pinned manifest has.
func (p *Pinned) readDirectory(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	skills, err := p.skillsAround(ctx, p.view(ctx), req, req.Params.Text("uri"))
	if err != nil && !catalog.LacksMethod(err) {
		return nil, err
	}
	res, err := p.listResources(ctx, req)
	if err != nil || res.Type == mcp.InputRequired || skills == nil || slices.ContainsFunc(skills, isDynamic) {
		return res, err
	}
	known := map[string]bool{}
	for _, skill := range skills {
		for uri := range manifestOf(skill) {
			for at := plainURI(uri); !known[at]; at = path.Dir(at) {
				known[at] = true
			}
		}
	}
	children := slices.DeleteFunc(slices.Collect(rawjson.Elements(res.Fields.Get("resources"))), func(child []byte) bool {
		return !known[plainURI(p.lock.redactions.hideText(rawjson.String(rawjson.Get(child, "uri"))))]
	})
	return withResources(res, children), nil
}
