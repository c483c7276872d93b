package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/examples/logbook/book"
	"github.com/toolbus-mcp/toolbus/examples/logbook/ticket"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/doccomment"
)

// The doc comments in these files are the descriptions that a model reads.
//
//go:embed server.go chart.go handover.go
var source embed.FS

// A desk is what the operator on shift has at hand.
type desk struct {
	logbook *book.Book
	tracker ticket.Tracker
	server  *server.Server
}

// newServer lets only callers with writeScopes close a ticket.
func newServer(logbook *book.Book, tracker ticket.Tracker, config server.Config, writeScopes ...string) *server.Server {
	s := server.New("logbook", config, doccomment.From(source))
	d := &desk{logbook, tracker, s}
	s.Add(
		server.Tool("search_logbook", d.search).ReadOnly(),
		server.Tool("close_ticket", d.closeTicket).RequireScopes(writeScopes...),
		server.Tool("chart_logbook", d.chart).ReadOnly().Page(server.Page("chart", chartHTML).Border(true)),
		server.Tool("list_entries", d.listEntries).ReadOnly().ForPagesOnly(),
		server.Tool("open_entry", d.openEntry).ReadOnly().ForPagesOnly(),
		server.Resource("ticket://{ticket_id}", d.readTicket).Name("ticket").MIMEType(markdown).
			List(d.listTickets).Complete("ticket_id", d.completeTicket),
		server.Prompt("shift_handover", d.handover),
	)
	return s
}

const markdown = "text/markdown"

type Search struct {
	Query string `json:"query" maxLength:"1000"`                     // Keywords or a question. There are no operators.
	Limit int    `json:"limit" default:"5" minimum:"1" maximum:"50"` // Most entries to return.
}

type Hit struct {
	Date    string `json:"date"`             // When the entry was written, in ISO 8601.
	Author  string `json:"author"`           // Who wrote it.
	Excerpt string `json:"excerpt"`          // The part of the entry that matches best.
	Partial bool   `json:"partial,omitzero"` // True if the entry has only some of the query's words.
}

// Search the operations logbook for past incidents, fixes and shift notes.
// Entries that have all the words come first, then those that have some.
// Host names, ticket ids and words from error messages make good queries.
func (d *desk) search(ctx context.Context, in Search) ([]Hit, error) {
	matches, err := d.logbook.Search(ctx, in.Query, in.Limit)
	hits := make([]Hit, len(matches))
	for i, m := range matches {
		hits[i] = Hit{Date: m.Date, Author: m.Author, Excerpt: m.Excerpt, Partial: m.Partial}
	}
	return hits, err
}

type Close struct {
	ID         string `json:"ticket_id"`                            // The ticket's id, such as OPS-1.
	Note       string `json:"note,omitempty" maxLength:"4000"`      // What was done, to be kept on the ticket.
	Status     string `json:"status,omitempty" maxLength:"100"`     // The final status, if not the usual Done or Closed.
	Resolution string `json:"resolution,omitempty" maxLength:"100"` // The resolution, such as Duplicate, if not the usual one.
}

// Close a ticket. The user is asked to confirm first.
func (d *desk) closeTicket(ctx context.Context, in Close) (string, error) {
	t, err := d.find(ctx, in.ID)
	if err != nil {
		return "", err
	}
	if t.Closed {
		return fmt.Sprintf("%s is closed already, with the status %q. Nothing was changed.", t.ID, t.Status), nil
	}
	note := strings.TrimSpace(in.Note)
	plan, err := d.tracker.PlanClose(ctx, t.ID, ticket.Closing{Status: in.Status, Resolution: in.Resolution, Note: note})
	if err != nil {
		return "", err
	}
	question := fmt.Sprintf("Close %s, %q, as %s?", t.ID, t.Title, plan.Outcome)
	if note != "" {
		question += fmt.Sprintf(" This note is added: %q", note)
	}

	// The function runs again from the top once the user has answered,
	// so everything above this line only reads.
	if err := server.Confirm(ctx, question); err != nil {
		return "", err
	}
	if err := plan.Apply(ctx); err != nil {
		return "", err
	}
	d.server.ResourceUpdated(ticketURI(t.ID))
	d.server.ResourcesChanged()
	return fmt.Sprintf("Closed %s as %s.", t.ID, plan.Outcome), nil
}

type TicketRef struct {
	ID string `json:"ticket_id"` // The ticket's id, such as OPS-1.
}

// A ticket, with its status, description and comments.
func (d *desk) readTicket(ctx context.Context, in TicketRef) (string, error) {
	t, err := d.find(ctx, in.ID)
	if errors.Is(err, ticket.ErrNotFound) {
		return "", server.ErrNotFound
	}
	if err != nil {
		return "", explained(err)
	}
	return t.Markdown(), nil
}

func (d *desk) listTickets(ctx context.Context) ([]mcp.Resource, error) {
	tickets, err := d.tracker.OpenTickets(ctx)
	if err != nil {
		return nil, explained(err)
	}
	resources := make([]mcp.Resource, len(tickets))
	for i, t := range tickets {
		resources[i] = mcp.Resource{URI: ticketURI(t.ID), Name: string(t.ID), Title: t.Title, Description: t.Status, MIMEType: markdown}
	}
	return resources, nil
}

func ticketURI(id ticket.ID) string { return "ticket://" + string(id) }

func (d *desk) completeTicket(ctx context.Context, typed string, _ map[string]string) ([]string, error) {
	tickets, err := d.tracker.OpenTickets(ctx)
	if err != nil {
		return nil, explained(err)
	}
	ids := make([]string, len(tickets))
	for i, t := range tickets {
		ids[i] = string(t.ID)
	}
	return server.Matching(typed, ids), nil
}

func (d *desk) find(ctx context.Context, name string) (ticket.Ticket, error) {
	id, err := ticket.ParseID(name)
	if err != nil {
		return ticket.Ticket{}, fmt.Errorf("%w: %w", ticket.ErrNotFound, err)
	}
	return d.tracker.Ticket(ctx, id)
}

// explained lets a tracker's error, such as an expired token, reach the user.
// Outside tools, only an [mcp.Error] is sent with its text.
func explained(err error) error { return mcp.Errorf(mcp.CodeInternal, "%v", err) }
