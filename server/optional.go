package server

import (
	"encoding/json"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An Optional is a field that is missing, null, or a value. The zero Optional is missing.
//
// In arguments the field is not required, and its tags apply to the value. In a result
// it is left out when missing. Give it the option omitzero, so that encoding/json leaves it
// out too: without that, encoding/json writes null.
type Optional[T any] struct {
	Value T
	Valid bool // Value was given.
	Null  bool // null was given. It means nothing if Valid is true.
}

// Some returns an Optional that holds value.
func Some[T any](value T) Optional[T] {
	return Optional[T]{Value: value, Valid: true}
}

// Null returns an Optional that is null.
func Null[T any]() Optional[T] {
	return Optional[T]{Null: true}
}

// IsZero reports whether o is missing.
func (o Optional[T]) IsZero() bool { return !o.Valid && !o.Null }

// ValidatorValue makes go-playground's validator treat o as a *T, which is nil if o is missing or null.
func (o Optional[T]) ValidatorValue() any {
	if !o.Valid {
		return (*T)(nil)
	}
	return &o.Value
}

// MarshalJSON writes the value, or else null.
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(&o.Value)
}

// UnmarshalJSON reads a value or null.
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	if rawjson.IsNull(data) {
		*o = Null[T]()
		return nil
	}
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	*o = Some(value)
	return nil
}
