package skills

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/frontmatter"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A skill is a folder with a SKILL.md, as it was when the server started.
type skill struct {
	path        string // in its URI
	frontmatter mcp.Object
	main        *file
	files       []*file  // with main, and with those of the skills inside it
	folders     []string // inside it, even the empty ones
	size        int64
}

type file struct {
	path    string // in its URI
	content []byte
}

// A place is a file or a folder that a reader has come to.
type place struct {
	source string // in the fs.FS, with links resolved
	path   string // in a URI
	linked bool   // it lies in a folder that was reached by a link
}

// A reader finds and reads the skills of one folder.
type reader struct {
	fsys   fs.FS
	prefix string
	logger *slog.Logger

	skills   []*skill
	mistakes []error
}

func (r *reader) readAll() {
	entries, err := r.entries(".")
	if err != nil {
		err = fmt.Errorf("the folder could not be read (a relative path starts from the working directory, which a host chooses): %w", err)
	} else if len(entries) == 1 && entries[0].Name() == "skills" && entries[0].IsDir() {
		r.fsys, err = fs.Sub(r.fsys, "skills")
	}
	if err == nil {
		err = r.readFolder(place{source: ".", path: r.prefix}, nil)
	}
	if err == nil && len(r.skills)+len(r.mistakes) == 0 {
		err = fmt.Errorf("the folder has no skill: each is a folder with a file named %s", mcp.SkillFileName)
	}
	if err != nil {
		r.mistakes = append(r.mistakes, fmt.Errorf("skills: %w", err))
	}
}

// entries returns what a folder holds, less what is hidden.
func (r *reader) entries(folder string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(r.fsys, folder)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isHidden(e.Name()) }), err
}

// isHidden reports whether a name is that of secrets, of history, or of what running a script leaves behind.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__pycache__" }

// readFolder reads a folder that lies in the skills within, which are listed from the outermost.
// A fault of a skill is noted, and reading goes on after that skill.
func (r *reader) readFolder(folder place, within []*skill) error {
	entries, err := r.entries(folder.source)
	if err != nil {
		return err
	}
	main := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == mcp.SkillFileName && !e.IsDir() })
	if main < 0 && len(within) == 0 { // Inside a skill, a skill.md is a file like any other.
		main = slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), mcp.SkillFileName) && !e.IsDir() })
	}
	if main < 0 {
		return r.readEntries(folder, entries, within)
	}
	mainName := path.Join(folder.source, entries[main].Name())
	s, err := r.openSkill(folder, entries[main])
	if err != nil && len(within) > 0 { // It may be a template or an example, which the outer skill needs.
		r.logger.Warn("served as a plain file, not as a skill", "file", mainName, "reason", err)
		return r.readEntries(folder, entries, within)
	}
	if err == nil {
		folder.path = s.path
		err = r.readSkill(s, folder, slices.Delete(entries, main, main+1), within)
	}
	if err != nil && len(within) == 0 {
		r.mistakes = append(r.mistakes, fmt.Errorf("skill file %s: %w", mainName, err))
		return nil
	}
	return err
}

// openSkill reads and checks a folder's SKILL.md.
func (r *reader) openSkill(folder place, main fs.DirEntry) (*skill, error) {
	source, _, err := r.follow(folder, main)
	if err != nil {
		return nil, err
	}
	saved, err := r.readFile(source)
	if err != nil {
		return nil, err
	}
	fields, err := frontmatter.Read(saved)
	if err != nil {
		return nil, err
	}
	if folder.source == "." { // An fs.FS does not know its own name.
		folder.path = path.Join(folder.path, fields.Text("name"))
	}
	if err := checkFields(fields, path.Base(folder.path)); err != nil {
		return nil, err
	}
	// Hosts parse the frontmatter too, and not all of them get past a byte order mark.
	served := &file{path: path.Join(folder.path, mcp.SkillFileName), content: frontmatter.Clean(saved)}
	return &skill{path: folder.path, frontmatter: fields, main: served}, nil
}

// readSkill adds a skill with the rest of its folder.
func (r *reader) readSkill(s *skill, folder place, rest []fs.DirEntry, within []*skill) error {
	r.skills = append(r.skills, s)
	within = append(slices.Clip(within), s)
	if err := addFile(s.main, within); err != nil {
		return err
	}
	return r.readEntries(folder, rest, within)
}

func (r *reader) readEntries(folder place, entries []fs.DirEntry, within []*skill) error {
	for _, entry := range entries {
		if entry.Type().IsRegular() && len(within) == 0 {
			continue
		}
		source, isFolder, err := r.follow(folder, entry)
		if err != nil {
			r.logger.Warn("left out of the skills", "file", path.Join(folder.source, entry.Name()), "reason", err)
			continue
		}
		child := place{source: source, path: path.Join(folder.path, entry.Name()), linked: folder.linked || !entry.IsDir()}
		if err := r.readEntry(child, isFolder, within); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readEntry(at place, isFolder bool, within []*skill) error {
	if isFolder {
		if len(within) > 0 {
			within[0].folders = append(within[0].folders, at.path)
		}
		return r.readFolder(at, within)
	}
	if len(within) == 0 {
		return nil
	}
	content, err := r.readFile(at.source)
	if err != nil {
		return err
	}
	return addFile(&file{path: at.path, content: content}, within)
}

var errTooLarge = fmt.Errorf("its files are over %d MiB together, which hosts need not accept; move the largest out of it", mcp.MaxSkillBytes>>20)

func (r *reader) readFile(source string) ([]byte, error) {
	f, err := r.fsys.Open(source)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, mcp.MaxSkillBytes+1))
	if len(content) > mcp.MaxSkillBytes {
		return nil, fmt.Errorf("with %s, %w", source, errTooLarge)
	}
	return content, err
}

// addFile adds a file to each skill that it lies in.
func addFile(f *file, within []*skill) error {
	for _, s := range within {
		s.files = append(s.files, f)
		s.size += int64(len(f.content))
		if len(s.files) > mcp.MaxSkillFiles {
			return fmt.Errorf("with %s, %q has over %d files, which hosts need not accept; move some out of it", f.path, s.path, mcp.MaxSkillFiles)
		}
		if s.size > mcp.MaxSkillBytes {
			return fmt.Errorf("with %s, %w", f.path, errTooLarge)
		}
	}
	return nil
}

// follow returns the file or folder that an entry stands for, or why it is not served.
func (r *reader) follow(folder place, entry fs.DirEntry) (source string, isFolder bool, err error) {
	source = path.Join(folder.source, entry.Name())
	mode := entry.Type()
	if mode&fs.ModeSymlink != 0 {
		if source, mode, err = resolve(r.fsys, source); err != nil {
			return "", false, err
		}
		holdsLink := source == "." || strings.HasPrefix(folder.source+"/", source+"/")
		if mode.IsDir() && (holdsLink || folder.linked) {
			return "", false, errors.New("it links to a folder that holds it, or from one linked folder to another")
		}
	}
	if !mode.IsDir() && !mode.IsRegular() {
		return "", false, errors.New("it is neither a file nor a folder")
	}
	return source, mode.IsDir(), nil
}
