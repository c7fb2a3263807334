package roomtest_test

import (
	"fmt"
	"testing"

	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func Example() {
	t := new(testing.T) // In a test, use the test's own.

	r := roomtest.New(t, tally.Game(), roomtest.Options{})
	ana := r.Join("ana")
	ana.Queue("add", tally.Add{N: 5})
	r.Step(20)
	fmt.Println("tick", r.Tick(), "total", roomtest.Get[tally.Total](ana.View(), "total").Value)

	// The room goes back to its last snapshot, and the command is sent again.
	r.Failover()
	fmt.Println("tick", r.Tick(), "total", roomtest.Get[tally.Total](ana.View(), "total").Value)
	// Output:
	// tick 22 total 5
	// tick 4 total 5
}
