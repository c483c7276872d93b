package doccomment

import (
	"reflect"
	"strings"

	"github.com/toolbus-mcp/toolbus/server"
)

func (x *index) constants(t reflect.Type) []server.Constant {
	pkgName, _, _ := strings.Cut(t.String(), ".")
	var constants []server.Constant
	for _, p := range x.packages {
		declared := p.enums[t.Name()]
		if declared == nil || !p.mayBe(t.PkgPath(), pkgName) {
			continue
		}
		if constants != nil {
			return nil // It could be either package's type.
		}
		for _, constant := range declared {
			constants = append(constants, server.Constant(constant))
		}
	}
	return constants
}
