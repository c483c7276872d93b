package script

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockStandsStillWhileAPersonIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		expired := make(chan struct{})
		var c clock
		c.start(10*time.Minute, func() { close(expired) })
		time.AfterFunc(time.Minute, func() { time.AfterFunc(time.Hour, c.pause()) })
		time.AfterFunc(2*time.Minute, func() { time.AfterFunc(time.Minute, c.pause()) })
		<-expired
		if took := time.Since(start); took != 70*time.Minute {
			t.Errorf("the clock ran out after %v", took)
		}
	})
}
