package config

import "time"

// IdleNever is the [Server.Idle] of a server that is never stopped for being unused. It is "idle": "never".
const IdleNever time.Duration = -1

func (l *loader) idle(m member) time.Duration {
	var text string
	if m.kind() == '"' {
		text = l.text(m)
	}
	if text == "never" {
		return IdleNever
	}
	idle, _ := time.ParseDuration(text)
	if idle <= 0 {
		l.fail(m, `"idle" must be a length of time, such as "90s", "30m" or "2h", or "never"`)
	}
	return idle
}
