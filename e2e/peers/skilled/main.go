// Skilled offers the skills in the folder that $SKILLS names, in pages of two.
package main

import (
	"os"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

func main() {
	toolbus.Main(server.New("skilled", server.Config{PageSize: 2}, skills.From(os.DirFS(os.Getenv("SKILLS")))))
}
