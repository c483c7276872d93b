package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// An Answer is the outcome of one [Conversation.Send].
type Answer struct {
	Text  string // of the model's last message
	Stop  Stop   // why that ended
	Turns int
	Usage Usage
}

// String returns Text with its control characters spelled out, so that it cannot command a terminal.
func (a *Answer) String() string { return safetext.Block(a.Text) }

// Err returns an error if the model was cut off or refused, which does not make Send fail.
func (a *Answer) Err() error {
	switch a.Stop {
	case StopLength:
		return errors.New("the answer was cut off at the model's limit for one reply")
	case StopRefusal:
		return errors.New("the model refused to answer")
	}
	return nil
}

// Ask sends one message in a conversation of its own, as [Conversation.Send] does.
// Nothing can follow that message, so [Answer.Err] counts as a failure.
func (h *Host) Ask(ctx context.Context, text string, resources ...string) (*Answer, error) {
	c, err := h.Start(ctx, Options{})
	if err != nil {
		return new(Answer), err
	}
	answer, err := c.Send(ctx, text, resources...)
	return answer, cmp.Or(err, answer.Err())
}
