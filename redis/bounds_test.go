package redis

import (
	"strings"
	"testing"
	"testing/synctest"
)

func TestALargeMessageIsRefusedBeforeItIsSent(t *testing.T) {
	err := new(bus).Publish(t.Context(), "t", make([]byte, 24<<20+1))
	if err == nil || !strings.Contains(err.Error(), "the limit is 24 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAStuckSubscriberLosesMessagesAndIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck, heard, told := make(chan struct{}), 0, 0
		s := &subscriber{receive: func([]byte) { <-stuck; heard++ }, caughtUp: func() { told++ }}
		s.put("the one that it is stuck on")
		synctest.Wait()
		message := strings.Repeat("x", 1<<20)
		for range 128 {
			s.put(message)
		}
		close(stuck)
		if synctest.Wait(); heard != 1+64 || told != 1 {
			t.Errorf("heard %d messages and was told of a loss %d times, want 65 and 1", heard, told)
		}
		s.put("later")
		if synctest.Wait(); heard != 66 {
			t.Error("a message after the loss did not arrive")
		}
	})
}
