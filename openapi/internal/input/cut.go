package input

import (
	"cmp"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	// maxNesting keeps a schema within the depth that validators take. Each schema is up to four levels of JSON.
	maxNesting = 24

	// briefBytes is how much of a long description is shown before deeper schemas get their turn.
	briefBytes = 160

	// A schema with no parts that is within these is hardly longer than the note that it was cut.
	smallEnum  = 4
	smallBytes = 64
)

// These say how many levels of properties come before any description.
const (
	ownProperties    = 1
	argumentsAndBody = 2
)

// A place is one appearance of a shape in the schema that is being written.
type place struct {
	shape  *shape
	parent *place
	role   role
	name   string // of a property
	use    use
	level  int // how many properties lead here

	isOpen      bool // If not, the schema is cut here.
	description []byte
	parts       []place // ordered by role
	omitted     int     // how many properties are not among the parts
}

type role uint8

const (
	asRoot role = iota
	asProperty
	asOthers
	asPrefix
	asItems
	asAlternative
)

// fit writes the schema at root in at most maxBytes, unless root stays closed.
func (s *Schemas) fit(root *place, maxBytes, firstLevels int) (schema []byte, isCut bool) {
	c := cutter{Schemas: s, room: maxBytes}
	if c.openAll(root) {
		schema = root.appendTo(make([]byte, 0, 2*(maxBytes-c.room)+64))
		if len(schema) <= maxBytes {
			return slices.Clone(schema), root.isCut()
		}
	}
	root.close()
	c.room = maxBytes - c.size(root)
	c.openByLevel(root, firstLevels)
	return root.appendTo(make([]byte, 0, maxBytes-c.room)), root.isCut()
}

// A cutter spends a number of bytes on a schema.
type cutter struct {
	*Schemas
	room    int
	scratch []byte
}

func (c *cutter) size(p *place) int {
	c.scratch = p.appendTo(c.scratch[:0])
	return len(c.scratch)
}

// openAll opens all but cycles. It gives up once a low estimate of the size is past the room.
func (c *cutter) openAll(p *place) bool {
	p.description = p.shape.description
	c.room -= len(p.name) + len(p.description) + len("{}")
	if p.use != asOutput {
		c.room -= len(p.shape.enum)
	}
	if p.shape.types != 0 {
		c.room -= len(`"type":"null"`)
	}
	if c.room < 0 {
		return false
	}
	if p.isTooDeep() {
		return true
	}
	c.open(p)
	for i := range p.parts {
		if !c.openAll(&p.parts[i]) {
			return false
		}
	}
	return true
}

// openByLevel opens what fits, from the top down. Each level gets brief descriptions before the next is
// opened, and the room that is left at the end goes to the long ones.
func (c *cutter) openByLevel(root *place, firstLevels int) {
	var seen []*place
	described := 0
	for level, queue := 0, []*place{root}; len(queue) > 0; level++ {
		var next []*place
		for i := 0; i < len(queue); i++ {
			p := queue[i]
			if !p.isOpen && !p.isTooDeep() {
				c.tryOpen(p, level < firstLevels)
			}
			for j := range p.parts {
				if part := &p.parts[j]; part.level == level {
					queue = append(queue, part)
				} else {
					next = append(next, part)
				}
			}
		}
		slices.SortStableFunc(queue, func(a, b *place) int { return cmp.Compare(len(a.shape.description), len(b.shape.description)) })
		seen = append(seen, queue...)
		if queue = next; level >= firstLevels || len(next) == 0 {
			for ; described < len(seen); described++ {
				c.tryDescribe(seen[described], true)
			}
		}
		if level == firstLevels { // What the caller is sure to need is worth more than any detail below it.
			c.completeDescriptions(seen, c.room/2)
		}
	}
	c.completeDescriptions(seen, 0)
}

// completeDescriptions gives places their whole descriptions, as long as the reserve stays.
func (c *cutter) completeDescriptions(places []*place, reserve int) {
	c.room -= reserve
	for _, p := range places {
		c.tryDescribe(p, false)
	}
	c.room += reserve
}

