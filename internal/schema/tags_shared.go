package schema

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// This file decides what a tag that cannot be used does. On a field that only
// Toolbus reads, it is a mistake. On one that others share, it may be right for
// them, so it is passed over with a warning.

// tagFault reports a tag of the field that cannot be used.
func (c *compiler) tagFault(at candidate, format string, args ...any) {
	place := placeOf(at.owner, at.Name)
	if c.isShared(at) {
		c.warn(place, "ignored: "+format, args...)
	} else {
		c.fault(place, format, args...)
	}
}

// typo reports a misspelling, which is right for no library. Only the field's author can mend it.
func (c *compiler) typo(at candidate, format string, args ...any) {
	place := placeOf(at.owner, at.Name)
	if isDependency(at.pkg) {
		c.warn(place, "ignored: "+format, args...)
	} else {
		c.fault(place, format, args...)
	}
}

// warn tells the program, once, of something in an input's tags that has no effect.
func (c *compiler) warn(place, format string, args ...any) {
	if !c.readsInput() || c.set.Warn == nil {
		return
	}
	problem := fmt.Sprintf(format, args...)
	if _, told := c.set.warned.LoadOrStore(place+problem, true); !told {
		c.set.Warn(place, problem)
	}
}

// isShared reports whether a field's tags may have been written for another library:
// it is a dependency's, it has a tag that is not ours, or its struct has a tag of
// another schema generator, since those use the same names as we do.
func (c *compiler) isShared(at candidate) bool {
	tags, _ := parseTags(string(at.Tag))
	if isDependency(at.pkg) || slices.ContainsFunc(tags, isForeign) {
		return true
	}
	for sibling := range at.owner.Fields() {
		tags, _ := parseTags(string(sibling.Tag))
		if slices.ContainsFunc(tags, func(t tag) bool { return slices.Contains(generatorKeys, t.key) }) {
			return true
		}
	}
	return false
}

func isForeign(t tag) bool {
	return !slices.Contains(ourKeys, t.key) && misspelt(t.key) == "" && synonymOf(t.key) == ""
}

// declaringPackage returns the package of a struct's fields, or "" if it is not known.
// A struct with no name belongs to the struct that holds it.
func (c *compiler) declaringPackage(t reflect.Type) string {
	if t.PkgPath() != "" {
		return t.PkgPath()
	}
	return c.pkg
}

var buildInfo = sync.OnceValues(debug.ReadBuildInfo)

// isDependency reports whether a package is outside the program's module and workspace.
func isDependency(pkg string) bool {
	info, ok := buildInfo()
	if !ok || pkg == "" || pkg == "main" {
		return false
	}
	pkg = strings.TrimSuffix(pkg, "_test")
	var module *debug.Module
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		holds := strings.HasPrefix(pkg+"/", m.Path+"/")
		if holds && (module == nil || len(m.Path) > len(module.Path)) {
			module = m
		}
	}
	if module == nil {
		return info.Main.Path != ""
	}
	return module != &info.Main && module.Version != "(devel)"
}

// readsInput reports whether the tags that limit a value matter to the type being compiled.
func (c *compiler) readsInput() bool {
	return !c.outputOnly || c.guidesInput
}
