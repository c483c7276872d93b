package api

type State string

const (
	Open   State = "open"
	Closed State = "closed"
)

type Query struct {
	State State // Which orders to list.
}

type Unused struct {
	Field int // No tool needs this.
}
