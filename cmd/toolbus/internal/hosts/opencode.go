package hosts

import (
	"encoding/json"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// opencodeFormat is JSON in which an entry has a list as its "command", and "environment" for "env".
// Its plain gives, and its text takes, entries with the "command", "args" and "env" of every other host.
type opencodeFormat struct{ jsonFormat }

const opencodeSection = "mcp"

func (f opencodeFormat) plain(doc []byte) ([]byte, error) {
	plain, err := f.jsonFormat.plain(doc)
	if err != nil {
		return nil, err
	}
	var root jsonObject
	for key, value := range rawjson.Members(plain) {
		if string(key) == opencodeSection && rawjson.Kind(value) == '{' {
			var servers jsonObject
			for name, entry := range rawjson.Members(value) {
				servers.add(string(name), fromOpencode(entry))
			}
			value = servers.json()
		}
		root.add(string(key), value)
	}
	return root.json(), nil
}

// fromOpencode respells a local server's entry as other hosts have it. It returns any other value as it is.
func fromOpencode(entry []byte) []byte {
	line := elements(rawjson.Get(entry, "command"))
	if len(line) == 0 {
		return entry
	}
	var common jsonObject
	for key, value := range rawjson.Members(entry) {
		switch string(key) {
		case "command":
			common.add("command", line[0])
			common.add("args", rawjson.MustMarshal(slices.Concat(line[1:], elements(rawjson.Get(entry, "args")))))
		case "args":
		case "environment":
			common.add("env", value)
		default:
			common.add(string(key), value)
		}
	}
	return common.json()
}

func (opencodeFormat) text(_, _ string, entry []byte) []byte {
	command := rawjson.Get(entry, "command")
	if rawjson.Kind(command) != '"' {
		return entry
	}
	line := append([]json.RawMessage{command}, elements(rawjson.Get(entry, "args"))...)
	var own jsonObject
	own.add("type", rawjson.Quote("local"))
	own.add("command", rawjson.MustMarshal(line))
	for key, value := range rawjson.Members(entry) {
		switch string(key) {
		case "type", "command", "args":
		case "env":
			own.add("environment", value)
		default:
			own.add(string(key), value)
		}
	}
	return own.json()
}

var opencodeVariable = lazy.Regexp(`\$?\{(env|file):([^}]+)\}|\$\{`)

// translateOpencode respells {env:V}. Any ${ is plain text to opencode.
func (c *converter) translateOpencode(text string) string {
	return opencodeVariable().ReplaceAllStringFunc(text, func(found string) string {
		parts := opencodeVariable().FindStringSubmatch(found)
		switch {
		case found == "${":
			return "$${"
		case parts[1] == "file" || found[0] == '$':
			c.unusable = "only opencode knows the value of " + found
			return found
		}
		return "${" + parts[2] + "}"
	})
}

// A jsonObject is the members of a JSON object, in the order in which they were added.
type jsonObject []byte

func (o *jsonObject) add(key string, value []byte) {
	if len(*o) > 0 {
		*o = append(*o, ',')
	}
	*o = append(*o, rawjson.Quote(key)...)
	*o = append(*o, ':')
	*o = append(*o, value...)
}

func (o jsonObject) json() []byte { return slices.Concat([]byte("{"), o, []byte("}")) }

func elements(array []byte) (list []json.RawMessage) {
	for element := range rawjson.Elements(array) {
		list = append(list, element)
	}
	return list
}
