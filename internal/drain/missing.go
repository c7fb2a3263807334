package drain

import roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"

// StateMissing is the detail of a room that waits for its log.
const StateMissing = "its stored state is missing, and it waits for that to be restored"

// missing plans for a room whose host finds no state to resume it from. No
// timer runs: the room waits until its log is back, or someone asks to close it.
func (c *planning) missing(host *Host) Step {
	delete(c.moving, c.id())
	delete(c.timers, c.id())
	if c.record.GetClosing() != nil || host.Drain() != nil {
		c.edit().ReleasedBy = "" // or a draining host would take it back
		return c.vacate(roomdv1.Phase_PHASE_RECOVERING)
	}
	if c.record.GetDetail() != StateMissing {
		record := c.edit()
		record.Detail = StateMissing
		if record.GetPhase() == roomdv1.Phase_PHASE_RUNNING {
			record.Phase = roomdv1.Phase_PHASE_RECOVERING
		}
	}
	return c.written()
}
