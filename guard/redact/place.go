package redact

// A place is a kind of value in a message. It tells what a client must send back
// as it came, and what is only read. The elements of an array are in the array's place.
type place uint8

const (
	data       place = iota // only read, as is all inside it
	verbatim                // sent back, as is all inside it
	link                    // a URI that is sent back to be read, unless it is a web address, which clients fetch themselves
	preset                  // a schema's default, which must stay one of its enum
	message                 // a result, a task, or the parameters of a question or a notification
	questions               // a task's, by key
	question                // one of those
	definition              // of a tool, a prompt, a prompt's argument, a resource or a template
	skill                   // its entry, or that of one of its files
	content                 // a block of it, a message that holds one, or what a resource holds
	completion              // the values that are offered for an argument
	schema                  // of arguments, or of a form
	schemas                 // by name
)

// keepsNames reports whether the names of an object's members are sent back.
func (p place) keepsNames() bool { return p == verbatim || p == schemas || p == questions }

// member returns the place of a member of an object.
func (p place) member(name string) place {
	switch p {
	case verbatim:
		return verbatim
	case message:
		return messageMember(name)
	case questions:
		return question
	case question:
		if name == "params" {
			return message
		}
	case definition:
		return definitionMember(name)
	case skill:
		return skillMember(name)
	case content:
		return contentMember(name)
	case completion:
		if name == "values" {
			return verbatim
		}
	case schema:
		return keyword(name)
	case schemas:
		return schema
	}
	return data
}

func messageMember(name string) place {
	switch name {
	case "nextCursor", "taskId", "uri", "notifications":
		return verbatim
	case "tools", "prompts", "resources", "resourceTemplates":
		return definition
	case "skills", "skill":
		return skill
	case "content", "contents", "messages":
		return content
	case "completion":
		return completion
	case "requestedSchema":
		return schema
	case "result":
		return message
	case "inputRequests":
		return questions
	}
	return data
}

// definitionMember leaves an output schema as data: it is hidden as the results are that must fit it.
func definitionMember(name string) place {
	switch name {
	case "name", "uri", "uriTemplate":
		return verbatim
	case "arguments":
		return definition
	case "inputSchema":
		return schema
	}
	return data
}

func skillMember(name string) place {
	switch name {
	case "uri", "digest", "size":
		return verbatim
	case "resources":
		return skill
	}
	return data
}

func contentMember(name string) place {
	switch name {
	case "uri":
		return link
	case "content":
		return content
	}
	return data
}

func keyword(name string) place {
	switch name {
	case "enum", "const", "required", "dependentRequired", "pattern", "discriminator", "x-mcp-header",
		"$ref", "$dynamicRef", "$anchor", "$dynamicAnchor", "$id":
		return verbatim
	case "default":
		return preset
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		return schemas
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		return schema
	}
	return data
}
