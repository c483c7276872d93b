package mcp

import "encoding/json"

// A Resource describes something that a client can read.
type Resource struct {
	URI         string       `json:"uri"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitzero"`
	Description string       `json:"description,omitzero"`
	MIMEType    string       `json:"mimeType,omitzero"`
	Size        int64        `json:"size,omitzero"`
	Annotations *Annotations `json:"annotations,omitzero"`
	Icons       []Icon       `json:"icons,omitzero"`
	Meta        Object       `json:"_meta,omitzero"`
	Extra       Object       `json:"-"` // members that the fields above would lose
}

// A ResourceTemplate describes a family of resources by an RFC 6570 template.
type ResourceTemplate struct {
	URITemplate string       `json:"uriTemplate"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitzero"`
	Description string       `json:"description,omitzero"`
	MIMEType    string       `json:"mimeType,omitzero"`
	Annotations *Annotations `json:"annotations,omitzero"`
	Icons       []Icon       `json:"icons,omitzero"`
	Meta        Object       `json:"_meta,omitzero"`
	Extra       Object       `json:"-"` // members that the fields above would lose
}

// A ResourceResult is the result of [MethodReadResource].
type ResourceResult struct {
	Contents []ResourceContents `json:"contents"`
	CacheHint
	Meta  Object `json:"_meta,omitzero"`
	Extra Object `json:"-"` // members that the fields above would lose
}

// ResourceContents are what a resource holds: bytes if Blob is not nil, else text.
type ResourceContents struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType,omitzero"`
	Text     string `json:"text,omitzero"`
	Blob     []byte `json:"blob,omitzero"`
	Meta     Object `json:"_meta,omitzero"`
	Extra    Object `json:"-"` // members that the fields above would lose
}

func (c *ResourceContents) fill() Object {
	if c.Text != "" || c.Blob != nil {
		return nil
	}
	return Object{{"text", json.RawMessage(`""`)}}
}

// MarshalJSON implements [json.Marshaler].
func (c ResourceContents) MarshalJSON() ([]byte, error) { return encodeOpen(&c) }

// UnmarshalJSON implements [json.Unmarshaler].
func (c *ResourceContents) UnmarshalJSON(data []byte) error { return decodeOpen(data, c) }
