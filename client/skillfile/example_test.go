package skillfile_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/client/skillfile"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/skills"
)

func ExampleRead() {
	ctx := context.Background()
	c := client.New(server.New("shop", skills.From(fstest.MapFS{
		"refunds/SKILL.md":           {Data: []byte("---\nname: refunds\ndescription: Refund an order.\n---\n")},
		"refunds/templates/email.md": {Data: []byte("We have refunded your order.")},
	})))

	skill, err := c.Skill(ctx, "skill://refunds/SKILL.md")
	if err != nil {
		log.Fatal(err)
	}
	file, err := skillfile.Read(ctx, c, skill, "templates/email.md")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Text)
	// Output: We have refunded your order.
}
