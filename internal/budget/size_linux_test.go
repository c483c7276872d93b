package budget

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheLowestLimitOfAControlGroupCounts(t *testing.T) {
	for name, test := range map[string]struct {
		groups string
		files  map[string]string
		want   uint64
	}{
		"none":              {"0::/a\n", map[string]string{"a/memory.max": "max\n"}, math.MaxUint64},
		"a parent's":        {"0::/a/b\n", map[string]string{"a/b/memory.max": "900\n", "a/memory.max": "500\n"}, 500},
		"version 1":         {"5:cpu:/c\n4:memory:/a\n", map[string]string{"memory/a/memory.limit_in_bytes": "700\n", "c/memory.max": "1\n"}, 700},
		"a container's own": {"4:memory:/docker/1f\n", map[string]string{"memory/memory.limit_in_bytes": "300\n"}, 300},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(test.groups)}}
		for file, text := range test.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

// FuzzControlGroups checks that a limit is one that a file states, and that no other line hides that of the process's own group.
func FuzzControlGroups(f *testing.F) {
	f.Add("5:cpu:/c\n4:blkio,memory:/a/b", "300\n")
	f.Add("0::/../../..\n0::/a:b (deleted)", "max\n")
	f.Add("memory\r\n::", "-1")
	f.Add("0::/a", "18446744073709551616")
	f.Fuzz(func(t *testing.T, otherGroups, otherLimit string) {
		const own = 500
		got := cgroupLimit(fstest.MapFS{
			"proc/self/cgroup":             {Data: []byte(otherGroups + "\n0::/own/child\n")},
			"sys/fs/cgroup/own/memory.max": {Data: fmt.Appendln(nil, own)},
			"sys/fs/cgroup/a/memory.max":   {Data: []byte(otherLimit)},
			"sys/fs/memory.max":            {Data: []byte("1")}, // outside the mount

			"sys/fs/cgroup/memory/a/memory.limit_in_bytes": {Data: []byte(otherLimit)},
		})
		other, isNumber := new(big.Int).SetString(strings.TrimSpace(otherLimit), 10)
		isOthers := isNumber && other.IsUint64() && got == other.Uint64()
		if got > own || got < own && !isOthers {
			t.Errorf("got the limit %d from the groups %q and the limit %q", got, otherGroups, otherLimit)
		}
	})
}
