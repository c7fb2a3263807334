package main

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

const radius, speed, driftSpeed, reach, cellSize = 540, 10, 3, 20, 128

// border is the share of each axis, at each end, that players stay out of, so that no view is cut off by an edge.
const border = 1.0 / 6

type point struct {
	X float64 `json:"x" room:"position,precision=0.1"`
	Y float64 `json:"y" room:"position,precision=0.1"`
}

type player struct {
	X     float64 `json:"x" room:"position,precision=0.1"`
	Y     float64 `json:"y" room:"position,precision=0.1"`
	Score int     `json:"score"`
}

type move struct {
	DX int8 `json:"dx"`
	DY int8 `json:"dy"`
}

var (
	worldPlayers  = room.NewKind[player]("player")
	worldPellets  = room.NewKind[point]("pellet")
	worldDrifters = room.NewKind[point]("drifter")
)

// world is a game whose players roam a field much larger than their view, and eat pellets, which come back elsewhere.
type world struct {
	size     float64
	seed     int64
	columns  int
	cells    [][]*point // the pellets, by where they lie
	drifting []drifter
}

type drifter struct {
	at     *point
	dx, dy float64
}

func worldGame() room.Game {
	return room.Game{
		Name: "world", Version: 1, Kinds: []room.AnyKind{worldPlayers, worldPellets, worldDrifters}, SteppedInput: "move",
		Types: []room.Type{{
			Name: "world", TickRate: 20, Capacity: 1000,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks {
			w := &world{seed: 1}
			return room.Hooks{Created: w.created, Resumed: w.index, Joined: w.joined, Left: w.left, Tick: w.tick}
		},
	}
}

func (w *world) created(r *room.Room, body room.Body) error {
	var params struct{ Size, Pellets, Drifters int64 }
	if err := body.Decode(&params); err != nil {
		return err
	}
	w.size = float64(params.Size)
	r.SetProperty("size", strconv.FormatInt(params.Size, 10))
	for i := range params.Pellets {
		worldPellets.Spawn(r, "p"+strconv.FormatInt(i, 36), w.anywhere(0))
	}
	for i := range params.Drifters {
		worldDrifters.Spawn(r, "d"+strconv.FormatInt(i, 36), w.anywhere(0))
	}
	w.index(r)
	return nil
}

func (w *world) index(r *room.Room) {
	w.size, _ = strconv.ParseFloat(r.Properties()["size"], 64) // created wrote it
	w.columns = w.line(w.size) + 1
	w.cells = make([][]*point, w.columns*w.columns)
	for _, pellet := range worldPellets.All(r) {
		w.file(pellet)
	}
	for _, at := range worldDrifters.All(r) {
		sin, cos := math.Sincos(float64(len(w.drifting)))
		w.drifting = append(w.drifting, drifter{at, driftSpeed * cos, driftSpeed * sin})
	}
}

func (w *world) joined(r *room.Room, j room.Join) {
	at := w.anywhere(border)
	worldPlayers.Spawn(r, string(j.Actor), player{X: at.X, Y: at.Y})
	r.LookFrom(j.Actor, string(j.Actor), radius)
}

func (w *world) left(r *room.Room, seat room.Seat, _ room.LeaveReason) {
	worldPlayers.Remove(r, string(seat.Actor))
}

func (w *world) tick(r *room.Room) {
	for who, m := range room.Inputs[move](r, "move") {
		if p, ok := worldPlayers.Get(r, string(who)); ok {
			dx, dy := float64(m.DX), float64(m.DY)
			scale := speed / max(math.Sqrt(dx*dx+dy*dy), 100)
			p.X, p.Y = w.fenced(p.X+dx*scale), w.fenced(p.Y+dy*scale)
			w.eat(p)
		}
	}
	for _, d := range w.drifting {
		*d.at = point{math.Mod(d.at.X+d.dx+w.size, w.size), math.Mod(d.at.Y+d.dy+w.size, w.size)}
	}
}

func (w *world) eat(p *player) {
	for row := w.line(p.Y - reach); row <= w.line(p.Y+reach); row++ {
		for column := w.line(p.X - reach); column <= w.line(p.X+reach); column++ {
			cell := &w.cells[row*w.columns+column]
			for i, pellet := range slices.Backward(*cell) {
				if dx, dy := pellet.X-p.X, pellet.Y-p.Y; dx*dx+dy*dy <= reach*reach {
					p.Score++
					*cell, *pellet = slices.Delete(*cell, i, i+1), w.anywhere(border)
					w.file(pellet)
				}
			}
		}
	}
}

func (w *world) file(pellet *point) {
	cell := &w.cells[w.line(pellet.Y)*w.columns+w.line(pellet.X)]
	*cell = append(*cell, pellet)
}

// anywhere draws the same places in every run, and in each of the three games.
func (w *world) anywhere(margin float64) point {
	along := func() float64 {
		w.seed = w.seed * 48271 % math.MaxInt32
		return (margin + float64(w.seed)/math.MaxInt32*(1-2*margin)) * w.size
	}
	return point{along(), along()}
}

func (w *world) fenced(coordinate float64) float64 {
	return min(max(coordinate, border*w.size), (1-border)*w.size)
}

func (w *world) line(coordinate float64) int { return int(min(max(coordinate, 0), w.size) / cellSize) }
