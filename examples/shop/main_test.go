package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest" // Checks every message against the specification.
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
)

func TestSearchDocs(t *testing.T) {
	mcptest.Run(t, newServer(), func(t *testing.T, conn mcp.Handler) {
		for query, want := range map[string][]string{
			"gift card expiry":        {"Gift cards", "Returns and refunds"},
			"REFUNDS, for the card?":  {"Returns and refunds", "Gift cards"},
			"is delivery free?":       {"Shipping"},
			"where is the warehouse?": nil,
		} {
			res, err := client.New(conn).CallTool(t.Context(), "search_docs", Search{query})
			if err != nil {
				t.Fatal(err)
			}
			var found []Page
			if err := json.Unmarshal([]byte(res.Text()), &found); err != nil {
				t.Fatalf("%q gave %s: %v", query, res.Text(), err)
			}
			var titles []string
			for _, page := range found {
				titles = append(titles, page.Title)
			}
			if !slices.Equal(titles, want) {
				t.Errorf("%q found %q, want %q", query, titles, want)
			}
		}
	})
}

func TestGetCampaign(t *testing.T) {
	c := client.New(newServer())
	for id, want := range map[string]string{"spring-sale": `"discount":20`, "spring": "[back-to-school spring-sale]"} {
		res, err := c.CallTool(t.Context(), "get_campaign", CampaignRef{id})
		if err != nil || !strings.Contains(res.Text(), want) || res.IsError != (id == "spring") {
			t.Errorf("%s: got %+v, %v; want %s", id, res, err, want)
		}
	}
}

func TestDocCommentsDescribeTheTools(t *testing.T) {
	var listed string
	for tool, err := range client.New(newServer()).Tools(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		listed += tool.Description + string(tool.InputSchema) + string(tool.OutputSchema)
	}
	for _, want := range []string{"Search the shop's help pages.", "Words to look for.", "Percent off."} {
		if !strings.Contains(listed, want) {
			t.Errorf("%q is not in %s", want, listed)
		}
	}
}
