package budget

import (
	"math"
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
