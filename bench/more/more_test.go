package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		main()
		return
	}
	*roundTime = 0
	*rounds = 1
	m.Run()
}

// The relays, and the clients in other languages, are left to a real run.
func TestEverySDKGivesTheExpectedReplies(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range peerCases() {
		if strings.HasPrefix(c.name, "proxy-") {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			times, err := c.measure(t.Context(), stage{self: self, dir: t.TempDir()}, 1, regexp.MustCompile(""))
			if err != nil || len(times) != len(sdks) {
				t.Fatalf("got %v and %v, want a time for each SDK", times, err)
			}
			for name := range times {
				if times.median(name) == patience {
					t.Errorf("%s did not finish", name)
				}
			}
		})
	}
}

func TestEveryFeatureGivesTheExpectedReplies(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	s := stage{self: self, toolbus: filepath.Join(t.TempDir(), "toolbus.exe"), dir: t.TempDir()}
	if out, err := exec.Command("go", "-C", "../..", "build", "-o", s.toolbus, "./cmd/toolbus").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, c := range featureCases() {
		t.Run(c.name, func(t *testing.T) {
			times, err := c.measure(t.Context(), s, c.size, regexp.MustCompile(""))
			if err != nil || times.median(toolbusName) == patience {
				t.Errorf("got %v and %v, want a time", times, err)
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
