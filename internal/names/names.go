// Package names makes the names under which a gateway shows tools and prompts,
// matches names against patterns, and finds the name that was meant by a mistyped one.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	// Separator stands between a server's name and its own name for something.
	Separator = "__"

	// maxName leaves room for the prefix that a host adds within its limit, which is 60 to 64.
	maxName       = 40
	maxShortName  = 16
	serverHashLen = 4
	nameHashLen   = 6
)

// Shown returns SERVER__NAME if every host takes that, and else an alias.
// It depends on nothing but the two names, so it stays when other servers come and go.
func Shown(server, name string) string { return shown(server, name, KeepEnds) }

// Former returns the name that release 0.1.0 showed, whose aliases kept only the start of a long name.
// Rules, profiles and conversations still hold such names, so they match and can be called.
func Former(server, name string) string { return shown(server, name, Cut) }

func shown(server, name string, shorten func(name string, room int) string) string {
	if full := server + Separator + name; isPrefix(server) && len(full) <= maxName && plain(name) == name {
		return full
	}
	prefix := Short(server) + Separator
	if len(prefix)+len(name) <= maxName && plain(name) == name {
		return prefix + name
	}
	return prefix + shorten(plain(name), maxName-len(prefix)-nameHashLen-1) + "_" + Digest(name)[:nameHashLen]
}

// KeepEnds shortens a name by dropping its middle. The first word mostly says what
// a tool does, and the end tells it from its neighbours.
func KeepEnds(name string, room int) string {
	if len(name) <= room {
		return name
	}
	head := name[:room/2]
	if i := strings.IndexAny(head, "_-"); i > 0 {
		head = head[:i]
	}
	start := len(name) - (room - len(head) - 1)
	// Begin at a word, unless that gives up most of the room.
	if i := strings.IndexAny(name[start-1:], "_-"); i >= 0 && i <= (len(name)-start)*2/3 {
		start += i
	}
	return head + "_" + name[start:]
}

// Short returns what stands for a server in aliases.
func Short(server string) string {
	if isPrefix(server) && len(server) <= maxShortName {
		return server
	}
	short := strings.ReplaceAll(plain(server), "_", "-")
	if !isLetter(rune(short[0])) {
		short = "s" + short
	}
	return Cut(short, maxShortName-serverHashLen-1) + "-" + Digest(server)[:serverHashLen]
}

// Chooses reports whether a profile's pattern chooses something of a server, by SERVER__NAME or by the name that is shown.
func Chooses(pattern, server, own, shown string) bool {
	return !SpellsAnother(pattern, server) && Match(pattern, server+Separator+own) || shown != own && matchesShown(pattern, server, own, shown)
}

// MatchesShown reports whether a pattern fits the name that [Shown] or [Former] gives.
func MatchesShown(pattern, server, own string) bool {
	return matchesShown(pattern, server, own, Shown(server, own))
}

func matchesShown(pattern, server, own, shown string) bool {
	whole := strings.HasSuffix(shown, Separator+own)
	return Match(pattern, shown) || !whole && Match(pattern, Former(server, own))
}

// SpellsAnother reports whether a pattern for SERVER__NAME spells out the name of another server, as db__* does beside db__admin.
func SpellsAnother(pattern, server string) bool {
	spelt, _, found := strings.Cut(pattern, Separator)
	return found && !strings.Contains(spelt, "*") && !strings.HasPrefix(pattern, server+Separator)
}

// isPrefix reports whether a server's name can start a tool's, so that the first separator ends it.
func isPrefix(server string) bool {
	return isLetter(rune(server[0])) && plain(server) == server && !strings.Contains(server+"_", Separator)
}

// plain replaces the characters that some host or model refuses in a name.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if isLetter(r) || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// Cut returns the first n bytes of s, at most.
func Cut(s string, n int) string { return s[:min(len(s), n)] }

// Digest returns the SHA-256 of text in hexadecimal.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
