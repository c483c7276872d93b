package exchange

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// media is a parsed Content-Type.
type media struct {
	name       string // in lower case; "" if it is missing or malformed
	parameters map[string]string
}

func mediaOf(header http.Header) media { return parseMedia(header.Get("Content-Type")) }

func parseMedia(value string) media {
	if value == "application/json" || value == "application/json; charset=utf-8" {
		return media{name: "application/json"} // nearly every response, with no map
	}
	name, parameters, _ := mime.ParseMediaType(value)
	return media{name, parameters}
}

// orSniffed returns the type that a body seems to have, where the server did not say.
func (m media) orSniffed(body []byte) media {
	switch m.name {
	case "":
		return parseMedia(http.DetectContentType(body))
	case "application/octet-stream":
		if sniffed := parseMedia(http.DetectContentType(body)); !sniffed.isText() {
			return sniffed
		}
	}
	return m
}

func (m media) isJSON() bool {
	return strings.HasSuffix(m.name, "/json") || strings.HasSuffix(m.name, "+json")
}

func (m media) isText() bool {
	kind, subtype, _ := strings.Cut(m.name, "/")
	switch strings.TrimPrefix(subtype[strings.LastIndexByte(subtype, '+')+1:], "x-") {
	case "json", "ndjson", "jsonl", "json-seq", "xml", "yaml", "toml", "javascript", "www-form-urlencoded":
		return true
	}
	return kind == "text"
}

var declaredCharset = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)<(?:\?xml|meta)\b[^>]*\b(?:encoding|charset)=["']?([\w-]+)`)
})

// decode returns text as UTF-8, with no byte order mark.
func (m media) decode(text []byte) []byte {
	if rest, ok := bytes.CutPrefix(text, []byte("\uFEFF")); ok {
		return rest
	}
	charset := m.charsetOf(text)
	if charset == unicode.UTF8 {
		return text
	}
	decoded, err := charset.NewDecoder().Bytes(text)
	if err != nil {
		return text
	}
	return decoded
}

func (m media) charsetOf(text []byte) encoding.Encoding {
	if bytes.HasPrefix(text, []byte("\xFF\xFE")) || bytes.HasPrefix(text, []byte("\xFE\xFF")) {
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	if label := m.parameters["charset"]; label != "" {
		if charset, err := htmlindex.Get(label); err == nil && charset != encoding.Replacement {
			return charset
		}
	}
	if m.isJSON() || utf8.Valid(text) {
		return unicode.UTF8
	}
	if match := declaredCharset().FindSubmatch(text[:min(len(text), 1024)]); match != nil {
		if charset, err := htmlindex.Get(string(match[1])); err == nil {
			return charset
		}
	}
	return charmap.Windows1252 // as browsers assume
}

// content returns the block for a body that is not JSON.
func (x *call) content(resp response, m media, body []byte) mcp.Content {
	disposition, parameters, _ := mime.ParseMediaType(resp.Header.Get("Content-Disposition"))
	isText := m.isText()
	if isText {
		body = m.decode(body)
	}
	body = x.hideBytes(body)
	switch {
	case isText && disposition != "attachment":
		return mcp.Text(string(body))
	case isText: // An SVG image is one, since models read it and cannot view it.
	case strings.HasPrefix(m.name, "image/"):
		return mcp.Image(body, m.name)
	case strings.HasPrefix(m.name, "audio/"):
		return mcp.Audio(body, m.name)
	}

	file := mcp.ResourceContents{URI: x.fileURI(resp, parameters["filename"]), MIMEType: m.name}
	if isText || seemsText(body) {
		file.Text = string(body)
	} else {
		file.Blob = body
	}
	return mcp.Embed(file)
}

// seemsText finds text under a type that does not say so, such as a diff or a raw file from a repository.
func seemsText(body []byte) bool {
	return strings.HasPrefix(http.DetectContentType(body), "text/") && utf8.Valid(body) && bytes.IndexByte(body, 0) < 0
}

// fileURI names a file. It is not the file's address, which may be signed, and it has no folder, since a host may save it.
func (x *call) fileURI(resp response, name string) string {
	if name == "" && resp.Request != nil {
		name = resp.Request.URL.Path
	}
	name = path.Base(strings.ReplaceAll(x.hide(name), `\`, "/"))
	name = cmp.Or(safetext.Head(strings.TrimLeft(name, "./"), 255), "response")
	return "attachment:///" + url.PathEscape(name)
}
