package doctable_test

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/server/doctable"
)

func ExampleTable_Docs() {
	docs := doctable.Table{Funcs: map[string]string{"strings.ToUpper": "Makes letters capitals."}}.Docs()
	fmt.Println(docs.Func(strings.ToUpper))
	// Output: Makes letters capitals.
}
