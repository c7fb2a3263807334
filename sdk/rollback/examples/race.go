package main

import (
	"encoding/binary"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/fixed"
	"github.com/roomd-dev/roomd/sdk/rollback"
)

const lanes = 4

// race is a game in which each player's input pushes a runner along a lane.
type race struct {
	runners [lanes]struct{ position, speed fixed.Num }
}

func (g *race) Step(inputs []rollback.Input) {
	for lane, input := range inputs {
		runner := &g.runners[lane]
		runner.speed = runner.speed.Mul(9*fixed.One/10) + fixed.Num(input&15)*fixed.One/100
		runner.position += runner.speed
	}
}

func (g *race) Save(buf []byte) []byte {
	for _, runner := range g.runners {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(runner.position))
		buf = binary.LittleEndian.AppendUint32(buf, uint32(runner.speed))
	}
	return buf
}

func (g *race) Restore(state []byte) error {
	if len(state) != 8*lanes {
		return fmt.Errorf("restore race: the state has %d bytes, want %d", len(state), 8*lanes)
	}
	for lane := range g.runners {
		g.runners[lane].position = fixed.Num(binary.LittleEndian.Uint32(state[8*lane:]))
		g.runners[lane].speed = fixed.Num(binary.LittleEndian.Uint32(state[8*lane+4:]))
	}
	return nil
}

func (g *race) Hash() uint64 {
	var digest fixed.Digest
	digest.AddBytes(g.Save(make([]byte, 0, 8*lanes)))
	return digest.Sum64()
}

// push is what a player presses for a frame. It changes ten times a second.
func push(slot, frame int) rollback.Input {
	return [...]rollback.Input{1, 3, 7, 4, 2}[((frame+1)/6+3*slot)%5]
}
