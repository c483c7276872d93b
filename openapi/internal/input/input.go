// Package input says what the tool of an operation takes, and checks a call against that.
//
// Schemas of every dialect are read into one form, a level at a time and only when needed. What is
// listed and what is checked both come from that form, so the two cannot disagree.
package input

import (
	"fmt"
	"sync"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// Schemas has the schemas of one document's operations. It is safe for concurrent use.
type Schemas struct {
	doc       *spec.Document
	arguments sync.Map // from *spec.Operation to *shape

	mu     sync.Mutex // held while a node is read
	byRef  map[string]*node
	byText map[textKey]*node
}

// New returns the Schemas of doc. It reads nothing yet.
func New(doc *spec.Document) *Schemas {
	return &Schemas{doc: doc, byRef: map[string]*node{}, byText: map[textKey]*node{}}
}

// Listed returns the input schema of op's tool: JSON Schema 2020-12 with no references, in at most
// maxBytes. IsCut reports whether anything was left out, which [Schemas.Whole] can show.
func (s *Schemas) Listed(op *spec.Operation, maxBytes int) (schema []byte, isCut bool, err error) {
	root := &place{shape: s.argumentsOf(op)}
	schema, isCut = s.fit(root, maxBytes, argumentsAndBody)
	if !root.isOpen || root.omitted > 0 {
		return nil, false, fmt.Errorf("its %d arguments cannot be listed in %d bytes", len(root.shape.properties), maxBytes)
	}
	return schema, isCut, nil
}

// Output returns the schema of op's result in at most maxBytes, or nil if there is none. It has only
// names, types and descriptions, since a client would refuse a real answer that broke any further rule.
func (s *Schemas) Output(op *spec.Operation, maxBytes int) []byte {
	if op.Output == nil {
		return nil
	}
	root := &place{shape: s.shapeOf(s.nodeOf(op.Output)), use: asOutput}
	schema, _ := s.fit(root, maxBytes, ownProperties)
	if !root.isOpen {
		return nil
	}
	return schema
}
