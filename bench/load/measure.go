//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// checkedPerLane is how many replies of each lane are decoded in full, after the clock stops.
const checkedPerLane = 8

// A trial is one contender's part in one case. Its server is started in the first round and kept for the
// others, so that short rounds do not time a runtime that is still compiling.
type trial struct {
	benchCase
	who contender

	srv     *server
	lanes   []lane
	ids     atomic.Int64
	samples []results.Sample
}

func (t *trial) round() error {
	if t.coldOnly {
		s, err := measureStart(t.benchCase, t.who)
		t.samples = append(t.samples, s)
		return err
	}
	if err := t.prepare(); err != nil {
		return err
	}
	defer t.srv.watchdog.Stop()
	s, err := t.measure()
	t.samples = append(t.samples, s)
	return err
}

// prepare leaves the server running, connected and warm.
func (t *trial) prepare() (err error) {
	warm := *duration / 10
	if t.srv == nil {
		warm = *warmUp
		if t.srv, err = start(t.benchCase, t.who); err != nil {
			return err
		}
	}
	t.srv.watchdog.Reset(t.srv.patience)
	if t.http { // Some servers close a connection that waits through the others' turns.
		t.disconnect()
	}
	if t.lanes == nil {
		if t.lanes, err = connect(t.benchCase, t.srv); err != nil {
			return err
		}
	}
	_, _, err = drive(t.benchCase, t.lanes, &t.ids, warm)
	return err
}

func (t *trial) disconnect() {
	for _, l := range t.lanes {
		if l.conn != nil {
			l.conn.Close()
		}
	}
	t.lanes = nil
}

func (t *trial) stop() {
	t.disconnect()
	if t.srv != nil {
		t.srv.stop()
	}
}

func (t *trial) entry() results.Entry {
	e := results.Entry{Server: t.who.name, Role: t.who.role}
	for _, s := range t.samples {
		e.Rates = append(e.Rates, s.Rate)
	}
	byRate := slices.SortedFunc(slices.Values(t.samples), func(a, b results.Sample) int { return cmp.Compare(a.Rate, b.Rate) })
	e.Sample = byRate[len(byRate)/2]
	return e
}

func (t *trial) measure() (results.Sample, error) {
	cpuBefore, _ := t.srv.usage()
	began := time.Now()
	waits, kept, err := drive(t.benchCase, t.lanes, &t.ids, *duration)
	elapsed := time.Since(began)
	if err != nil {
		return results.Sample{}, err
	}
	if len(waits) == 0 {
		return results.Sample{}, fmt.Errorf("no call fits in %v: raise -time", *duration)
	}
	cpuAfter, peak := t.srv.usage()
	if t.who.name != floorName {
		for _, reply := range kept {
			if err := t.check(reply); err != nil {
				return results.Sample{}, err
			}
		}
	}
	return summarize(waits, elapsed, cpuAfter-cpuBefore, peak), nil
}

// drive keeps every lane busy for d. It returns each call's wait, and replies spread over the run.
func drive(c benchCase, lanes []lane, ids *atomic.Int64, d time.Duration) (waits []time.Duration, kept [][]byte, failure error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	began := time.Now()
	for _, l := range lanes {
		wg.Go(func() {
			w, k, err := l.run(c, ids, began, d)
			mu.Lock()
			defer mu.Unlock()
			waits, kept = append(waits, w...), append(kept, k...)
			if err != nil {
				failure = err
			}
		})
	}
	wg.Wait()
	return waits, kept, failure
}

// run keeps l.depth calls in flight. Replies may come out of order, so a wait is to the nth reply.
func (l lane) run(c benchCase, ids *atomic.Int64, began time.Time, d time.Duration) (waits []time.Duration, kept [][]byte, err error) {
	var sent []time.Time
	for time.Since(began) < d || len(sent) > 0 {
		for len(sent) < l.depth && time.Since(began) < d {
			request := c.request(int(ids.Add(1)))
			sent = append(sent, time.Now())
			l.send(request)
		}
		if len(sent) == 0 {
			break
		}
		reply, err := l.receive()
		if err != nil {
			return nil, nil, err
		}
		waits, sent = append(waits, time.Since(sent[0])), sent[1:]
		if isFailure(reply) {
			return nil, nil, fmt.Errorf("call failed: %s", reply)
		}
		if time.Since(began) >= d*time.Duration(len(kept))/checkedPerLane && len(kept) < checkedPerLane {
			kept = append(kept, bytes.Clone(reply))
		}
	}
	return waits, kept, nil
}

// isFailure is the quick test that every reply gets; failures are short, and no good reply has these members.
func isFailure(reply []byte) bool {
	return len(reply) < 1024 && (bytes.Contains(reply, []byte(`"error":`)) || bytes.Contains(reply, []byte(`"isError":true`)))
}

func measureStart(c benchCase, who contender) (results.Sample, error) {
	var waits []time.Duration
	var total, cpu time.Duration
	var peak float64
	for total < *duration {
		began := time.Now()
		srv, err := start(c, who)
		if err != nil {
			return results.Sample{}, err
		}
		pages, err := firstList(c, srv)
		wait := time.Since(began)
		used, mib := srv.usage()
		srv.stop()
		if err == nil && who.name != floorName {
			err = c.checkList(pages)
		}
		if err != nil {
			return results.Sample{}, err
		}
		waits, total, cpu, peak = append(waits, wait), total+wait, cpu+used, max(peak, mib)
	}
	return summarize(waits, total, cpu, peak), nil
}

var nextCursor = regexp.MustCompile(`"nextCursor":("[^"]*")`)

// firstList returns the pages of the list of tools.
func firstList(c benchCase, srv *server) (pages [][]byte, err error) {
	lanes, err := connect(c, srv)
	if err != nil {
		return nil, err
	}
	for request := c.request(1); ; {
		lanes[0].send(request)
		page, err := lanes[0].receive()
		if err != nil {
			return nil, err
		}
		cursor := nextCursor.FindSubmatch(page)
		if cursor == nil {
			return append(pages, page), nil
		}
		pages = append(pages, bytes.Clone(page))
		request = c.request(len(pages)+1, `"cursor":`+string(cursor[1]))
	}
}

func summarize(waits []time.Duration, elapsed, cpu time.Duration, peakMiB float64) results.Sample {
	slices.Sort(waits)
	n := len(waits)
	return results.Sample{
		Rate:      float64(n) / elapsed.Seconds(),
		CPUMicros: float64(cpu.Microseconds()) / float64(n),
		PeakMiB:   peakMiB,
		P50Micros: waits[n/2].Microseconds(),
		P99Micros: waits[n*99/100].Microseconds(),
	}
}
