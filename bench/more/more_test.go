package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		main()
		return
	}
	*roundTime, *nodeDir = 0, ""
	m.Run()
}

// The cases that need the toolbus command are left to a real run.
func TestEverySDKGivesTheExpectedReplies(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases() {
		if strings.HasPrefix(c.name, "cli-") || strings.HasPrefix(c.name, "proxy-") {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			times, err := c.measure(t.Context(), stage{self: self, dir: t.TempDir()}, 1, regexp.MustCompile(""))
			if err != nil || len(times) != len(sdks) {
				t.Fatalf("got %v and %v, want a time for each SDK", times, err)
			}
			for name, took := range times {
				if took == patience {
					t.Errorf("%s did not finish", name)
				}
			}
		})
	}
}

func TestAWrongReplyEndsTheRun(t *testing.T) {
	c := benchCase{name: "wrong", contenders: alone(func(context.Context, *stage, int) (round, error) {
		return repeat(2, func(context.Context) error { return expect("this", "that", nil) }), nil
	})}
	if _, err := c.measure(t.Context(), stage{dir: t.TempDir()}, 1, regexp.MustCompile("")); err == nil || !strings.Contains(err.Error(), "got this, want that") {
		t.Errorf("got %v, want the mismatch", err)
	}
}
