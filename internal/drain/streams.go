package drain

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func streamOf(record *clusterpb.RoomRecord) uint32 {
	return uint32(logstream.Of(record.GetSpec().GetId()))
}

// cannotStore reports whether the host cannot write to the stream that holds a room's log.
func (h *Host) cannotStore(record *clusterpb.RoomRecord) bool {
	return h.Status.GetCannotWrite() || slices.Contains(h.Status.GetSickStreams(), streamOf(record))
}

// SickStreams lists the streams that any host which answers cannot write to, while it can write to others.
func (f Fleet) SickStreams() (sick []uint32) {
	for _, h := range f {
		if h.Contact == Up {
			sick = append(sick, h.Status.GetSickStreams()...)
		}
	}
	slices.Sort(sick)
	return slices.Compact(sick)
}

// aloneCannotWrite reports whether a host cannot write to a stream with which the supervisor and a ready host find no fault.
func (w *World) aloneCannotWrite(host *Host) bool {
	return slices.ContainsFunc(host.Status.GetSickStreams(), func(n uint32) bool {
		return !slices.Contains(w.SickStreams, n) && slices.ContainsFunc(w.Fleet, func(other *Host) bool {
			return other.State() == roomdv1.HostState_HOST_STATE_READY && !slices.Contains(other.Status.GetSickStreams(), n)
		})
	})
}

func (c *planning) streamSick() bool { return slices.Contains(c.SickStreams, streamOf(c.record)) }

// stuck reports whether a running room's last snapshot could not be stored now. Such a room is not
// released, and gives up its turn to move to a room that can.
func (c *planning) stuck(host *Host) bool {
	if !c.streamSick() && !host.cannotStore(c.record) {
		return false
	}
	delete(c.moving, c.id())
	return true
}

// holdIfSick keeps a room's timers still while its stream is sick, as Uptime does for all rooms while a store is out.
func (c *planning) holdIfSick() {
	t := c.timers[c.id()]
	if t == nil {
		return
	}
	if held := c.Uptime - t.readAt; c.streamSick() {
		t.waitingSince += held
		t.vacantSince += held
		t.awaitedAt += held
		t.epochSince += held
	}
	t.readAt = c.Uptime
}

const streamSickDetail = "the stream that holds its log is sick, and it waits for that"

// awaitingClaim plans for a room whose host has yet to write its log.
func (c *planning) awaitingClaim() Step {
	if c.streamSick() && !c.record.GetClaimed() && c.record.GetDetail() != streamSickDetail {
		c.edit().Detail = streamSickDetail
	}
	return c.written()
}
