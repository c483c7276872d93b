package mcp

// The protocol's objects are open: a peer may add members. A type with an Extra
// field keeps there whatever its other fields would lose, which is unknown
// members and empty values that were spelled out.

// MarshalJSON implements [encoding/json.Marshaler].
func (t Tool) MarshalJSON() ([]byte, error) { return encodeOpen(&t) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (t *Tool) UnmarshalJSON(data []byte) error { return decodeOpen(data, t) }

// MarshalJSON implements [encoding/json.Marshaler].
func (a ToolAnnotations) MarshalJSON() ([]byte, error) { return encodeOpen(&a) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (a *ToolAnnotations) UnmarshalJSON(data []byte) error { return decodeOpen(data, a) }

// MarshalJSON implements [encoding/json.Marshaler].
func (r ToolResult) MarshalJSON() ([]byte, error) { return encodeOpen(&r) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *ToolResult) UnmarshalJSON(data []byte) error { return decodeOpen(data, r) }

// MarshalJSON implements [encoding/json.Marshaler].
func (a Annotations) MarshalJSON() ([]byte, error) { return encodeOpen(&a) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (a *Annotations) UnmarshalJSON(data []byte) error { return decodeOpen(data, a) }

// MarshalJSON implements [encoding/json.Marshaler].
func (r Resource) MarshalJSON() ([]byte, error) { return encodeOpen(&r) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *Resource) UnmarshalJSON(data []byte) error { return decodeOpen(data, r) }

// MarshalJSON implements [encoding/json.Marshaler].
func (t ResourceTemplate) MarshalJSON() ([]byte, error) { return encodeOpen(&t) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (t *ResourceTemplate) UnmarshalJSON(data []byte) error { return decodeOpen(data, t) }

// MarshalJSON implements [encoding/json.Marshaler].
func (r ResourceResult) MarshalJSON() ([]byte, error) { return encodeOpen(&r) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *ResourceResult) UnmarshalJSON(data []byte) error { return decodeOpen(data, r) }

// MarshalJSON implements [encoding/json.Marshaler].
func (p Prompt) MarshalJSON() ([]byte, error) { return encodeOpen(&p) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (p *Prompt) UnmarshalJSON(data []byte) error { return decodeOpen(data, p) }

// MarshalJSON implements [encoding/json.Marshaler].
func (a PromptArgument) MarshalJSON() ([]byte, error) { return encodeOpen(&a) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (a *PromptArgument) UnmarshalJSON(data []byte) error { return decodeOpen(data, a) }

// MarshalJSON implements [encoding/json.Marshaler].
func (r PromptResult) MarshalJSON() ([]byte, error) { return encodeOpen(&r) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *PromptResult) UnmarshalJSON(data []byte) error { return decodeOpen(data, r) }

// MarshalJSON implements [encoding/json.Marshaler].
func (c Completion) MarshalJSON() ([]byte, error) { return encodeOpen(&c) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (c *Completion) UnmarshalJSON(data []byte) error { return decodeOpen(data, c) }

// MarshalJSON implements [encoding/json.Marshaler].
func (s Sampling) MarshalJSON() ([]byte, error) { return encodeOpen(&s) }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (s *Sampling) UnmarshalJSON(data []byte) error { return decodeOpen(data, s) }
