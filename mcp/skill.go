package mcp

// ExtensionSkills names the extension by which a server offers Agent Skills, whose files are resources.
const ExtensionSkills = "io.modelcontextprotocol/skills"

// The methods of [ExtensionSkills].
const (
	MethodListSkills    = "skills/list"
	MethodGetSkill      = "skills/get"
	MethodReadDirectory = "resources/directory/read" // only if the server declares "directoryRead"
)
