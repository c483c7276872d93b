package hostsession

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// FuzzProcessStatus checks that no name of a program changes what is read from its status.
func FuzzProcessStatus(f *testing.F) {
	f.Add("claude", uint64(8812), false)
	f.Add("a) Z 1 (b\n", uint64(0), false)
	f.Add(")"+strings.Repeat(" 7", 30), uint64(5), true)
	f.Fuzz(func(t *testing.T, name string, started uint64, isZombie bool) {
		state := "S"
		if isZombie {
			state = "Z"
		}
		head := fmt.Sprintf("42 (%s) %s 1 42 42 0 -1 4194304 90 0 0 0 3 1 0 0 20 0 1 0", name, state)
		if got, err := startTimeIn([]byte(head), 42); err == nil || errors.Is(err, os.ErrNotExist) {
			t.Errorf("%q is cut short, but gave %q, %v", head, got, err)
		}
		stat := fmt.Appendf(nil, "%s %d 2564096 224\n", head, started)
		got, err := startTimeIn(stat, 42)
		if isZombie && !errors.Is(err, os.ErrNotExist) || !isZombie && got != strconv.FormatUint(started, 10) {
			t.Errorf("%q gave %q, %v", stat, got, err)
		}
	})
}
