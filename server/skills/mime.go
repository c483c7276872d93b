package skills

import (
	"mime"
	"path"
	"strings"
)

// textTypes are common in skills, and missing from a system's table or wrong there, where .ts is a video.
var textTypes = map[string]string{
	".md":   "text/markdown",
	".py":   "text/x-python",
	".sh":   "text/x-shellscript",
	".ts":   "text/typescript",
	".yaml": "application/yaml",
	".yml":  "application/yaml",
}

func mimeType(name string, isText bool) string {
	extension := strings.ToLower(path.Ext(name))
	if known := textTypes[extension]; known != "" && isText {
		return known
	}
	known, _, _ := strings.Cut(mime.TypeByExtension(extension), ";")
	switch {
	case known != "":
		return known
	case isText:
		return "text/plain"
	}
	return "application/octet-stream"
}
