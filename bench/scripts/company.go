package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// A company is the data that the servers hold. It depends only on a seed.
type company struct {
	people   []person // the first is the chief, and everyone's manager comes before them
	issues   []issue
	orders   []order
	commits  []commit
	packages []manifest
	handbook string
}

type person struct {
	login, team, manager string
}

type issue struct {
	number      int
	title, body string
	closed      bool
	kind        string
	urgent      bool
	assignee    string
	comments    []string
}

type order struct {
	ID       int    `json:"id"`
	Customer string `json:"customer"`
	Country  string `json:"country"`
	Status   string `json:"status"`
	Cents    int    `json:"cents"`
}

type commit struct {
	author, message string
	at              time.Time
}

type manifest struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Dependencies map[string]string `json:"dependencies"`
}

// developers is how many of the people have a Gitea account and make commits.
const developers = 8

var (
	firstNames = strings.Fields("alice bruno chen dara emil farah goran hana ivan jade kofi lena")
	lastNames  = strings.Fields("adams berg costa diaz evans fox gupta holm ito jones")
	teams      = strings.Fields("payments platform search mobile")
	kinds      = strings.Fields("bug feature chore")
	libraries  = strings.Fields("react zod lodash express pino undici date-fns ioredis pg ws")
	words      = strings.Fields(`the a when after before with without cart checkout invoice search page user token cache
		query export report button server request fails shows loses needs returns slow empty wrong old new large first`)
)

// dice make the company's random choices.
type dice struct{ *rand.Rand }

func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

func (d dice) percent(p int) bool { return d.IntN(100) < p }

// text returns between n and 2n words.
func (d dice) text(n int) string {
	text := make([]string, n+d.IntN(n+1))
	for i := range text {
		text[i] = d.pick(words...)
	}
	return strings.Join(text, " ")
}

func newCompany(seed uint64) *company {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	c := &company{}
	for i := range len(firstNames) * len(lastNames) {
		p := person{login: firstNames[i%len(firstNames)] + "-" + lastNames[i/len(firstNames)], team: d.pick(teams...)}
		if i > 0 {
			p.manager = c.people[(i-1)/3].login
		}
		c.people = append(c.people, p)
	}
	for i := range 300 {
		c.issues = append(c.issues, c.newIssue(d, i+1))
	}
	for i := range 500 {
		c.orders = append(c.orders, order{
			ID:       10000 + i,
			Customer: d.pick(firstNames...) + "@example.com",
			Country:  d.pick("DE", "FR", "JP", "US"),
			Status:   d.pick("paid", "paid", "shipped", "shipped", "shipped", "refunded"),
			Cents:    500 + d.IntN(20000),
		})
	}
	for i := range 200 {
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * 9 * time.Hour)
		c.commits = append(c.commits, commit{author: c.developer(d), message: d.text(5), at: at})
	}
	for i := range 30 {
		m := manifest{Name: fmt.Sprint("service-", i+1), Description: d.text(6), Dependencies: map[string]string{}}
		for range 6 {
			m.Dependencies[d.pick(libraries...)] = fmt.Sprintf("^%d.%d.0", 1+d.IntN(5), d.IntN(20))
		}
		c.packages = append(c.packages, m)
	}
	for range 12 {
		c.handbook += d.text(40) + ".\n\n"
	}
	return c
}

func (c *company) developer(d dice) string { return c.people[d.IntN(developers)].login }

func (c *company) newIssue(d dice, number int) issue {
	is := issue{number: number, title: d.text(4), body: d.text(30), closed: d.percent(40), kind: d.pick(kinds...), urgent: d.percent(10)}
	if d.percent(70) {
		is.assignee = c.developer(d)
	}
	if is.urgent || d.percent(20) {
		for range d.IntN(4) {
			is.comments = append(is.comments, d.pick("Blocked on ", "Seen ", "Fixing ")+d.text(10))
		}
	}
	return is
}

func (c *company) person(login string) person {
	for _, p := range c.people {
		if p.login == login {
			return p
		}
	}
	return person{}
}
