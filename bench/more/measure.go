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
	slow     = time.Second      // a case whose quickest operation takes this long is timed once, with no warm-up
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

// A timing has the time of one operation in each round, by contender.
type timing map[string][]time.Duration

// median returns 0 for a contender that took no part.
func (t timing) median(name string) time.Duration {
	if len(t[name]) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t[name]))[len(t[name])/2]
}

// measure times each contender. They take turns, so that a busy moment is not one's alone.
func (c benchCase) measure(ctx context.Context, s stage, size int, wanted *regexp.Regexp) (_ timing, err error) {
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
	warmUp := timing{}
	if err := warmUp.addRound(ctx, running); err != nil {
		return nil, err
	}
	quickest := patience
	for name := range warmUp {
		quickest = min(quickest, warmUp.median(name))
	}
	if quickest >= slow {
		return warmUp, nil
	}
	times := timing{}
	for range *rounds {
		if err := times.addRound(ctx, running); err != nil {
			return nil, err
		}
	}
	return times, nil
}

func (t timing) addRound(ctx context.Context, running map[string]round) error {
	for _, name := range columns {
		if running[name] == nil {
			continue
		}
		took, err := running[name].patiently(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		t[name] = append(t[name], took)
	}
	return nil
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
