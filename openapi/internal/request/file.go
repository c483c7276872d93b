package request

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// FileSchema is the schema of a file among a tool's arguments. It carries the content itself: nothing is read from disk.
const FileSchema = `{"type":"object","description":"A file. Give its content as either text or base64.","properties":{` +
	`"name":{"type":"string","description":"The file's name, such as notes.txt"},` +
	`"text":{"type":"string"},"base64":{"type":"string"},"mediaType":{"type":"string"}},"additionalProperties":false}`

// A file is a decoded value of FileSchema. Its name and media type may be empty.
type file struct {
	name, mediaType string
	data            []byte
}

func decodeFile(value []byte) (file, error) {
	f := file{name: rawjson.String(rawjson.Get(value, "name")), mediaType: rawjson.String(rawjson.Get(value, "mediaType"))}
	plain := rawjson.Get(value, "text")
	encoded := rawjson.Get(value, "base64")
	plainText := rawjson.String(plain)
	encodedText := rawjson.String(encoded)
	switch {
	case hasControl(f.name) || slices.ContainsFunc(piecesOf(f.name), isDots) || strings.IndexAny(f.name, `/\`) == 0:
		return file{}, fmt.Errorf(`%q cannot be a file's name; give a plain one, such as "notes.txt"`, f.name)
	case f.mediaType != "" && !isConcrete(f.mediaType):
		return file{}, fmt.Errorf(`%q is no media type; give one such as "image/png", or leave it out`, f.mediaType)
	case plainText != "" && encodedText != "":
		return file{}, errors.New(`a file has either "text" or "base64", not both`)
	case rawjson.Kind(plain) != '"' && rawjson.Kind(encoded) != '"':
		return file{}, errors.New(`a file is an object with its content in "text" or "base64", such as {"name": "notes.txt", "text": "Hello"}; nothing is read from disk`)
	}
	data, err := decodeBase64(encodedText)
	if err != nil {
		return file{}, fmt.Errorf(`a file's "base64" is not valid (%w); use "text" for plain text`, err)
	}
	f.data = append(data, plainText...)
	return f, nil
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "\r", "", "\n", "")

// decodeBase64 accepts either alphabet, in lines or not, with or without padding.
func decodeBase64(s string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(toStandardBase64.Replace(s), "="))
}
