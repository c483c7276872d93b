package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A program returns a script whose value is the size.
type program func(size int) string

func manyCalls(calls int) string {
	return fmt.Sprintf(`let found = 0;
for (let i = 0; i < %d; i++) found += (await tools.up.search({n: 5})).hits.length;
return found / 5;`, calls)
}

func oneLargeCall(records int) string {
	return countAuthors(fmt.Sprintf("tools.up.search({n: %d})", records))
}

func countAuthors(source string) string {
	return "const {hits} = await " + source + ";\nreturn new Set(hits.map(hit => hit.author)).size;"
}

func runScript(c session, code string, want int) round {
	return repeat(1, callText(c, "run_script", map[string]string{"code": code}, strconv.Itoa(want)))
}

func scriptAsTool(code program) setup {
	return func(ctx context.Context, s *stage, size int) (round, error) {
		c, err := s.reach(ctx, searching, s.workload())
		return runScript(c, code(size), size), err
	}
}

func loadInScript(ctx context.Context, s *stage, records int) (round, error) {
	c, handle, err := s.storeOne(ctx, records)
	return runScript(c, countAuthors(fmt.Sprintf("load(%q)", handle)), records), err
}

func scriptAsCommand(code program) setup {
	return func(ctx context.Context, s *stage, size int) (round, error) {
		path := filepath.Join(s.dir, "script.js")
		if err := os.WriteFile(path, []byte(code(size)), 0o600); err != nil {
			return nil, err
		}
		return repeat(1, func(ctx context.Context) error {
			var out strings.Builder
			err := s.run(ctx, &out, "run", path)
			return expect(strings.TrimSpace(out.String()), strconv.Itoa(size), err)
		}), s.keepWorkload(ctx)
	}
}
