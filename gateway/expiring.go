package gateway

import (
	"sync"
	"time"
)

// An expiringSet remembers keys for a while. The zero value is empty.
type expiringSet[K comparable] struct {
	mu     sync.Mutex
	timers map[K]*time.Timer
}

// add remembers a key for a time from now, unless the set has as many as it may.
func (s *expiringSet[K]) add(key K, life time.Duration, most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.timers[key]; timer != nil {
		timer.Reset(life)
		return
	}
	if s.timers == nil {
		s.timers = map[K]*time.Timer{}
	}
	if len(s.timers) < most {
		s.timers[key] = time.AfterFunc(life, func() { s.remove(key) })
	}
}

func (s *expiringSet[K]) remove(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.timers[key]; timer != nil {
		timer.Stop()
		delete(s.timers, key)
	}
}

// renew reports whether the set has a key, and if so keeps it for a time from now.
func (s *expiringSet[K]) renew(key K, life time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	timer := s.timers[key]
	if timer != nil {
		timer.Reset(life)
	}
	return timer != nil
}

func (s *expiringSet[K]) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, timer := range s.timers {
		timer.Stop()
	}
	s.timers = nil
}

func (s *expiringSet[K]) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.timers) == 0
}
