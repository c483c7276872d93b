//go:build linux

package main

import (
	"bytes"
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

// measure runs one round of one case on a new server process.
func measure(c benchCase, who contender) (results.Sample, error) {
	if c.coldOnly {
		return measureStart(c, who)
	}
	srv, err := start(c, who)
	if err != nil {
		return results.Sample{}, err
	}
	defer srv.stop()
	lanes, err := connect(c, srv)
	if err != nil {
		return results.Sample{}, err
	}
	var ids atomic.Int64
	if _, _, err := drive(c, lanes, &ids, *duration/2); err != nil { // warm-up
		return results.Sample{}, err
	}
	cpuBefore, _ := srv.usage()
	began := time.Now()
	waits, kept, err := drive(c, lanes, &ids, *duration)
	elapsed := time.Since(began)
	if err != nil {
		return results.Sample{}, err
	}
	if len(waits) == 0 {
		return results.Sample{}, fmt.Errorf("no call fits in %v: raise -time", *duration)
	}
	cpuAfter, peak := srv.usage()
	if who.name != floorName {
		for _, reply := range kept {
			if err := c.check(reply); err != nil {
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
