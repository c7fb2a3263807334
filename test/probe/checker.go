package probe

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/client"
)

// Checker checks one session's events, in order, against what must always hold:
// epochs never fall, ticks never fall within an epoch, durable only rises, a
// durable command's result never changes, and nothing follows the end.
type Checker struct {
	epoch   uint32
	tick    uint64
	durable uint64
	ended   bool
}

// Check takes the next event, and reports which promise it breaks.
func (c *Checker) Check(event client.Event) error {
	if c.ended {
		return fmt.Errorf("one ending: %T came after Ended", event)
	}
	switch e := event.(type) {
	case client.Joined:
		return c.enter(e.Epoch)
	case client.Resumed:
		return c.enter(e.Epoch)
	case client.Updated:
		if err := c.enter(e.View.Epoch); err != nil {
			return err
		}
		if e.View.Tick < c.tick {
			return fmt.Errorf("one owner: tick %d came after %d in epoch %d", e.View.Tick, c.tick, c.epoch)
		}
		c.tick = e.View.Tick
	case client.Durable:
		if e.Seq <= c.durable {
			return fmt.Errorf("exactly once: durable %d came after %d", e.Seq, c.durable)
		}
		c.durable = e.Seq
	case client.Result:
		if e.Revised && e.Seq <= c.durable {
			return fmt.Errorf("exactly once: the result of command %d changed after %d was durable", e.Seq, c.durable)
		}
	case client.Lagged:
		return errors.New("events were dropped before they could be checked")
	case client.Ended:
		c.ended = true
	}
	return nil
}

func (c *Checker) enter(epoch uint32) error {
	if epoch < c.epoch {
		return fmt.Errorf("one owner: epoch %d came after %d", epoch, c.epoch)
	}
	if epoch > c.epoch {
		c.epoch, c.tick = epoch, 0
	}
	return nil
}
