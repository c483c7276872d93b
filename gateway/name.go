package gateway

import "github.com/toolbus-mcp/toolbus/internal/names"

const separator = names.Separator

var (
	shownName = names.Shown
	shortName = names.Short
	cut       = names.Cut
	digest    = names.Digest
)
