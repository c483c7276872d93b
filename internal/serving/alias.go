package serving

// MetaAliases is the member of a tool's _meta that lists the other names under which its x-mcp-header arguments apply.
const MetaAliases = "io.github.toolbus-mcp/aliases"
