package devweb

import (
	"testing"
	"time"
)

func TestACodeWorksOnceAndOnlyInTime(t *testing.T) {
	var c codes
	start := time.Unix(1, 0)
	early, late := c.issue(start).Code, c.issue(start).Code
	lastMoment := start.Add(CodeLife - time.Nanosecond)
	for _, step := range []struct {
		what, code string
		at         time.Time
		works      bool
	}{
		{"no code", "", start, false},
		{"part of a code", early[1:], start, false},
		{"a fresh code", early, lastMoment, true},
		{"a used code", early, lastMoment, false},
		{"an expired code", late, start.Add(CodeLife), false},
	} {
		if got := c.redeem(step.code, step.at); got != step.works {
			t.Errorf("%s: redeem gives %t", step.what, got)
		}
	}
}

func TestTheOldestCodeIsDropped(t *testing.T) {
	var c codes
	now := time.Unix(1, 0)
	first, second := c.issue(now), c.issue(now)
	for range maxCodes - 1 {
		c.issue(now)
	}
	if c.redeem(first.Code, now) || !c.redeem(second.Code, now) {
		t.Errorf("of %d codes, exactly the first should be gone", maxCodes+1)
	}
}