// tryOpen opens p if it fits with its parts closed. If mayOmit is set, some of its properties are better than none.
func (c *cutter) tryOpen(p *place, mayOmit bool) {
	const leastPerPart = len(`"":{},`)
	if !mayOmit && len(p.shape.properties)*leastPerPart > c.room {
		return
	}
	if p.use != asOutput && len(p.shape.enum) > c.room+smallBytes {
		return
	}
	room := c.room + c.size(p)
	c.open(p)
	for i := range p.parts {
		if part := &p.parts[i]; !part.shape.hasParts() && len(part.shape.enum) <= smallEnum {
			c.openSmall(part)
		}
	}
	if mayOmit && c.size(p) > room {
		c.omit(p, room)
	}
	if size := c.size(p); size <= room {
		c.room = room - size
	} else {
		p.close()
	}
}

// openSmall opens a place with no parts, unless a pattern or the like makes it long.
func (c *cutter) openSmall(p *place) {
	if p.isOpen = true; c.size(p) > smallBytes {
		p.isOpen = false
	}
}

// omit drops properties until p fits in room: the last first, and required ones only after all others.
func (c *cutter) omit(p *place, room int) {
	const noteBytes = 64
	excess := c.size(p) + noteBytes - room
	isRequired := map[string]bool{}
	for _, name := range p.shape.required {
		isRequired[name] = true
	}
	for _, required := range []bool{false, true} {
		for i := len(p.parts) - 1; i >= 0 && excess > 0; i-- {
			if part := &p.parts[i]; part.role == asProperty && isRequired[part.name] == required {
				excess -= len(part.name) + len(`"":,`) + c.size(part)
				part.shape = nil
				p.omitted++
			}
		}
	}
	p.parts = slices.DeleteFunc(p.parts, func(part place) bool { return part.shape == nil })
}

func (c *cutter) tryDescribe(p *place, isBrief bool) {
	description := p.shape.description
	if len(description) == len(p.description) || c.room < min(len(description)-len(p.description), briefBytes/2) {
		return
	}
	if isBrief && len(description) > briefBytes+len(`"…"`) {
		if brief := rawjson.Quote(safetext.Clip(rawjson.String(description), briefBytes)); len(brief) < len(description) {
			description = brief
		}
	}
	cost := len(description) - len(p.description)
	if p.description == nil {
		cost += len(`"description":,`)
	}
	if cost <= c.room {
		c.room -= cost
		p.description = description
	}
}

// open gives p its parts, which are closed.
func (c *cutter) open(p *place) {
	sh := p.shape
	p.isOpen = true
	p.parts = make([]place, 0, len(sh.properties))
	add := func(n *node, part place) {
		if n == nil {
			return
		}
		part.shape, part.parent, part.level = c.shapeOf(n), p, p.level
		part.use = cmp.Or(p.use, part.shape.use)
		if part.role == asProperty {
			if part.shape.isHidden(part.use) {
				return
			}
			part.level++
		}
		p.parts = append(p.parts, part)
	}
	for _, property := range sh.properties {
		add(property.node, place{role: asProperty, name: property.name})
	}
	add(sh.others, place{role: asOthers})
	for _, n := range sh.prefix {
		add(n, place{role: asPrefix})
	}
	add(sh.items, place{role: asItems})
	for _, union := range sh.unions {
		for _, n := range union {
			add(n, place{role: asAlternative})
		}
	}
}

func (p *place) close() {
	p.isOpen, p.parts, p.omitted, p.description = false, nil, 0, nil
}

// isTooDeep reports whether p is within itself, or within too many others.
func (p *place) isTooDeep() bool {
	if !p.shape.hasParts() {
		return false
	}
	nesting := 0
	for outer := p.parent; outer != nil; outer = outer.parent {
		if nesting++; nesting == maxNesting || p.shape.origin != nil && outer.shape.origin == p.shape.origin {
			return true
		}
	}
	return false
}

func (p *place) isCut() bool {
	if !p.isOpen || p.omitted > 0 || len(p.description) != len(p.shape.description) {
		return true
	}
	for i := range p.parts {
		if p.parts[i].isCut() {
			return true
		}
	}
	return false
}
