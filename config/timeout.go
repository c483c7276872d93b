package config

import (
	"math"
	"strconv"
	"time"

	"github.com/tailscale/hujson"
)

const (
	// mostSeconds is the longest timeout that Cline and Roo Code take. Like Zed, they count in seconds.
	mostSeconds = 3600

	// maxTimeout keeps a huge number from overflowing.
	maxTimeout = 365 * 24 * time.Hour
)

// readTimeout takes the longer of "timeout" and Codex's "tool_timeout_sec". Entries are pasted from hosts
// that give these other forms, and 0.1.0 ignored both keys, so a value that makes no sense is only a warning.
func (e *entry) readTimeout(m member) {
	var text string
	if literal, ok := m.value.(hujson.Literal); ok {
		text = literal.String()
	}
	timeout, err := time.ParseDuration(text)
	if number, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && !math.IsNaN(number) {
		timeout = time.Duration(min(max(e.seconds(m, number), 0), maxTimeout.Seconds()) * float64(time.Second))
	} else if err != nil {
		e.warn(m, `%q is not a time and has no effect; write one such as "90s" or "10m"`, m.key)
	}
	e.server.Timeout = max(e.server.Timeout, min(timeout, maxTimeout))
}

// seconds gives a unit to a bare number. Claude Code, Gemini CLI and opencode count "timeout" in milliseconds,
// and other hosts in seconds. In doubt it is seconds, since a limit that is too long fails no call.
func (e *entry) seconds(m member, number float64) float64 {
	if m.key != "timeout" || number < 1000 {
		return number
	}
	if number > mostSeconds && math.Mod(number, 1000) == 0 {
		return number / 1000
	}
	e.warn(m, `"timeout" is read as seconds here, but some hosts count milliseconds; write "%[1]ss" or "%[1]sms"`, strconv.FormatFloat(number, 'f', -1, 64))
	return number
}

// LongestTimeout returns the longest [Server.Timeout] of the servers that are not disabled, or zero.
func (c *Config) LongestTimeout() (longest time.Duration) {
	for _, s := range c.Servers {
		if !s.Disabled {
			longest = max(longest, s.Timeout)
		}
	}
	return longest
}
