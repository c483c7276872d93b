package scratch

import (
	"context"
	"sync/atomic"
)

// A Loan lets a Handler write one result in a buffer that its transport takes back once the reply is sent.
// It is the context of the request, or a part of it.
//
// Middleware may keep a result for as long as it likes, and so may a tool that calls a server in
// process. So only the Handler that the transport calls itself can claim a Loan, and only once.
type Loan struct {
	context.Context

	// To is the transport's Handler.
	To any

	isClaimed atomic.Bool
	buffer    *Buffer
}

type loanKey struct{}

// Value implements [context.Context].
func (l *Loan) Value(key any) any {
	if key == (loanKey{}) {
		return l
	}
	return l.Context.Value(key)
}

// Claim returns the Loan that ctx has for a Handler, or nil. The Handler must call it
// for every request, before it runs any code that could call that Handler again.
func Claim[H any](ctx context.Context, handler *H) *Loan {
	l, _ := ctx.Value(loanKey{}).(*Loan)
	if l == nil || l.To != any(handler) || l.isClaimed.Swap(true) {
		return nil
	}
	return l
}

// Build is like the function [Build], but what it returns is valid only until the
// Handler's result has been sent. On a nil Loan, it is that function.
func (l *Loan) Build(write Writer) (_ []byte, err error) {
	if l == nil || l.buffer != nil {
		return Build(write)
	}
	if l.buffer, err = fill(write); err != nil {
		return nil, err
	}
	return l.buffer.data, nil
}

// End takes the buffer back. The transport calls it when the Handler has returned, and the reply has been copied or dropped.
func (l *Loan) End() {
	l.isClaimed.Store(true)
	if l.buffer != nil {
		l.buffer.Release()
		l.buffer = nil
	}
}
