package server

import (
	"fmt"
	"reflect"
)

// Union is the [Option] that lets arguments and results hold the interface I. Each of its
// variants is a struct, or a pointer to one, which JSON tells apart by the member named tag:
//
//	server.Union("kind", map[string]Shape{"circle": Circle{}, "box": &Box{}})
//
// Only the types of the map's values matter. A variant needs no field for the tag. If it has
// one, that gets the variant's name, and the same struct may then have several names.
func Union[I any](tag string, variants map[string]I) Option {
	u := unionOption{of: reflect.TypeFor[I](), tag: tag, variants: map[string]reflect.Type{}}
	for name, variant := range variants {
		u.variants[name] = reflect.TypeOf(variant)
	}
	return u
}

type unionOption struct {
	of       reflect.Type
	tag      string
	variants map[string]reflect.Type
}

func (u unionOption) apply(s *Server) {
	if err := s.types.AddUnion(u.of, u.tag, u.variants); err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("the union %v: %w", u.of, err))
	}
}
