package pin

// Consequence tells a person what one of r's changes means for clients while it is not approved.
func (r *Review) Consequence(c Change) string {
	switch {
	case c.Late:
		return consequenceOf(c) + " (a running gateway saw it, and a new connection does not)"
	case r.PerCaller && c.Difference == Removed:
		return "leaves the lock file, and stays approved"
	}
	return consequenceOf(c)
}

var consequences = map[Difference]string{
	Added:      "new",
	Changed:    "other parameters or annotations; the calls that this breaks are withheld until approved",
	Compatible: "a compatible change; served as pinned until approved",
	Reworded:   "reworded; served as pinned until approved",
	Removed:    "no longer offered",
}

func consequenceOf(c Change) string {
	switch {
	case c.FirstUse:
		return "not used yet; it needs approval only with --locked"
	case c.Kind == "skill file" && c.Difference != Removed:
		return "the scan blocks this content; withheld until approved"
	case c.Kind == "page" && c.Difference == Compatible:
		return "a narrower policy; still served"
	case c.Kind == "page" && c.Difference == Changed:
		return "other content or a wider policy; withheld until approved"
	case c.Kind == "skill" && c.Difference == Changed:
		return "other frontmatter or files; withheld until approved"
	}
	return consequences[c.Difference]
}
