// Library serves an OpenAPI document on stdio with package openapi alone, and so without the gateway's guards.
//
//	library DOCUMENT BASE_URL
package main

import (
	"context"
	"flag"
	"log"

	"github.com/toolbus-mcp/toolbus/openapi"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func main() {
	flag.Parse()
	ctx := context.Background()
	api, err := openapi.Load(ctx, flag.Arg(0), openapi.Options{BaseURL: flag.Arg(1)})
	if err != nil {
		log.Fatal(err)
	}
	if err := stdio.Serve(ctx, api); err != nil {
		log.Fatal(err)
	}
}
