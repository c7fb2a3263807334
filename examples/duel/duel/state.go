package duel

import (
	"encoding/binary"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/fixed"
)

// Two vectors and a score for each ball, the prize, the collisions and the generator.
const stateSize = Players*(8+8+4) + 8 + 4 + 8

// Save appends the state to buf. It allocates only if buf has no room.
func (g *Game) Save(buf []byte) []byte {
	for _, b := range g.Balls {
		buf = appendVec(buf, b.Position)
		buf = appendVec(buf, b.Velocity)
		buf = binary.LittleEndian.AppendUint32(buf, b.Score)
	}
	buf = appendVec(buf, g.Prize)
	buf = binary.LittleEndian.AppendUint32(buf, g.Collisions)
	return binary.LittleEndian.AppendUint64(buf, g.random.State())
}

// Restore returns to a state that Save wrote. After an error the game is unchanged.
func (g *Game) Restore(state []byte) error {
	if len(state) != stateSize {
		return fmt.Errorf("restore duel: the state has %d bytes, want %d", len(state), stateSize)
	}
	r := reader(state)
	for i := range g.Balls {
		g.Balls[i] = Ball{Position: r.vec(), Velocity: r.vec(), Score: r.uint32()}
	}
	g.Prize = r.vec()
	g.Collisions = r.uint32()
	g.random = fixed.NewRand(binary.LittleEndian.Uint64(r))
	return nil
}

// Hash digests the saved state, so that the two cannot cover different fields.
func (g *Game) Hash() uint64 {
	var buf [stateSize]byte
	var digest fixed.Digest
	digest.AddBytes(g.Save(buf[:0]))
	return digest.Sum64()
}

func appendVec(buf []byte, v fixed.Vec) []byte {
	buf = binary.LittleEndian.AppendUint32(buf, uint32(v.X))
	return binary.LittleEndian.AppendUint32(buf, uint32(v.Y))
}

type reader []byte

func (r *reader) uint32() uint32 {
	n := binary.LittleEndian.Uint32(*r)
	*r = (*r)[4:]
	return n
}

func (r *reader) vec() fixed.Vec {
	return fixed.Vec{X: fixed.Num(r.uint32()), Y: fixed.Num(r.uint32())}
}
