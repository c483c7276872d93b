// Package results is the record of one benchmark run, which load writes and report reads.
package results

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

// Version is that of the file format.
const Version = 2

// Role says what a server's figures count for.
type Role string

const (
	Subject Role = "subject" // the server under test
	Peer    Role = "peer"    // the targets apply to the best of these
	Floor   Role = "floor"   // the limit, which does no protocol work
)

// Run is every case of a run, with how and where it was measured.
type Run struct {
	Version  int     `json:"version"`
	Machine  string  `json:"machine"`
	Software string  `json:"software"`
	Rounds   int     `json:"rounds"`
	Seconds  float64 `json:"secondsPerRound"`
	Cases    []Case  `json:"cases"`
}

// Case has one entry for each server, in the same order throughout a run. The subject is first.
type Case struct {
	Name    string  `json:"name"`
	Target  float64 `json:"target,omitempty"`
	Entries []Entry `json:"entries"`
}

// Entry is a server's median round, and its rate in every round.
type Entry struct {
	Server string `json:"server"`
	Role   Role   `json:"role"`
	Sample
	Rates []float64 `json:"rounds"`
}

// Sample is the figures of one round.
type Sample struct {
	Rate      float64 `json:"callsPerSecond"`
	CPUMicros float64 `json:"cpuMicrosPerCall"`
	P50Micros int64   `json:"p50Micros"`
	P99Micros int64   `json:"p99Micros"`
	PeakMiB   float64 `json:"peakMiB"`
}

// OverBestPeer is the subject's rate over the best peer's.
func (c Case) OverBestPeer() Ratio {
	var peers [][]float64
	for _, e := range c.Entries {
		if e.Role == Peer {
			peers = append(peers, e.Rates)
		}
	}
	return OverBest(c.Entries[0].Rates, peers...)
}

// Short reports whether the case misses its target.
func (c Case) Short() bool { return c.OverBestPeer().Median < c.Target }

// Lost reports whether a peer is faster than the subject.
func (c Case) Lost() bool {
	ratio := c.OverBestPeer().Median
	return ratio > 0 && ratio < 1
}

// Write stores the run as JSON.
func (r Run) Write(path string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

// Read loads what Write stored.
func Read(path string) (Run, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Run{}, err
	}
	var r Run
	if err := json.Unmarshal(text, &r); err != nil {
		return Run{}, fmt.Errorf("%s is not the file of a run with -json: %w", path, err)
	}
	if r.Version != Version || len(r.Cases) == 0 {
		return Run{}, fmt.Errorf("%s has no results of format %d: write it again with -json", path, Version)
	}
	for _, c := range r.Cases {
		lacksRounds := slices.ContainsFunc(c.Entries, func(e Entry) bool { return len(e.Rates) != r.Rounds })
		if len(c.Entries) == 0 || len(c.Entries) != len(r.Cases[0].Entries) || lacksRounds {
			return Run{}, fmt.Errorf("%s: %s lacks a server or a round: write the file again with -json", path, c.Name)
		}
	}
	return r, nil
}
