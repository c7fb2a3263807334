package client

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// A master's list is made while the client's calls go from router to router.
func TestAMastersListHasEachRouterOnceWhileTheClientMovesOn(t *testing.T) {
	all := []string{"a:1", "b:1", "c:1"}
	c, err := Dial(Options{Addrs: all, Token: "t"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if c.current.Store(1); !slices.Equal(c.addrs(), []string{"b:1", "c:1", "a:1"}) {
		t.Errorf("with the second router in use, the list is %v", c.addrs())
	}
	var done atomic.Bool
	var mover sync.WaitGroup
	defer mover.Wait()
	defer done.Store(true)
	mover.Go(func() {
		for at := int64(0); !done.Load(); at++ {
			c.current.Store(at % int64(len(all)))
		}
	})
	for range 300_000 {
		got := c.addrs()
		if slices.Sort(got); !slices.Equal(got, all) {
			t.Fatalf("the list holds %v", got)
		}
	}
}
