//go:build linux

// Command load benchmarks MCP servers side by side, from outside their processes.
//
//	load [flags] NAME='COMMAND' NAME='COMMAND' ...
//
// The first server is the one under test; the others are its peers. ../README.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

var (
	only      = flag.String("cases", ".", "run the cases that match `REGEXP`")
	duration  = flag.Duration("time", time.Second, "length of one round")
	warmUp    = flag.Duration("warm", 2*time.Second, "length of each server's warm-up in a case")
	rounds    = flag.Int("rounds", 5, "rounds per case; servers take turns and the median counts")
	output    = flag.String("json", "", "write the results to `FILE`")
	need      = flag.String("need", "", "`CASE=RATIO,...`: exit 1 unless the first server has that many times the best peer's rate")
	variant   = flag.String("variant", "", "`NAME=ARGS`: over HTTP, also run that peer with ARGS, and count the faster")
	maxMiB    = flag.Float64("max-mib", 0, "exit 1 if the first server peaks above `MIB` in a case with small messages")
	header    = flag.String("header", "", "send `'NAME: VALUE'` with each HTTP request")
	prefix    = flag.String("prefix", "", "`TEXT` before the first server's tool names, for a gateway that namespaces them")
	dir       = flag.String("dir", "", "start the servers in `FOLDER`")
	own       = flag.String("own", "", "the `NAME` of another form of the first server: it is measured, but is no peer")
	documents = flag.String("documents", "", "run the OpenAPI cases, on the documents in `FOLDER`")
	maxShare  = flag.Float64("max-share", 0, "exit 1 if the first server needs over this `SHARE` of a peer's memory to start, in a case with a target")
	software  = flag.String("software", runtime.Version(), "`TEXT` that names the compilers and runtimes in the results")
)

// floorName marks the server whose replies are not checked and that is no peer.
const floorName = "floor"

type contender struct {
	name, command, prefix string
	role                  results.Role
}

// canRun reports whether who can be set up for a case. A command that names its own
// address, as a gateway's does, serves only HTTP and is given no flag for more tools.
func (who contender) canRun(c benchCase) bool {
	return !strings.Contains(who.command, "{addr}") || c.http && c.work.tools == 0
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *documents != "" {
		cases = openAPICases
	}
	contenders, err := parseContenders(flag.Args())
	if err != nil {
		return err
	}
	targets, err := parseTargets(*need)
	if err != nil {
		return err
	}
	selected, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	if *rounds < 1 || *duration <= 0 {
		return errors.New("-rounds and -time must be above zero")
	}

	record := results.Run{Version: results.Version, Machine: machine(), Software: *software, Rounds: *rounds, Seconds: duration.Seconds()}
	var short []string
	for _, c := range cases {
		if !selected.MatchString(c.name) || !contenders[0].canRun(c) {
			continue
		}
		taking := slices.DeleteFunc(slices.Clone(contenders), func(who contender) bool { return c.ownOnly && who.name != *own })
		if len(taking) == 0 {
			continue
		}
		entries, err := compareWithVariant(c, taking)
		if err != nil {
			return err
		}
		result := results.Case{Name: c.name, Target: targets[c.name], Entries: entries}
		printCase(result)
		record.Cases = append(record.Cases, result)
		if *output != "" { // after each case, so that a run that fails later loses nothing
			if err := record.Write(*output); err != nil {
				return err
			}
		}
		if peak := entries[0].PeakMiB; *maxMiB > 0 && c.work.tool == search.tool && peak > *maxMiB {
			short = append(short, fmt.Sprintf("%s %.0f MiB>%g", c.name, peak, *maxMiB))
		}
		for _, e := range entries {
			if share := entries[0].PeakMiB / e.PeakMiB; *maxShare > 0 && c.coldOnly && result.Target > 0 && e.Role == results.Peer && share > *maxShare {
				short = append(short, fmt.Sprintf("%s memory %.2f>%g", c.name, share, *maxShare))
			}
		}
		if result.Short() {
			short = append(short, fmt.Sprintf("%s %.2fx<%g", c.name, result.OverBestPeer().Median, result.Target))
		}
	}
	if len(record.Cases) == 0 {
		return fmt.Errorf("no case matches %q", *only)
	}
	if *documents != "" {
		printRatios(record.Cases)
	} else {
		printSummary(record.Cases)
	}
	if len(short) > 0 {
		return errors.New("short: " + strings.Join(short, ", "))
	}
	return nil
}

func parseContenders(args []string) ([]contender, error) {
	if len(args) == 0 {
		return nil, errors.New("usage: load [flags] NAME=COMMAND [NAME=COMMAND ...]")
	}
	contenders := make([]contender, len(args))
	for i, arg := range args {
		name, command, _ := strings.Cut(arg, "=")
		if strings.TrimSpace(command) == "" {
			return nil, fmt.Errorf("want NAME=COMMAND, got %q", arg)
		}
		who := contender{name: name, command: command, role: results.Peer}
		switch {
		case i == 0:
			who.role, who.prefix = results.Subject, *prefix
		case name == floorName || name == *own:
			who.role = results.Floor
		}
		contenders[i] = who
	}
	return contenders, nil
}

func parseTargets(list string) (map[string]float64, error) {
	targets := map[string]float64{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, text, _ := strings.Cut(pair, "=")
		ratio, err := strconv.ParseFloat(text, 64)
		if err != nil || !slices.ContainsFunc(cases, func(c benchCase) bool { return c.name == name }) {
			return nil, fmt.Errorf("-need: want CASE=RATIO with the name of a case, got %q", pair)
		}
		targets[name] = ratio
	}
	return targets, nil
}

// compareWithVariant serves a peer whose fastest setting depends on the case and the machine.
func compareWithVariant(c benchCase, contenders []contender) ([]results.Entry, error) {
	name, args, _ := strings.Cut(*variant, "=")
	i := slices.IndexFunc(contenders, func(who contender) bool { return who.name == name })
	if i < 1 || !c.http {
		return compare(c, contenders)
	}
	other := contenders[i]
	other.command += " " + args
	entries, err := compare(c, append(slices.Clone(contenders), other))
	if err != nil {
		return nil, err
	}
	return foldVariant(entries, i), nil
}

// foldVariant takes off the last entry, and puts it in place of the one at i if it is the faster.
func foldVariant(entries []results.Entry, i int) []results.Entry {
	last := len(entries) - 1
	if entries[last].Rate > entries[i].Rate {
		entries[i] = entries[last]
	}
	return entries[:last]
}

// compare has the contenders take turns. A failure ends the run, since a missing peer would flatter the ratio.
func compare(c benchCase, contenders []contender) ([]results.Entry, error) {
	trials := make([]trial, len(contenders))
	for i, who := range contenders {
		c.prefix = who.prefix
		trials[i] = trial{benchCase: c, who: who}
		defer trials[i].stop()
	}
	for range *rounds {
		for i := range trials {
			if err := trials[i].round(); err != nil {
				return nil, fmt.Errorf("%s: %s: %.300q", c.name, contenders[i].name, err)
			}
		}
	}
	entries := make([]results.Entry, len(trials))
	for i := range trials {
		entries[i] = trials[i].entry()
	}
	return entries, nil
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	model := runtime.GOARCH
	if m := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); m != nil {
		model = string(m[1])
	}
	return fmt.Sprintf("%d cores (%s)", runtime.NumCPU(), model)
}
