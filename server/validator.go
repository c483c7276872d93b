package server

// Validator is the [Option] that checks arguments with the program's own validator,
// for the rules that a schema cannot say:
//
//	server.New("shop", server.Validator(validator.New().Struct))
//
// It gets a pointer to the struct that was decoded for a tool, a prompt, a resource
// template or a form, with its defaults, once Toolbus's own checks have passed. It runs
// before a confirmation is asked or a task starts, and may run again for the same call.
// The text of its error goes to the caller, as that of any bad argument does.
type Validator func(arguments any) error

func (v Validator) apply(s *Server) { s.types.Validator = v }

func (s *Server) warnOfTag(field, problem string) {
	s.logger().Warn("a field or tag is not in force", "field", field, "problem", problem)
}
