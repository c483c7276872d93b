package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// ExtensionSkills names the extension by which a server offers Agent Skills, whose files are resources.
const ExtensionSkills = "io.modelcontextprotocol/skills"

// The methods of [ExtensionSkills]. The "uri" of a request is in its Params, not in its Name.
const (
	MethodListSkills    = "skills/list"
	MethodGetSkill      = "skills/get"
	MethodReadDirectory = "resources/directory/read" // only if the server declares "directoryRead"
)

// The largest skill that every host must accept.
const (
	MaxSkillFiles = 512
	MaxSkillBytes = 16 << 20 // of all its files together
)

// SkillFileName is the file that makes a folder a skill.
const SkillFileName = "SKILL.md"

// DirectoryMIMEType marks a [Resource] that [MethodReadDirectory] can list.
const DirectoryMIMEType = "inode/directory"

// ErrSkillMismatch is in the error for content that is not what a skill's entry describes.
// Such content must not be used. The skill may have changed: get its entry again.
var ErrSkillMismatch = errors.New("does not match the skill's entry")

// A Skill is the entry of one skill: what it is for, and every file that it has.
// Any object decodes as one, so that a bad entry does not spoil a list: see [Skill.Validate].
type Skill struct {
	URI         string      `json:"uri"`                  // of its SKILL.md
	Frontmatter Object      `json:"frontmatter,omitzero"` // of its SKILL.md, as JSON
	Files       []SkillFile `json:"resources,omitzero"`   // with SKILL.md; nil if Dynamic
	Dynamic     bool        `json:"-"`                    // its content is generated, and has no digests
	Extra       Object      `json:"-"`                    // members that the fields above would lose
}

// A SkillFile is one file in a skill's entry.
type SkillFile struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"` // "sha256:" and 64 hexadecimal digits
	Size   int64  `json:"size"`
	Extra  Object `json:"-"` // members that the fields above would lose
}

// A SkillResult is the result of [MethodGetSkill].
type SkillResult struct {
	Skill Skill `json:"skill"`
	CacheHint
}

// NewSkillFile returns the entry of a file with this content.
func NewSkillFile(uri string, content []byte) SkillFile {
	return SkillFile{URI: uri, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content)), Size: int64(len(content))}
}

// Verify checks what was read against the file's size and digest. Its error wraps [ErrSkillMismatch].
func (f SkillFile) Verify(contents ResourceContents) error {
	switch got := NewSkillFile(f.URI, contents.Bytes()); {
	case got.Size != f.Size:
		return fmt.Errorf("%.200q %w: it has %d bytes, not %d", f.URI, ErrSkillMismatch, got.Size, f.Size)
	case got.Digest != f.Digest:
		return fmt.Errorf("%.200q %w: its digest differs", f.URI, ErrSkillMismatch)
	}
	return nil
}

// Bytes returns the blob, or else the text in UTF-8.
func (c ResourceContents) Bytes() []byte {
	if c.Blob != nil {
		return c.Blob
	}
	return []byte(c.Text)
}

// Name returns the skill's name, which other skills may share. Only the URI identifies it on its server.
func (s Skill) Name() string { return s.Frontmatter.Text("name") }

// Description returns what the skill does, and when to use it.
func (s Skill) Description() string { return s.Frontmatter.Text("description") }

// Root returns the URI of the skill's folder, with no slash at its end.
func (s Skill) Root() string { return strings.TrimSuffix(s.URI, "/"+SkillFileName) }

// File returns the entry of the file at a URI.
func (s Skill) File(uri string) (SkillFile, bool) {
	i := slices.IndexFunc(s.Files, func(f SkillFile) bool { return f.URI == uri })
	if i < 0 {
		return SkillFile{}, false
	}
	return s.Files[i], true
}

// Path returns where a URI lies in the skill's folder, such as "scripts/run.py", with its escapes decoded.
// It reports false for a URI that is outside the folder, or that could be read as leaving it.
func (s Skill) Path(uri string) (string, bool) {
	escaped, inside := strings.CutPrefix(uri, s.Root()+"/")
	if !inside {
		return "", false
	}
	path := unescaped(escaped)
	for segment := range strings.SplitSeq(strings.ReplaceAll(path, `\`, "/"), "/") {
		if segment == "" || segment == "." || segment == ".." {
			return "", false
		}
	}
	return path, true
}

// unescaped takes a stray % as itself, since some servers do not escape file names.
func unescaped(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Validate returns why a host must not load the skill, judging by its entry alone, or nil.
// It accepts a skill that is larger than [MaxSkillFiles] or [MaxSkillBytes], as a host may.
func (s Skill) Validate() error {
	switch {
	case s.Root() == s.URI:
		return fmt.Errorf("its URI does not end in /%s", SkillFileName)
	case s.Name() == "" || s.Description() == "":
		return errors.New("its frontmatter lacks a name or a description")
	case !strings.HasSuffix(unescaped(s.Root()), "/"+s.Name()):
		return fmt.Errorf("its name, %.200q, is not that of its folder", s.Name())
	case s.Dynamic:
		return nil
	case s.Files == nil:
		return errors.New(`its "resources" are neither "dynamic" nor a list of files, each with a URI, a digest and a size`)
	}
	listed := make(map[string]bool, len(s.Files))
	for _, f := range s.Files {
		switch _, inside := s.Path(f.URI); {
		case !inside:
			return fmt.Errorf("its file %.200q is outside its folder", f.URI)
		case listed[f.URI]:
			return fmt.Errorf("it lists %.200q twice", f.URI)
		case !digestForm.MatchString(f.Digest) || f.Size < 0:
			return fmt.Errorf("its file %.200q has no valid SHA-256 digest and size", f.URI)
		}
		listed[f.URI] = true
	}
	if !listed[s.URI] {
		return fmt.Errorf("its files lack its %s", SkillFileName)
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (s Skill) MarshalJSON() ([]byte, error) {
	if s.Dynamic {
		s.Files = nil
		s.Extra = s.Extra.With("resources", json.RawMessage(`"dynamic"`))
	}
	return encodeOpen(&s)
}

// UnmarshalJSON implements [json.Unmarshaler]. A member of the wrong type stays in Extra.
func (s *Skill) UnmarshalJSON(data []byte) error {
	var members Object
	if err := members.UnmarshalJSON(data); err != nil {
		return err
	}
	*s = Skill{URI: members.Text("uri")}
	for _, m := range members {
		switch {
		case m.Name == "uri":
		case m.Name == "frontmatter" && rawjson.Kind(m.Value) == '{':
			s.Frontmatter = Split(m.Value)
		case m.Name == "resources" && rawjson.String(m.Value) == "dynamic":
			s.Dynamic = true
		case m.Name == "resources" && s.decodeFiles(m.Value):
		default:
			s.Extra = append(s.Extra, m)
		}
	}
	return nil
}

// decodeFiles reports whether list is a list of files.
func (s *Skill) decodeFiles(list []byte) bool {
	if rawjson.Kind(list) != '[' {
		return false
	}
	files := []SkillFile{}
	for element := range rawjson.Elements(list) {
		var f SkillFile
		if rawjson.IsNull(rawjson.Get(element, "size")) || f.UnmarshalJSON(element) != nil {
			return false
		}
		files = append(files, f)
	}
	s.Files = files
	return true
}

// MarshalJSON implements [json.Marshaler].
func (f SkillFile) MarshalJSON() ([]byte, error) { return encodeOpen(&f) }

// UnmarshalJSON implements [json.Unmarshaler].
func (f *SkillFile) UnmarshalJSON(data []byte) error { return decodeOpen(data, f) }
