package skills

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// maxLinks ends a loop of links. It is the limit that Linux has.
const maxLinks = 40

var errLeaves = errors.New("it is a link that is absolute or leads out of the folder; copy what it links to")

// resolve follows the links in a path one at a time, since os.DirFS would follow them anywhere.
// It returns a path that has none, and the type of what is there.
func resolve(fsys fs.FS, name string) (string, fs.FileMode, error) {
	at, mode := ".", fs.ModeDir
	rest := strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		step := rest[0]
		rest = rest[1:]
		next := path.Join(at, step)
		if !fs.ValidPath(next) {
			return "", 0, errLeaves
		}
		if isHidden(step) && step != "." && step != ".." {
			return "", 0, errors.New("it links to a hidden file, such as one whose name starts with a dot")
		}
		info, err := fs.Lstat(fsys, next)
		if err != nil {
			return "", 0, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			at, mode = next, info.Mode()
			continue
		}
		links++
		if links > maxLinks {
			return "", 0, errors.New("its links form a loop")
		}
		target, err := fs.ReadLink(fsys, next)
		if err != nil {
			return "", 0, err
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) || filepath.VolumeName(target) != "" {
			return "", 0, errLeaves
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, mode, nil
}
