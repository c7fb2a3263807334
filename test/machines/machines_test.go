//go:build tools

package machines

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

var unavailable error

func TestMain(m *testing.M) {
	if unavailable = Available(); unavailable == nil {
		if err := Isolate(); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func TestARoomOutlivesEachFaultOfItsMachine(t *testing.T) {
	if unavailable != nil {
		t.Skip(unavailable)
	}
	ctx := t.Context()
	c := cluster.Must(Start(ctx, Options{}))(t)
	defer func() {
		if t.Failed() {
			t.Log(c.Logs())
		}
		cluster.Check(t, c.Close())
	}()
	cluster.Must(c.Machines[0].Run(ctx, "rooms", "create", "arena"))(t)
	// owner waits until the room is on a machine, which is not the given one.
	owner := func(asker, not *Machine) (found *Machine) {
		cluster.Check(t, cluster.Eventually(ctx, func() error {
			rooms, err := asker.Rooms(ctx)
			for _, m := range rooms {
				if found = m; m != not {
					return nil
				}
			}
			return errors.Join(fmt.Errorf("the room is on none of the wanted machines: %v", rooms), err)
		}))
		return found
	}
	for _, fault := range []struct{ harm, heal func(*Machine) error }{
		{(*Machine).Cut, (*Machine).Restore},
		{(*Machine).Kill, func(m *Machine) error { return m.Restart(ctx) }},
		{(*Machine).Kill, func(m *Machine) error { return m.Replace(ctx) }},
	} {
		victim := owner(c.Machines[0], nil)
		cluster.Check(t, fault.harm(victim))
		owner(c.Machines[victim.number%3], victim)
		cluster.Check(t, fault.heal(victim))
		cluster.Check(t, c.AwaitUp(ctx))
	}
}
