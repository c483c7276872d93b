package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A host knows a skill by its server and its URI, and takes the gateway for one server.
// So every skill is listed by its qualified URI, which no change in other servers can move.

const (
	skillScheme    = "skill://"
	skillPageBytes = 1 << 20 // A page of the list ends with the entry that reaches this size.
)

// listSkills answers with one page. Its cursor is the URI of the next page's first skill, which any replica can find.
func (p profile) listSkills(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	started := rawjson.IsNull(req.Params.Get("cursor"))
	fresh := catalog.Skills
	if !started {
		fresh = catalog.Templates // The first page had the servers listed again.
	}
	offerings, err := p.offerings(ctx, fresh)
	if err != nil {
		return nil, err
	}
	prefix, first, _ := unqualify(req.Params.Text("cursor"))
	var page [][]byte
	size := 0
	for _, o := range offerings {
		for _, e := range o.Lists[catalog.Skills].Entries {
			if !p.showsURI(o.upstream, e.Own) {
				continue
			}
			if started = started || o.short == prefix && e.Own == first; !started {
				continue
			}
			if size >= skillPageBytes {
				res := listResult(catalog.Skills, page)
				res.Fields = res.Fields.With("nextCursor", rawjson.Quote(o.qualify(e.Own)))
				return res, nil
			}
			page = append(page, o.qualifySkill(e.Raw))
			size += len(e.Raw)
		}
	}
	if !started {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the cursor leads to no skill; list them again from the start")
	}
	return listResult(catalog.Skills, page), nil
}

func (u *upstream) qualifySkill(entry []byte) []byte {
	return u.qualifyEach(u.qualifyMember(mcp.Split(entry)), "resources").JSON()
}

func errNoSkill(uri string) error {
	return mcp.Errorf(mcp.CodeInvalidParams, "no skill is served at %.200q", uri)
}

// getSkill always asks the server, since a host uses it to learn that a listed entry is stale.
func (p profile) getSkill(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	uri := req.Params.Text("uri")
	if !isQualified(uri) {
		return p.findSkill(ctx, req)
	}
	v, own, ok := p.named(ctx, uri)
	if !ok {
		return nil, errNoSkill(uri)
	}
	res, err := p.getSkillOf(ctx, v, *req, own)
	if missedServer(err) {
		return p.latest(ctx).getSkill(ctx, req)
	}
	if err != nil || res.Fields.Get("skill") == nil {
		return res, err
	}
	return withFields(res, res.Fields.With("skill", v.qualifySkill(res.Fields.Get("skill")))), nil
}

