package config_test

import (
	"testing"
	"time"
)

func TestTimeoutsAsHostsWriteThem(t *testing.T) {
	for _, c := range []struct {
		members  string
		want     time.Duration
		warnings int
	}{
		{`"timeout": "90s"`, 90 * time.Second, 0},
		{`"timeout": 60`, time.Minute, 0},
		{`"timeout": 60000`, time.Minute, 0},
		{`"timeout": "60000"`, time.Minute, 0},
		{`"timeout": 1800`, 30 * time.Minute, 1},
		{`"timeout": 3000`, 50 * time.Minute, 1},
		{`"timeout": 7200`, 2 * time.Hour, 1},
		{`"tool_timeout_sec": 1e300`, 365 * 24 * time.Hour, 0},
		{`"tool_timeout_sec": 6000, "timeout": 5`, 100 * time.Minute, 0},
		{`"tool_timeout_sec": 1.5, "startup_timeout_sec": 20`, 1500 * time.Millisecond, 0},
		{`"timeout": 0`, 0, 0},
		{`"timeout": -1`, 0, 0},
		{`"timeout": null`, 0, 0},
		{`"timeout": "soon"`, 0, 1},
		{`"timeout": "NaN"`, 0, 1},
		{`"timeout": true`, 0, 1},
		{`"timeout": {"request": 5000}`, 0, 1},
		{`"timeoutMs": 5000`, 0, 1},
	} {
		got := mustParse(t, oneServer(`"command": "x", `+c.members))
		if got.Servers[0].Timeout != c.want || got.LongestTimeout() != c.want || len(got.Warnings) != c.warnings {
			t.Errorf("%s: got %v and %q, want %v and %d warnings", c.members, got.Servers[0].Timeout, got.Warnings, c.want, c.warnings)
		}
	}
}
