package console

import (
	"cmp"
	"context"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
)

type feature struct {
	Server      string `json:"server"`
	Kind        string `json:"kind"`
	Name        string `json:"name"`   // the server's own
	Target      string `json:"target"` // the gateway's
	Description string `json:"description"`
	Tokens      int    `json:"tokens,omitzero"`
	HasPage     bool   `json:"hasPage,omitzero"`
	PagesOnly   bool   `json:"pagesOnly,omitzero"`
	Definition  string `json:"definition"` // as text, so that the page parses only the one that it shows
}

func (c *console) features(ctx context.Context, _ struct{}) ([]feature, error) {
	offered, err := c.Gateway.Features(operator(ctx))
	if err != nil {
		return nil, err
	}
	var all []feature
	for o := range offered {
		d := mcp.Split(o.Definition)
		f := feature{Server: o.Server, Kind: o.Kind, Name: o.Name, Target: o.Name, Description: d.Text("description"), Definition: string(o.Definition)}
		switch o.Kind {
		case "tool":
			f.Target = d.Text("name")
			ui := uiOf(o)
			f.HasPage = ui.Page != ""
			f.PagesOnly = ui.ForPages && !ui.ForModel
			if ui.ForModel {
				f.Tokens = catalog.Tokens(d)
			}
		case "prompt":
			f.Target = d.Text("name")
		default:
			f.Description = cmp.Or(d.Text("title"), f.Description)
		}
		all = append(all, f)
	}
	return all, nil
}
