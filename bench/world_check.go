package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// tape is every frame that one player received.
type tape struct {
	Own    string   `json:"own"` // the id of its entity
	Frames [][]byte `json:"frames"`
	Looks  []int    `json:"looks"` // the frames of which to make a sighting
}

type point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// sighting is where the entities in a player's view were before a frame, and after it.
type sighting struct {
	Own struct {
		X     float64 `json:"x"`
		Y     float64 `json:"y"`
		Score float64 `json:"score"`
	}
	Before, After []point
}

type sightings []sighting

func (all sightings) mean(of func(sighting) float64) (mean float64) {
	for _, s := range all {
		mean += of(s) / float64(len(all))
	}
	return mean
}

func (all sightings) inView() float64 {
	return all.mean(func(s sighting) float64 { return float64(len(s.After)) })
}

// moved includes the entities that came into view.
func (all sightings) moved() float64 {
	return all.mean(func(s sighting) (n float64) {
		for _, p := range s.After {
			if !slices.Contains(s.Before, p) {
				n++
			}
		}
		return n
	})
}

// check fails unless the players saw the game that the benchmark describes.
func (all sightings) check() (err error) {
	within := func(what string, got, least, most float64) {
		if got < least || got > most {
			err = errors.Join(err, fmt.Errorf("the workload is off: %s is %.1f, and should be from %.1f to %.1f", what, got, least, most))
		}
	}
	var farthest float64
	for _, s := range all {
		for _, p := range s.After {
			farthest = max(farthest, math.Hypot(p.X-s.Own.X, p.Y-s.Own.Y))
		}
	}
	const sixteenth, leaveRadius, rounding = worldEntities / 16.0, 1.1 * worldRadius, 0.15
	const playersShare = 4.0 / 9 // of the area
	const moving = (worldDrifters + worldPlayers/playersShare) / 16
	within("the mean number of entities in view", all.inView(), 0.9*sixteenth, 1.1*sixteenth)
	within("the mean number that an update moves or shows", all.moved(), 0.85*moving, 1.25*moving)
	within("the distance to the farthest in any view", farthest, leaveRadius-1, leaveRadius+rounding)
	within("the mean score", all.mean(func(s sighting) float64 { return s.Own.Score }), 1, math.Inf(1))
	return err
}

// replayRoomd decodes tapes as the Go SDK does.
func replayRoomd(_ context.Context, tapes []*tape) (all sightings, err error) {
	for _, t := range tapes {
		var view replica.View
		for i, frame := range t.Frames {
			var s sighting
			resp, look := new(roomdv1.PlayResponse), slices.Contains(t.Looks, i)
			if err = proto.Unmarshal(frame, resp); err == nil && look {
				s.Before, err = pointsIn(&view)
			}
			if err == nil && resp.GetUpdate() != nil {
				_, err = view.Apply(resp.GetUpdate())
			}
			if own, ok := view.Get(t.Own); err == nil && look {
				if !ok {
					return nil, fmt.Errorf("%s does not see itself after frame %d", t.Own, i)
				}
				s.After, err = pointsIn(&view)
				err = errors.Join(err, own.Decode(&s.Own))
				all = append(all, s)
			}
			if err != nil {
				return nil, fmt.Errorf("decode frame %d of %s: %w", i, t.Own, err)
			}
		}
	}
	return all, nil
}

func pointsIn(view *replica.View) (points []point, err error) {
	for entity := range view.All() {
		var p point
		if err := entity.Decode(&p); err != nil {
			return nil, err
		}
		points = append(points, p)
	}
	return points, nil
}

// replayColyseus has Colyseus's own decoder read tapes.
func replayColyseus(ctx context.Context, tapes []*tape) (all sightings, err error) {
	var lines bytes.Buffer
	for _, t := range tapes {
		if err := json.NewEncoder(&lines).Encode(t); err != nil {
			return nil, err
		}
	}
	node := exec.CommandContext(ctx, "node", "replay.ts")
	node.Dir, node.Stdin, node.Stderr = colyseusDir, &lines, os.Stderr
	out, err := node.Output()
	if err != nil {
		return nil, fmt.Errorf("decode Colyseus's patches: %w", err)
	}
	for line := range bytes.Lines(out) {
		var s sighting
		if err := json.Unmarshal(line, &s); err != nil {
			return nil, fmt.Errorf("read the output of replay.ts: %w", err)
		}
		all = append(all, s)
	}
	return all, nil
}
