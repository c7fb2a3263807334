package main

import (
	"context"
	"math"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

// These are as in netcode/step.ts and netcode/players.ts.
const (
	rangeSize, rangeShipSpeed  = 1000, 200
	stepsPerShot, stepsPerTurn = 4, 10
	rangeFrame                 = time.Second / 60
)

type rangePoint struct{ X, Y float64 }

type rangeShip struct {
	X, Y                   float64
	Shots, Hits, PlainHits int
}

type rangeMove struct {
	DX   float64    `json:"dx"`
	DY   float64    `json:"dy"`
	Shot *rangeShot `json:"shot,omitempty"`
}

type rangeShot struct {
	Target string  `json:"target"`
	Angle  float64 `json:"angle"`
}

// rangeScore is how one player did. PlainHits are those with no lag compensation.
type rangeScore struct {
	Shots, Hits, PlainHits, Corrections int
	RTTMS, DelayMS                      float64
}

func rangeStep(ship *rangeShip, move rangeMove, interval time.Duration) {
	reach := rangeShipSpeed * milliseconds(interval) / 1000
	ship.X = min(rangeSize, max(0, ship.X+move.DX*reach))
	ship.Y = min(rangeSize, max(0, ship.Y+move.DY*reach))
}

// shooter plays the range with the Go client.
type shooter struct {
	number, steps int
	me            *client.Predictor[rangeShip, rangeMove]
	drawn         []client.Drawn[rangePoint]
}

func (s *shooter) read() rangeMove {
	s.steps++
	turns := s.steps / stepsPerTurn
	heading := 2.4 * float64(s.number+turns*turns)
	move := rangeMove{DX: math.Cos(heading), DY: math.Sin(heading)}
	if ship, ok := s.me.Fields(); ok && s.steps%stepsPerShot == 0 && len(s.drawn) > 0 {
		target := s.drawn[s.steps/stepsPerShot%len(s.drawn)]
		move.Shot = &rangeShot{target.ID, math.Atan2(target.Fields.Y-ship.Y, target.Fields.X-ship.X)}
	}
	return move
}

func (s *shooter) play(ctx context.Context, session *client.Session, length time.Duration) (score rangeScore, err error) {
	blend := client.Blend{Linear: []string{"X", "Y"}}
	targets, err := client.NewTween[rangePoint]("target", blend)
	if err != nil {
		return score, err
	}
	others, err := client.Interpolate(session, client.InterpolateOptions{})
	if err != nil {
		return score, err
	}
	if s.me, err = client.Predict(session, client.PredictOptions[rangeShip, rangeMove]{
		ID: "ship/" + session.Actor(), Kind: "ship", Input: "move", Read: s.read, Step: rangeStep, Blend: blend,
	}); err != nil {
		return score, err
	}
	frames := time.NewTicker(rangeFrame)
	defer frames.Stop()
	var rtts, samples time.Duration
	for end := time.Now().Add(length); time.Now().Before(end) && ctx.Err() == nil; <-frames.C {
		if err := s.me.Update(); err != nil {
			return score, err
		}
		if s.drawn, err = targets.At(others.Frame()); err != nil {
			return score, err
		}
		if rtt := session.RTT(); rtt > 0 {
			rtts, samples = rtts+rtt, samples+1
		}
	}
	s.me.Stop()
	ship, _ := s.me.Fields()
	return rangeScore{ship.Shots, ship.Hits, ship.PlainHits, s.me.Corrections(), milliseconds(rtts / max(samples, 1)), milliseconds(others.Delay())}, ctx.Err()
}
