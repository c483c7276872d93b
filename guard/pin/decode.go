package pin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// The formats of the lock file. It keeps the first until it holds something that the first has no place for.
const (
	firstVersion  = 1
	formatVersion = 2
)

var errNewer = errors.New("was written by a newer Toolbus; upgrade this one")

// decode checks all of a lock file in one pass, and cuts it into records.
func decode(content []byte) (records, error) {
	content = files.Text(content) // People edit it to resolve merges.
	if bytes.IndexByte(content, '\r') >= 0 {
		content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	}
	d := decoder{jsontext.NewDecoder(bytes.NewBuffer(content)), content}
	stored, err := d.file()
	if err == nil {
		return stored, nil
	}
	if version, _ := strconv.Atoi(string(rawjson.Get(content, "version"))); version > formatVersion {
		return nil, errNewer
	}
	offset := d.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	switch conflict := bytes.Index(append([]byte("\n"), content...), []byte("\n<<<<<<<")); {
	case len(bytes.TrimSpace(content)) == 0:
		return nil, errors.New("it is empty")
	case conflict >= 0:
		offset, err = int64(conflict), errors.New("a merge conflict is unresolved")
	case bytes.HasPrefix(content[offset:], []byte("/")):
		err = errors.New("it cannot hold comments")
	}
	return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(content[:offset], []byte("\n")), err)
}

// decodeRecord checks pins from elsewhere as it would those of a lock file.
func decodeRecord(text string) (*record, error) {
	checked, err := decode(encode(records{"pins": newRecord([]byte(text))}))
	return checked["pins"], err
}

type decoder struct {
	*jsontext.Decoder
	content []byte
}

func (d decoder) file() (records, error) {
	var stored records
	hasVersion := false
	err := d.object("the file", func(name string) error {
		switch name {
		case "version":
			version, err := d.ReadValue()
			hasVersion = string(version) == strconv.Itoa(firstVersion) || string(version) == strconv.Itoa(formatVersion)
			return err
		case "servers":
			stored = records{}
			return d.object(name, func(server string) (err error) {
				stored[server], err = d.record(server)
				return err
			})
		}
		return fmt.Errorf("unknown key %q", name)
	})
	if err != nil {
		return nil, err
	}
	if !hasVersion || stored == nil {
		return nil, fmt.Errorf(`it needs "version": %d and "servers"`, firstVersion)
	}
	if _, err := d.ReadToken(); err != io.EOF {
		return nil, errors.New("there is text after its end")
	}
	return stored, nil
}

func (d decoder) record(server string) (*record, error) {
	start := d.InputOffset()
	err := d.object(server, func(member string) error {
		switch member {
		case kinds[instructionsKind].member, appInstructionsMember:
			return d.value(member, '"', "a string")
		case lateMember:
			return d.object(member, func(list string) error {
				if !isList(list) {
					return fmt.Errorf("unknown key %q", list)
				}
				return d.value(list, '[', "a list")
			})
		}
		if !isList(member) {
			return fmt.Errorf("unknown key %q", member)
		}
		return d.object(member, func(name string) error { return d.value(name, '{', "an object") })
	})
	return newRecord(bytes.TrimLeft(d.content[start:d.InputOffset()], ": \t\r\n")), err
}

// isList reports whether member is where a record keeps the definitions of some list.
func isList(member string) bool {
	for k := range instructionsKind {
		if member == kinds[k].member {
			return true
		}
	}
	return false
}

// object calls member to read each value of the object that comes next.
func (d decoder) object(what string, member func(name string) error) error {
	if token, err := d.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '{' {
		return fmt.Errorf("%q must be an object", what)
	}
	for {
		token, err := d.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := member(token.String()); err != nil {
			return err
		}
	}
}

func (d decoder) value(what string, kind jsontext.Kind, kindName string) error {
	value, err := d.ReadValue()
	if err == nil && value.Kind() != kind {
		return fmt.Errorf("%q must be %s", what, kindName)
	}
	return err
}
