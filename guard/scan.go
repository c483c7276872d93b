package guard

import "github.com/toolbus-mcp/toolbus/guard/internal/scan"

// A Finding is one thing in a definition that a person should look at. Its fields are:
//
//	Server, Tool  whose definition it is
//	Kind          such as "concealment", "invisible-characters" or "any-shell"
//	Severity      SeverityBlock or SeverityNote
//	Where         a path such as inputSchema.properties.note.description
//	Excerpt       the text that was found, on one line and with nothing invisible in it
//	Advice        what it means, and what to do
type Finding = scan.Finding

// The severities of a [Finding].
const (
	SeverityBlock = scan.Block // a Guard withholds the definition
	SeverityNote  = scan.Note  // a Guard serves it
)

// Scan looks for signs of attack in the JSON of one tool, prompt, template or resource, or in
// a server's instructions as a JSON string. It finds the known shapes of tool poisoning, not every wording.
// It returns at most one finding of each kind, and leaves Server and Tool for the caller to fill in.
func Scan(definition []byte) []Finding { return scan.Definition(definition) }

// ScanSkillFile is [Scan] for the content of a skill's file. A skill is made of instructions, so less of its wording blocks.
func ScanSkillFile(content []byte) []Finding { return scan.SkillFile(content) }

// A ToolName is the name of a Server, and the name that a Tool has there.
type ToolName = scan.Name

// LookAlikes notes each tool that could be taken for an earlier one. Their names differ
// only in the server, in case, separators or accents, or in letters of similar shape.
func LookAlikes(tools []ToolName) []Finding { return scan.LookAlikes(tools) }
