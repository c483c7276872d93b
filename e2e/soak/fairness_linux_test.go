package soak_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

var (
	measuredTime = flag.Duration("fairness", 0, "measure the polite callers for this long, alone and then beside the greedy one, and judge their p99")
	habitPattern = flag.String("habits", "", "give the greedy caller only the habits whose names match this regular expression")
)

const (
	politeCallers  = 10
	politeInterval = 50 * time.Millisecond // between one caller's calls
	greedyName     = "greedy"

	maxSlowdown  = 3       // of the polite callers' p99
	memoryCapKiB = 1 << 20 // of the gateway, and of each child

	// The phases of a run that is not measured. The greedy caller has tried all its connections by the end.
	shortAloneTime, shortGreedyTime = time.Second, 6 * time.Second
)

// The upstreams of the shared gateway.
var healthy = []string{"stdio", "http"}

const hung = "hung"

func TestAGreedyCallerCostsOthersNoCall(t *testing.T) {
	gateway, endpoint := startSharedGateway(t)
	address := must(url.Parse(endpoint)).Host
	habits := chooseHabits(t, address)
	callers := dialPoliteCallers(t, endpoint)
	aloneTime, greedyTime := shortAloneTime, shortGreedyTime
	if *measuredTime > 0 {
		aloneTime = *measuredTime
		greedyTime = *measuredTime
	}

	callPolitely(t, "warming up", callers, time.Second)
	alone := callPolitely(t, "alone", callers, aloneTime)

	ctx, stop := context.WithCancel(t.Context())
	var greedy sync.WaitGroup
	for _, h := range habits {
		greedy.Go(func() { t.Logf("greedy, %s: %v", h.name, h.run(ctx, address)) })
	}
	beside := callPolitely(t, "beside the greedy caller", callers, greedyTime)
	stop()
	greedy.Wait()
	callPolitely(t, "afterwards", callers, time.Second)
	if t.Failed() {
		return
	}

	t.Logf("the gateway's peak: %d MiB resident, under a cap of %d MiB", statusKiB(gateway.pid, "VmHWM")>>10, memoryCapKiB>>10)
	slowdown := float64(beside) / float64(alone)
	t.Logf("p99 beside the greedy caller: %.1f times that alone; the target is at most %d", slowdown, maxSlowdown)
	if *measuredTime > 0 && slowdown > maxSlowdown {
		t.Error("the target is missed")
	}
}

func politeName(i int) string { return fmt.Sprint("polite", i) }

func tokenOf(caller string) string { return "the-token-of-" + caller }

// startSharedGateway runs the command as it is released, with a token for each caller and a cap on its memory.
func startSharedGateway(t *testing.T) (gateway *process, endpoint string) {
	dir := buildPrograms(t)
	workhorse, toolbus := filepath.Join(dir, "workhorse"), filepath.Join(dir, "toolbus")
	gateway = newProcess(t, "gateway")
	callers := []string{greedyName}
	for i := range politeCallers {
		callers = append(callers, politeName(i))
	}
	tokens := object{}
	for _, caller := range callers {
		tokens[caller] = object{"token": "${TOKEN_" + caller + "}"}
		gateway.env = append(gateway.env, "TOKEN_"+caller+"="+tokenOf(caller))
	}
	config := write(t, "toolbus.json", must(json.Marshal(object{
		"auth": object{"tokens": tokens},
		"mcpServers": object{
			healthy[0]: object{"command": workhorse},
			healthy[1]: object{"url": newProcess(t, "server").listen(t, workhorse, "-http", "127.0.0.1:0")},
			hung:       object{"command": workhorse},
		},
	})))
	// The cap stands in for a container's. Unlike that, it counts the unused stack that a build with cgo reserves for each thread.
	capped := fmt.Sprintf(`ulimit -s 512 && ulimit -d %d && exec "$@"`, memoryCapKiB)
	return gateway, gateway.listen(t, "sh", "-c", capped, "sh", toolbus, "serve", "--config", config, "--http", "127.0.0.1:0")
}

// chooseHabits tries each habit's requests on the idle gateway, since a malformed request would be no load at all.
func chooseHabits(t *testing.T, address string) []habit {
	pattern := must(regexp.Compile(*habitPattern))
	habits := slices.DeleteFunc(greedyHabits(), func(h habit) bool { return !pattern.MatchString(h.name) })
	if len(habits) == 0 {
		t.Fatalf("no habit matches %q", pattern)
	}
	for _, h := range habits {
		hold := patience
		if h.want == abandoned {
			hold = time.Second
		}
		for _, r := range h.requests {
			s := sender{address: address}
			got := s.send(t.Context(), r, false, hold)
			s.hangUp()
			if got != h.want {
				t.Fatalf("%s on an idle gateway: %s, want %s", h.name, got, h.want)
			}
		}
	}
	return habits
}

// A bearer sends a token with each request.
type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(req)
}

// dialPoliteCallers spreads the callers over both eras and the healthy servers.
func dialPoliteCallers(t *testing.T, endpoint string) (callers []visit) {
	for i := range politeCallers {
		revision := []string{modern, legacy}[i%2]
		dialer := mcphttp.Dialer{
			DialOptions: mcp.DialOptions{Protocol: revision},
			Client:      &http.Client{Transport: bearer{token: tokenOf(politeName(i)), next: new(http.Transport)}},
		}
		v := visit{Client: newClient(dialer.Dial(endpoint)), url: endpoint, revision: revision, prefix: healthy[i/2%len(healthy)] + "__"}
		t.Cleanup(func() { v.Close() })
		callers = append(callers, v)
	}
	return callers
}

// callPolitely has the callers take turns for some time, fails the test if a call is lost, and returns the calls' p99.
// A call does not wait for the one before it, so a stall counts once for each call that it delays.
func callPolitely(t *testing.T, phase string, callers []visit, length time.Duration) (p99 time.Duration) {
	gap := politeInterval / time.Duration(len(callers))
	times := make([]time.Duration, max(length/gap, 1))
	lost := &tally{counts: map[outcome]int{}}
	var calls sync.WaitGroup
	start := time.Now()
	for i := range times {
		time.Sleep(time.Until(start.Add(time.Duration(i) * gap)))
		v := callers[i%len(callers)]
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			sent := time.Now()
			err := echoing("echo")(ctx, v)
			times[i] = time.Since(sent)
			if err != nil {
				lost.add(outcome(fmt.Sprintf("to %secho (%v)", v.prefix, err)))
			}
		})
	}
	calls.Wait()
	if len(lost.counts) > 0 {
		t.Errorf("polite, %s: lost %.1000v", phase, lost)
	}
	slices.Sort(times)
	percentile := func(p int) time.Duration { return times[(len(times)-1)*p/100].Round(time.Microsecond) }
	t.Logf("polite, %s: %d calls, p50 %v, p99 %v, slowest %v", phase, len(times), percentile(50), percentile(99), percentile(100))
	return percentile(99)
}
