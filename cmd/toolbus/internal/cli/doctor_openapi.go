package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// apiWarnings says why each operation that has no tool is not served, and names the keys that no scheme takes.
func apiWarnings(ctx context.Context, h *hub.Hub, s config.Server) (warnings []string) {
	if s.OpenAPI == nil {
		return nil
	}
	api, err := h.InspectAPI(ctx, s, hub.ReadAPIOptions{Logger: slog.New(slog.DiscardHandler)}) // The probe has logged the same.
	if err != nil {
		return []string{fmt.Sprintf("its operations were not checked: %v", err)}
	}
	for _, problem := range api.Problems {
		if problem.Operation == "" {
			warnings = append(warnings, `in "operations", `+problem.String())
		} else {
			warnings = append(warnings, "not served: "+problem.String())
		}
	}
	var schemes []string
	for _, scheme := range api.Schemes {
		if scheme.Type == "apiKey" {
			schemes = append(schemes, scheme.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.OpenAPI.Credentials.Keys)) {
		if slices.Contains(schemes, name) {
			continue
		}
		cure := `the document has no API keys, so put it in "headers"`
		if schemes != nil {
			cure = "the document's API keys are named " + safetext.Line(strings.Join(schemes, ", "))
		}
		warnings = append(warnings, fmt.Sprintf(`the key %q in "credentials" is never sent; %s`, name, cure))
	}
	return warnings
}
