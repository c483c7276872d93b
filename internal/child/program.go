package child

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// scriptExtensions tell a program among a command's arguments from its data, which changes as it runs.
var scriptExtensions = []string{
	".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".py", ".pyz", ".rb", ".php", ".pl", ".lua", ".r", ".jl",
	".sh", ".ps1", ".cmd", ".bat", ".exe", ".go", ".java", ".jar", ".kts", ".cs", ".dll", ".dart", ".exs", ".wasm",
}

// ProgramStamp describes the files that a command runs: its executable, and the scripts among its
// arguments. The arguments are those of a [Spec]. Compare two stamps with [ProgramChanged].
func ProgramStamp(command string, args []string, dir string, env []string) string {
	var stamp strings.Builder
	add := func(path string, info os.FileInfo) {
		fmt.Fprintf(&stamp, "%q %d %d\n", path, info.Size(), info.ModTime().UnixNano())
	}
	executable := lookPath(command, environment(env))
	if path, info := findFile(executable, dir); info != nil {
		add(path, info)
	}
	dirs := []string{dir}
	for _, arg := range args {
		path, info := findFile(arg, dirs...)
		switch {
		case info == nil:
		case info.IsDir(): // As in "uv --directory DIR run server.py".
			dirs = append(dirs, path)
		case isScript(info):
			add(path, info)
		}
	}
	return stamp.String()
}

// ProgramChanged reports whether the stamp now is of another program than before.
// That is not so while a file is missing, as in the middle of a build.
func ProgramChanged(before, now string) bool {
	return now != before && strings.Count(now, "\n") >= strings.Count(before, "\n")
}

// findFile looks for a file in each of dirs, unless its name is absolute. The info is nil if there is none.
func findFile(name string, dirs ...string) (path string, info os.FileInfo) {
	for _, dir := range dirs {
		path = name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if info, err := os.Stat(path); err == nil {
			return path, info
		}
	}
	return "", nil
}

func isScript(info os.FileInfo) bool {
	extension := strings.ToLower(filepath.Ext(info.Name()))
	if extension == "" {
		return info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	return slices.Contains(scriptExtensions, extension)
}
