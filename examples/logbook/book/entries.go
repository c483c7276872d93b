package book

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/examples/logbook/sheet"
)

// A Tally counts the records of an import.
type Tally struct{ Added, Known int }

// AddEntries stores all the entries that the book lacks, or none. Entries that
// repeat within one call are kept: the same pump can trip twice in a day.
func (b *Book) AddEntries(ctx context.Context, entries iter.Seq2[sheet.Entry, error]) (Tally, error) {
	var tally Tally
	err := b.write(ctx, func(tx *sql.Tx) error {
		var lastID int64
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM entries`).Scan(&lastID); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `
			INSERT INTO entries (date, author, text, digest, copy) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO NOTHING`)
		if err != nil {
			return err
		}
		copies := map[int64]int{}
		for e, err := range entries {
			if err != nil {
				return err
			}
			sum := sha256.Sum256([]byte(e.Date + "\x00" + e.Author + "\x00" + e.Text))
			digest := int64(binary.BigEndian.Uint64(sum[:]))
			copies[digest]++
			// The transaction watches ctx already. Doing so here too would start a goroutine for each row.
			if _, err := insert.Exec(e.Date, segment(e.Author), segment(e.Text), digest, copies[digest]); err != nil {
				return err
			}
			tally.Known++
		}
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM entries WHERE id > ?`, lastID).Scan(&tally.Added); err != nil {
			return err
		}
		tally.Known -= tally.Added
		_, err = tx.ExecContext(ctx, `INSERT INTO words (rowid, text, author) SELECT id, text, author FROM entries WHERE id > ?`, lastID)
		return err
	})
	return tally, err
}

// Latest returns the entries of the span that ends at the newest one, oldest
// first. If there are more than limit, it returns the newest of them.
func (b *Book) Latest(ctx context.Context, span time.Duration, limit int) ([]sheet.Entry, error) {
	// An entry dated past tomorrow is a plan or a typo, and would hide the real last shift.
	entries, err := collect(ctx, b.db, entryFields, `
		WITH
			newest AS (SELECT max(date) AS until FROM entries WHERE date < date('now', '+2 days')),
			span AS (SELECT until, strftime('%Y-%m-%dT%H:%M:%S', until, -?1 || ' seconds') AS since FROM newest)
		SELECT date, author, text FROM span CROSS JOIN entries
		WHERE date BETWEEN date(since) AND until AND (date >= since OR date = date(since))
		ORDER BY date DESC, id DESC LIMIT ?2`, int64(span.Seconds()), limit)
	for i, e := range entries {
		entries[i] = asWritten(e)
	}
	slices.Reverse(entries)
	return entries, err
}

func entryFields(e *sheet.Entry) []any { return []any{&e.Date, &e.Author, &e.Text} }

// asWritten undoes what was done to a stored entry for the sake of search.
func asWritten(e sheet.Entry) sheet.Entry {
	e.Author = unsegment(e.Author)
	e.Text = unsegment(e.Text)
	return e
}
