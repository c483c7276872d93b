package schema

import (
	"reflect"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

func (d *decoder) object(n *node, v reflect.Value) {
	given := make([]bool, len(n.fields))
	for d.enter(); d.more(); {
		name, before := d.next(), len(d.mistakes)
		i, known := n.lookup(name)
		switch {
		case !known && d.allowsExtra:
			d.next()
		case !known:
			d.next()
			d.unknown(n, rawjson.String(name))
		case d.peek() == 'n' && !n.fields[i].required && !n.fields[i].takesNull():
			d.next()
		default:
			given[i] = true
			f, start := n.fields[i], d.pos
			if d.decode(&f.node, f.of(v)); f.rules != nil && len(d.mistakes) == before && !d.stopped {
				d.checkRules(&f.node, f.of(v), d.data[start:d.pos])
			}
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(NameStep(rawjson.String(name)))
		}
	}
	for i, f := range n.fields {
		if given[i] {
			continue
		}
		before := len(d.mistakes)
		if f.required {
			d.fail("is required; send %s", f.wanted())
		} else {
			d.applyDefault(f, v)
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(NameStep(f.name))
		}
	}
	d.depth--
}

// lookup finds a field by its name as JSON spells it.
func (s *shape) lookup(quoted []byte) (int, bool) {
	if len(s.fields) <= 8 {
		for i, f := range s.fields {
			if string(f.label[:len(f.label)-1]) == string(quoted) {
				return i, true
			}
		}
	}
	i, ok := s.byName[rawjson.String(quoted)]
	return i, ok
}

// of returns the field within its struct, and makes embedded pointers on the way.
func (f *field) of(v reflect.Value) reflect.Value {
	for _, i := range f.index {
		v = allocate(v, nil).Field(i)
	}
	return v
}

// applyDefault fills an absent field. A struct that is not behind a pointer
// exists anyway, so its own fields get their defaults.
func (d *decoder) applyDefault(f *field, owner reflect.Value) {
	switch {
	case d.stopped:
	case f.constant.IsValid() && f.optional == nil:
		allocate(f.of(owner), f.typ).Set(f.constant)
	case f.fallback != nil:
		d.decodeOther(&f.node, f.of(owner), f.fallback)
	case f.in == asStruct && f.optional == nil:
		if v, err := owner.FieldByIndexErr(f.index); err == nil && v.Kind() == reflect.Struct {
			for _, inner := range f.fields {
				d.applyDefault(inner, v)
			}
		}
	}
}

func (d *decoder) unknown(n *node, name string) {
	known := make([]string, len(n.fields))
	for i, f := range n.fields {
		known[i] = f.name
	}
	d.fail("%s", UnknownName(name, known))
}

func (d *decoder) list(n *node, v reflect.Value) {
	var firstAt map[string]int
	if n.uniqueness {
		firstAt = map[string]int{}
	}
	isSlice, count := v.Kind() == reflect.Slice, 0
	if isSlice {
		v.SetZero()
	}
	for d.enter(); d.more(); count++ {
		if n.maxSize >= 0 && count >= n.maxSize {
			d.next()
			continue
		}
		if isSlice {
			v.Grow(1)
			v.SetLen(count + 1)
		}
		start, before := d.pos, len(d.mistakes)
		d.decode(n.elem, v.Index(count))
		if n.uniqueness && len(d.mistakes) == before {
			text := n.elem.enumText(allocate(v.Index(count), n.elem.typ), d.data[start:d.pos])
			d.checkUnique(firstAt, text, count)
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(indexStep(count))
		}
	}
	d.depth--
	if isSlice && v.IsNil() {
		v.Set(reflect.MakeSlice(n.typ, 0, 0))
	}
	d.checkSize(n, count, "item")
}

// checkUnique notes where an item first came, and refuses it the next time.
func (d *decoder) checkUnique(firstAt map[string]int, item string, index int) {
	if first, repeated := firstAt[item]; repeated {
		d.fail("repeats item %d; the items must all differ", first)
	} else {
		firstAt[item] = index
	}
}

func (d *decoder) dictionary(n *node, v reflect.Value) {
	v.Set(reflect.MakeMap(n.typ))
	key, item := reflect.New(n.typ.Key()).Elem(), reflect.New(n.typ.Elem()).Elem()
	for d.enter(); d.more(); {
		name, before, size := d.next(), len(d.mistakes), v.Len()
		key.SetZero()
		item.SetZero()
		d.leaf(n.key, key, name)
		for i := before; i < len(d.mistakes); i++ {
			d.mistakes[i].Problem = "the name " + d.mistakes[i].Problem
		}
		d.decode(n.elem, item)
		if len(d.mistakes) == before {
			if v.SetMapIndex(key, item); v.Len() == size {
				d.fail("means the same as an earlier name; send it once")
			}
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(NameStep(rawjson.String(name)))
		}
	}
	d.depth--
}
