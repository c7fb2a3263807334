package snapshot

import (
	"errors"
	"testing"
	"time"
)

func TestOnlyBundlesThatAreOldAndUnneededAreRemoved(t *testing.T) {
	b := newBench(t)
	put := func(text string) string {
		id, err := b.store.PutBundle(b.ctx, []byte(text))
		b.must(err)
		return id
	}
	began := time.Now()
	needed, unneeded := put("needed"), put("unneeded")
	isNeeded := func(id string) bool { return id == needed }

	b.must(b.store.RemoveBundles(b.ctx, began.Add(-time.Minute), isNeeded))
	_, err := b.store.Bundle(b.ctx, unneeded)
	b.must(err)

	b.must(b.store.RemoveBundles(b.ctx, time.Now().Add(time.Minute), isNeeded))
	if _, err := b.store.Bundle(b.ctx, unneeded); !errors.Is(err, ErrNoBundle) {
		t.Errorf("fetching a removed bundle gave %v", err)
	}
	if kept, err := b.store.Bundle(b.ctx, needed); string(kept) != "needed" {
		t.Errorf("fetching a needed bundle gave %q, %v", kept, err)
	}
}