func (p profile) getSkillOf(ctx context.Context, v view, req mcp.Request, own string) (*mcp.Result, error) {
	if c := v.Known(); !p.showsURI(v.upstream, own) || c != nil && c.IsDiscovered() && !c.HasSkills() {
		return nil, errNoSkill(own)
	}
	req.Params = req.Params.With("uri", rawjson.Quote(own))
	res, err := v.send(ctx, &req, func() error {
		if !v.Known().HasSkills() || !p.latest(ctx).showsURI(v.upstream, own) {
			return errNoSkill(own)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return private(res), nil
}

// A skillReply is one server's answer to skills/get.
type skillReply struct {
	offering
	res *mcp.Result
	err error
}

// findSkill gets a skill by its server's own URI, such as instructions give. A server need not list
// its skills, so each that has any is asked: one that lists the URI must not shadow one that does not.
func (p profile) findSkill(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	uri := req.Params.Text("uri")
	offerings, err := p.offerings(ctx, catalog.Templates)
	if err != nil {
		return nil, err
	}
	offerings = slices.DeleteFunc(offerings, func(o offering) bool { return !o.HasSkills() || !p.showsURI(o.upstream, uri) })
	var found skillReply
	failure := errNoSkill(uri)
	for _, reply := range p.askForSkill(ctx, offerings, *req) {
		refusal, refused := errors.AsType[*mcp.Error](reply.err)
		switch {
		case reply.err == nil:
			reply.Links.LearnSkill(uri)
			found = reply
		case !refused || refusal.Code != mcp.CodeInvalidParams || len(offerings) == 1:
			failure = reply.err
		}
	}
	if found.res == nil {
		return nil, failure
	}
	if holders := p.holders(offerings, uri); len(holders) > 1 {
		return nil, errSeveralHave(uri, holders)
	}
	return found.res, nil
}

// askForSkill returns the servers' replies. Once one has the skill, the others get only as long as a list would wait.
func (p profile) askForSkill(ctx context.Context, offerings []offering, req mcp.Request) (replies []skillReply) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req.Notify = nil // It is not for several servers at once.
	req.WantsProgress = false
	arrived := make(chan skillReply, len(offerings))
	for _, o := range offerings {
		go func() {
			res, err := p.getSkillOf(ctx, o.view, req, req.Params.Text("uri"))
			arrived <- skillReply{o, res, err}
		}()
	}
	for range offerings {
		reply := <-arrived
		if reply.err == nil {
			defer time.AfterFunc(p.config.ListWait, cancel).Stop()
		}
		replies = append(replies, reply)
	}
	return replies
}

// hasSkillWith reports whether a file or directory is part of a skill that the profile shows, listed or not.
func (p profile) hasSkillWith(o offering, uri string) bool {
	if !o.HasSkills() || mayLeavePath(uri) {
		return false
	}
	for skill := range catalog.SkillsAbove(uri) {
		if _, isListed := o.Lists[catalog.Skills].Find(skill); (isListed || o.Links.HasSkill(skill)) && p.showsURI(o.upstream, skill) {
			return true
		}
	}
	return false
}

// readDirectory answers resources/directory/read. The gateway declares it for all
// its servers, so for one that lacks it the answer comes from the entries of its skills.
func (p profile) readDirectory(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	uri := req.Params.Text("uri")
	v, own, err := p.locateURI(ctx, uri)
	if err != nil {
		return nil, err
	}
	sent := *req
	sent.Params = req.Params.With("uri", rawjson.Quote(own))
	res, err := v.send(ctx, &sent, func() error {
		if !p.latest(ctx).mayRead(offering{v, v.Known()}, own) {
			return mcp.ResourceNotFound(uri)
		}
		if !v.Known().Declares("extensions", mcp.ExtensionSkills, "directoryRead") {
			return errNoDirectoryRead
		}
		return nil
	})
	if err == errNoDirectoryRead {
		res, err = p.directoryFromSkills(ctx, v, req.Meta, own)
	}
	if missedServer(err) {
		return p.latest(ctx).readDirectory(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	fields := p.withoutHidden(offering{v, v.Known()}, res.Fields)
	if own != uri {
		fields = v.qualifyEach(fields, "resources")
	}
	return private(withFields(res, fields)), nil
}

var errNoDirectoryRead = errors.New("the server does not read directories")

// withoutHidden returns the page of a directory with only the children that the profile shows.
func (p profile) withoutHidden(o offering, page mcp.Object) mcp.Object {
	if p.all || page.Get("resources") == nil {
		return page
	}
	var shown [][]byte
	for child := range rawjson.Elements(page.Get("resources")) {
		if p.mayRead(o, rawjson.String(rawjson.Get(child, "uri"))) {
			shown = append(shown, child)
		}
	}
	return page.With("resources", rawjson.Array(shown))
}

// directoryFromSkills lists a directory from the files of the skill that holds it.
func (p profile) directoryFromSkills(ctx context.Context, v view, meta mcp.Object, dir string) (*mcp.Result, error) {
	for skill := range catalog.SkillsAbove(dir) {
		res, err := p.getSkillOf(ctx, v, mcp.Request{Method: mcp.MethodGetSkill, Meta: meta}, skill)
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		if err != nil {
			continue
		}
		if children := childrenIn(rawjson.Get(res.Fields.Get("skill"), "resources"), dir); children != nil {
			return listResult(catalog.Resources, children), nil
		}
	}
	return nil, mcp.Errorf(mcp.CodeInvalidParams, "the server %q does not read directories, and none of its skills lists files in %.200q", v.Name, dir)
}

// childrenIn returns as resources the direct children of a directory, among the files of a skill.
func childrenIn(files json.RawMessage, dir string) (children [][]byte) {
	seen := map[string]bool{}
	for file := range rawjson.Elements(files) {
		below, inside := strings.CutPrefix(rawjson.String(rawjson.Get(file, "uri")), dir+"/")
		name, _, isDirectory := strings.Cut(below, "/")
		if !inside || seen[name] {
			continue
		}
		seen[name] = true
		child := mcp.Resource{URI: dir + "/" + name, Name: name}
		if plain, err := url.PathUnescape(name); err == nil {
			child.Name = plain
		}
		if isDirectory {
			child.MIMEType = mcp.DirectoryMIMEType
		} else if path.Ext(name) == ".md" {
			child.MIMEType = "text/markdown"
		}
		children = append(children, rawjson.MustMarshal(child))
	}
	return children
}
