// Package motion is a client's prediction, interpolation and estimate of the room's clock.
//
// It behaves as sdk/ts/src/motion does, with the same constants, so change the two together.
// It has no goroutine or timer: each now is the caller's own time, from any zero.
package motion

import "time"

const (
	// clockDrift is how fast an estimate gives way to updates that come later than it expects, as a share of the time that passes.
	clockDrift = 0.02
	// An update that is later than clockPause shows that the room's clock stood still.
	clockPause = time.Second
)

// Clock estimates a room's clock from the updates that were quickest to arrive.
type Clock struct {
	offset     time.Duration // the room's time less the caller's, but for the time that an update takes to arrive
	updatedAt  time.Duration
	roomTime   time.Duration // of that update
	running    bool
	reading    time.Duration
	rtt, rttAt time.Duration
}

// Measured takes the latest round trip, which is 0 until there is one. A slow one is believed only by degrees.
func (c *Clock) Measured(rtt, now time.Duration) {
	if c.rtt > 0 {
		rtt = min(rtt, c.rtt+scale(now-c.rttAt, 2*clockDrift))
	}
	c.rtt, c.rttAt = rtt, now
}

// Update takes the room's time from an update that has just come.
func (c *Clock) Update(roomTime, now time.Duration) {
	// With `durability: seen`, an update that only confirms inputs repeats the time of the last change.
	if c.running && roomTime == c.roomTime {
		return
	}
	offset := roomTime - now
	if !c.running || offset < c.offset-clockPause {
		c.offset, c.reading = offset, roomTime
	}
	c.offset = max(offset, c.offset-scale(now-c.updatedAt, clockDrift))
	c.updatedAt, c.roomTime, c.running = now, roomTime, true
}

// Stop holds the reading until the next update.
func (c *Clock) Stop(now time.Duration) {
	c.Read(now)
	c.running = false
}

// Read returns the estimate.
func (c *Clock) Read(now time.Duration) time.Duration {
	if c.running {
		c.reading = max(c.reading, now+c.offset+c.rtt/2)
	}
	return c.reading
}

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
