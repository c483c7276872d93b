package child

// StrayLineKey is the attribute under which a connection logs the start of a line of its server's output that is no MCP message.
const StrayLineKey = "line"
