package skills_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

func ExampleFrom() {
	folder := os.DirFS("testdata/skills")
	srv := server.New("shop", skills.From(folder))

	for skill, err := range client.New(srv).Skills(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		for _, file := range skill.Files {
			fmt.Println(file.URI)
		}
	}
	// Output:
	// skill://refunds/SKILL.md
	// skill://refunds/templates/email.md
}
