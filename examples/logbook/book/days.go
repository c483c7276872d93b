package book

import (
	"context"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/examples/logbook/sheet"
)

// A Day is a date, such as 2026-03-02, and the number of entries written on it.
type Day struct {
	Date    string
	Entries int
}

// Days returns the last n days up to the newest entry, oldest first, and none from before the oldest entry.
func (b *Book) Days(ctx context.Context, n int) ([]Day, error) {
	// As in Latest, an entry dated past tomorrow is not the newest. A date with a time sorts after its day, and before the next.
	return collect(ctx, b.db, func(d *Day) []any { return []any{&d.Date, &d.Entries} }, `
		WITH RECURSIVE days (day, nth) AS (
			SELECT date(max(date)), 1 FROM entries WHERE date < date('now', '+2 days')
			UNION ALL
			SELECT date(day, '-1 day'), nth + 1 FROM days WHERE nth < ? AND day > (SELECT min(date) FROM entries))
		SELECT day, (SELECT count(*) FROM entries WHERE date >= day AND date < date(day, '+1 day'))
		FROM days WHERE day IS NOT NULL ORDER BY day`, n)
}

// A Summary is an entry with only the start of its text.
type Summary struct {
	ID int64
	sheet.Entry
}

// EntriesOn returns up to limit entries of a day, oldest first, after skipping some.
func (b *Book) EntriesOn(ctx context.Context, day time.Time, skip, limit int) ([]Summary, error) {
	entries, err := collect(ctx, b.db, func(s *Summary) []any { return []any{&s.ID, &s.Date, &s.Author, &s.Text} }, `
		SELECT id, date, author, substr(text, 1, 300) FROM entries
		WHERE date >= ?1 AND date < date(?1, '+1 day')
		ORDER BY date, id LIMIT ?2 OFFSET ?3`, day.Format(time.DateOnly), limit, skip)
	for i := range entries {
		entries[i].Entry = asWritten(entries[i].Entry)
	}
	return entries, err
}

// Entry returns the whole entry that a [Summary] stands for.
func (b *Book) Entry(ctx context.Context, id int64) (sheet.Entry, error) {
	entries, err := collect(ctx, b.db, entryFields, `SELECT date, author, text FROM entries WHERE id = ?`, id)
	if err != nil {
		return sheet.Entry{}, err
	}
	if len(entries) == 0 {
		return sheet.Entry{}, fmt.Errorf("no entry has the id %d", id)
	}
	return asWritten(entries[0]), nil
}
