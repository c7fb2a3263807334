// Package duel is a small deterministic game: two balls that collide in an
// arena, each racing to touch the prize first.
//
// Game has the four methods that a rollback session needs. It uses no float,
// so the same seed and inputs give the same state on every machine.
package duel

import "github.com/roomd-dev/roomd/sdk/fixed"

// The bits of a player's input. Others are ignored.
const (
	Up uint64 = 1 << iota
	Down
	Left
	Right
)

// Players is the number of balls.
const Players = 2

// The arena runs from (0, 0) at the top left to (Width, Height).
const (
	Width       = 480 * fixed.One
	Height      = 320 * fixed.One
	Radius      = 22 * fixed.One
	PrizeRadius = 8 * fixed.One
)

// Tuned for 60 frames a second. Closing at twice topSpeed, balls still cannot
// pass through each other within a frame.
const (
	thrust   = 3 * fixed.One / 10
	friction = 97 * fixed.One / 100
	topSpeed = 8 * fixed.One
	rebound  = 4 * fixed.One / 5
)

// Ball is one player's piece.
type Ball struct {
	Position, Velocity fixed.Vec
	Score              uint32
}

// Game is the whole state of a match. Read its fields to draw it.
type Game struct {
	Balls [Players]Ball
	Prize fixed.Vec
	// Collisions counts the times that the balls have hit each other.
	Collisions uint32

	random fixed.Rand
}

// New returns a match at its start. The seed decides where prizes appear.
func New(seed uint64) *Game {
	g := &Game{random: fixed.NewRand(seed)}
	g.Balls[0].Position = fixed.Vec{X: Width / 4, Y: Height / 2}
	g.Balls[1].Position = fixed.Vec{X: Width - Width/4, Y: Height / 2}
	// On the centre line, the first prize is as near to one ball as to the other.
	g.Prize = fixed.Vec{X: Width / 2, Y: g.random.Between(Radius, Height-Radius)}
	return g
}

// Step plays one frame. Input i steers ball i; a ball with no input coasts.
func (g *Game) Step(inputs []uint64) {
	for i := range g.Balls {
		var input uint64
		if i < len(inputs) {
			input = inputs[i]
		}
		g.Balls[i].move(input)
	}
	if collide(&g.Balls[0], &g.Balls[1]) {
		g.Collisions++
	}
	for i := range g.Balls {
		b := &g.Balls[i]
		bounce(&b.Position.X, &b.Velocity.X, Width)
		bounce(&b.Position.Y, &b.Velocity.Y, Height)
	}
	g.award()
}

func (b *Ball) move(input uint64) {
	push := fixed.Vec{X: axis(input, Left, Right), Y: axis(input, Up, Down)}
	b.Velocity = b.Velocity.Add(push.Unit().Scale(thrust)).Scale(friction)
	if b.Velocity.Len() > topSpeed {
		b.Velocity = b.Velocity.Unit().Scale(topSpeed)
	}
	b.Position = b.Position.Add(b.Velocity)
}

func axis(input, less, more uint64) fixed.Num {
	switch input & (less | more) {
	case less:
		return -fixed.One
	case more:
		return fixed.One
	}
	return 0
}

// collide parts two balls that overlap, and reports whether they hit.
func collide(a, b *Ball) bool {
	apart := b.Position.Sub(a.Position)
	overlap := 2*Radius - apart.Len()
	if overlap <= 0 {
		return false
	}
	normal := apart.Unit()
	if normal == (fixed.Vec{}) {
		normal.X = fixed.One
	}
	shift := normal.Scale(overlap / 2)
	a.Position, b.Position = a.Position.Sub(shift), b.Position.Add(shift)

	closing := a.Velocity.Sub(b.Velocity).Dot(normal)
	if closing <= 0 {
		return false
	}
	// Equal masses trade their speeds along the line between their centres.
	impulse := normal.Scale(closing)
	a.Velocity, b.Velocity = a.Velocity.Sub(impulse), b.Velocity.Add(impulse)
	return true
}

// bounce keeps a ball between the two walls of one axis.
func bounce(position, velocity *fixed.Num, size fixed.Num) {
	switch {
	case *position < Radius:
		*position, *velocity = Radius, velocity.Abs().Mul(rebound)
	case *position > size-Radius:
		*position, *velocity = size-Radius, -velocity.Abs().Mul(rebound)
	}
}

// award gives a point to each ball that touches the prize, which then moves.
func (g *Game) award() {
	taken := false
	for i := range g.Balls {
		if b := &g.Balls[i]; b.Position.Sub(g.Prize).Len() < Radius+PrizeRadius {
			b.Score++
			taken = true
		}
	}
	if taken {
		g.Prize.X = g.random.Between(Radius, Width-Radius)
		g.Prize.Y = g.random.Between(Radius, Height-Radius)
	}
}
