package router

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

func TestACodeThatIsInUseIsDrawnAgain(t *testing.T) {
	for collisions := range codeDraws + 1 {
		draws := 0
		id, err := redrawing(func() (string, error) {
			if draws++; draws <= collisions {
				return "", apierr.New(apierr.KeyTaken, "another room's code")
			}
			return "room", nil
		})
		if gaveUp := collisions == codeDraws; gaveUp != apierr.Is(err, apierr.Unavailable) || gaveUp != (id == "") {
			t.Errorf("after %d collisions: %q, %v", collisions, id, err)
		}
	}
}

func TestWrongCodesComeBackSlowlyAndOutlastPruning(t *testing.T) {
	var q quotas
	allowed, start := 0, time.Now()
	for elapsed := time.Duration(0); elapsed <= limits.WrongCodePeriod; elapsed += time.Second {
		q.prune(start.Add(elapsed))
		if _, err := q.guess("ann", start.Add(elapsed)); err == nil {
			allowed++
		}
	}
	if allowed != 2*limits.WrongCodes {
		t.Errorf("%d guesses were allowed in the first period, want %d", allowed, 2*limits.WrongCodes)
	}
	if q.prune(start.Add(2 * limits.WrongCodePeriod)); len(q.byActor) > 0 {
		t.Error("an actor with its whole allowance is remembered")
	}
}
