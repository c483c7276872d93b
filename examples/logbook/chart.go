package main

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/server"
)

// chartHTML draws the result of chart_logbook, and calls list_entries and open_entry as the user clicks.
//
//go:embed chart.html
var chartHTML string

type Period struct {
	Days int `json:"days" default:"30" minimum:"1" maximum:"92"` // How many days to cover, up to the newest entry.
}

type Chart struct {
	Days []Day `json:"days"` // Oldest first.
}

type Day struct {
	Date    string `json:"date"`    // Such as 2026-03-02.
	Entries int    `json:"entries"` // How many entries were written that day.
}

// Chart how many logbook entries were written each day, to show how busy operations have been.
func (d *desk) chart(ctx context.Context, in Period) (server.Result[Chart], error) {
	days, err := d.logbook.Days(ctx, in.Days)
	chart := Chart{Days: make([]Day, len(days))}
	for i, day := range days {
		chart.Days[i] = Day(day)
	}
	return server.Result[Chart]{Value: chart, Text: chart.text()}, err
}

// text is what the model reads, and all that a host without pages shows.
func (c Chart) text() string {
	if len(c.Days) == 0 {
		return "The logbook has no entries."
	}
	var text strings.Builder
	text.WriteString("Logbook entries by day:")
	for _, day := range c.Days {
		fmt.Fprintf(&text, "\n%s: %d", day.Date, day.Entries)
	}
	return text.String()
}

type DayRef struct {
	Date string `json:"date"`                         // Such as 2026-03-02.
	Skip int    `json:"skip" default:"0" minimum:"0"` // How many of the day's entries to pass over.
}

type Listing struct {
	Entries []Summary `json:"entries"` // Oldest first.
	More    bool      `json:"more"`    // True if the day has further entries.
}

type Summary struct {
	ID     int64  `json:"id"`     // For open_entry.
	Date   string `json:"date"`   // When the entry was written, in ISO 8601.
	Author string `json:"author"` // Who wrote it.
	Start  string `json:"start"`  // The start of its text.
}

// List the logbook entries of one day, 50 at a time.
func (d *desk) listEntries(ctx context.Context, in DayRef) (Listing, error) {
	const most = 50
	day, err := time.Parse(time.DateOnly, in.Date)
	if err != nil {
		return Listing{}, fmt.Errorf("%.40q is no date: write it as 2026-03-02", in.Date)
	}
	entries, err := d.logbook.EntriesOn(ctx, day, in.Skip, most+1)
	listing := Listing{Entries: make([]Summary, min(len(entries), most)), More: len(entries) > most}
	for i := range listing.Entries {
		e := entries[i]
		listing.Entries[i] = Summary{ID: e.ID, Date: e.Date, Author: e.Author, Start: e.Text}
	}
	return listing, err
}

type EntryRef struct {
	ID int64 `json:"id"` // From list_entries.
}

type Entry struct {
	Date   string `json:"date"`   // When the entry was written, in ISO 8601.
	Author string `json:"author"` // Who wrote it.
	Text   string `json:"text"`   // Its whole text.
}

// Give the whole of one logbook entry.
func (d *desk) openEntry(ctx context.Context, in EntryRef) (Entry, error) {
	e, err := d.logbook.Entry(ctx, in.ID)
	return Entry{Date: e.Date, Author: e.Author, Text: e.Text}, err
}
