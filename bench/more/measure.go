package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	rounds   = 3
	slow     = time.Second      // an operation that takes this long is timed once, with no warm-up
	patience = 20 * time.Second // for one round; a contender that needs more is shown as over it
)

// A benchCase is one job, and a way to do it for each contender that can.
type benchCase struct {
	name       string
	size       int // the usual one
	unit       string
	contenders map[string]setup
}

// A setup starts what a contender needs for a job of this size.
type setup func(ctx context.Context, s *stage, size int) (round, error)

// A round repeats a job for about this long, and at least once. It returns the time of one.
type round func(ctx context.Context, length time.Duration) (time.Duration, error)

// measure returns the median round of each contender. They take turns, so that a busy moment is not one's alone.
func (c benchCase) measure(ctx context.Context, s stage, size int, wanted *regexp.Regexp) (_ map[string]time.Duration, err error) {
	if s.dir, err = os.MkdirTemp(s.dir, c.name); err != nil {
		return nil, err
	}
	defer s.clear()
	running := map[string]round{}
	for name, start := range c.contenders {
		if !wanted.MatchString(name) {
			continue
		}
		if running[name], err = start(ctx, &s, size); err != nil {
			return nil, fmt.Errorf("starting %s: %w", name, err)
		}
	}
	samples := map[string][]time.Duration{}
	for i := range 1 + rounds {
		for _, name := range columns {
			if running[name] == nil {
				continue
			}
			t, err := running[name].patiently(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if i == 0 && t >= slow {
				delete(running, name)
			} else if i == 0 {
				continue // The warm-up.
			}
			samples[name] = append(samples[name], t)
		}
	}
	medians := map[string]time.Duration{}
	for name, times := range samples {
		slices.Sort(times)
		medians[name] = times[len(times)/2]
	}
	return medians, nil
}

func (r round) patiently(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t, err := r(ctx, *roundTime)
	if ctx.Err() == context.DeadlineExceeded {
		return patience, nil
	}
	return t, err
}

// repeat returns a round that keeps this many runs of a job going.
func repeat(inFlight int, job func(context.Context) error) round {
	return func(ctx context.Context, length time.Duration) (time.Duration, error) {
		var done atomic.Int64
		var wg sync.WaitGroup
		errs := make([]error, inFlight)
		start := time.Now()
		for i := range inFlight {
			wg.Go(func() {
				for more := true; more; more = errs[i] == nil && time.Since(start) < length {
					errs[i] = job(ctx)
					done.Add(1)
				}
			})
		}
		wg.Wait()
		return time.Since(start) / time.Duration(done.Load()), errors.Join(slices.Compact(errs)...)
	}
}

// expect compares a reply with what it should be.
func expect[T comparable](got, want T, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %.200s, want %.200s", fmt.Sprint(got), fmt.Sprint(want))
	}
	return err
}
