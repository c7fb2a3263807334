package main

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/lockstep"
	"github.com/roomd-dev/roomd/sdk/rollback"
)

// The sizes of fields in a format with no packing.
const (
	envelopeBytes = 1 + 4 // a kind and an integrity check
	frameBytes    = 4
	countBytes    = 1
	inputBytes    = 8
	checksumBytes = frameBytes + 8
)

// packing plays one match, and for each packet works out what simpler formats
// would have sent. The last row is what was really sent.
func packing() {
	const players, window, links, checksumEvery = 4, 16, 4 * 3, 8
	steps := [...]string{
		"a record for each of the last 16 inputs",
		"one span of inputs",
		"only the changes",
		"only what is not yet acknowledged",
		"a checksum every 8 frames",
		"short frame numbers: the real packets",
	}
	var sent [len(steps)]int
	m := newMatch(lossy, rollback.Config{Players: players, Window: window, ChecksumEvery: checksumEvery})
	m.onSend = func(slot int, packet rollback.Packet) {
		end := m.peers[slot].Frame() + 1
		link, _ := m.peers[slot].Link(packet.To)
		recent := min(end, window)
		span := envelopeBytes + frameBytes
		unacknowledged := span + frameBytes + changeBytes(slot, end-link.Unacknowledged, end)
		sent[0] += envelopeBytes + countBytes + recent*(frameBytes+inputBytes) + checksumBytes
		sent[1] += span + countBytes + recent*inputBytes + checksumBytes
		sent[2] += span + changeBytes(slot, end-recent, end) + checksumBytes
		// An acknowledgement costs a frame number, but no burst of loss is too long any more.
		sent[3] += unacknowledged + checksumBytes
		if sent[4] += unacknowledged; end%checksumEvery == 0 {
			sent[4] += checksumBytes
		}
		sent[5] += len(packet.Data)
	}
	m.playTo(frames)
	fmt.Println("bytes per link per frame")
	for i, step := range steps {
		fmt.Printf("%6.1f  %s\n", float64(sent[i])/(links*frames), step)
	}
}

func changeBytes(slot, first, end int) int {
	var inputs []rollback.Input
	for frame := first; frame < end; frame++ {
		inputs = append(inputs, push(slot, frame))
	}
	return len(lockstep.AppendRuns(nil, inputs))
}
