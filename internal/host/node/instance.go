package node

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxBlameless is how many processes may end under a room's start, through no room's fault, before that fails.
const maxBlameless = 3

// instance implements engine.Instance.
type instance struct {
	room       string
	process    *process
	slot       uint32
	reply      chan frame
	aloneUntil time.Time // zero in a shared process

	fromRooms map[uint64]string // see turnBeforeRequests: the names of the commands that wait, by event

	// Where the last call failed.
	event uint64
	input *roomdv1.TurnInput
}

// Start begins or resumes a room. If its process ends meanwhile, it tries another.
func (b *Build) Start(start *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
	for blameless := 0; ; {
		i, err := b.place(start.GetRoomId())
		if err != nil {
			// As a failure of the game it is tried again, which a refusal is not.
			return nil, nil, failure{Cause: err.Error()}.err()
		}
		changes, err := i.call(requestStart, start, nil)
		if err == nil {
			return i, changes, nil
		}
		i.Close()
		if !errors.Is(err, engine.ErrLost) {
			return nil, nil, err
		}
		if i.process.culprit == 0 {
			if blameless++; blameless == maxBlameless {
				return nil, nil, i.process.cause.err()
			}
		}
	}
}

func (i *instance) enter() {
	p := i.process
	if p.alone {
		p.build.runtime.isolated.Add(1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastSlot++
	i.slot = p.lastSlot
	p.instances[i.slot] = i
}

func (i *instance) Turn(turn *roomdv1.Turn) (*roomdv1.Changes, error) {
	if i.process.alone && time.Now().After(i.aloneUntil) {
		return nil, engine.ErrLost // it has behaved, and starts again among the others
	}
	if i.process.description.protocol < requestsSince {
		return i.turnBeforeRequests(turn)
	}
	return i.call(requestTurn, turn, turn.GetInputs())
}

func (i *instance) call(kind byte, request proto.Message, inputs []*roomdv1.TurnInput) (*roomdv1.Changes, error) {
	p := i.process
	p.pending.Add(1)
	defer p.pending.Add(-1)
	if err := p.send(kind, i.slot, request); err != nil {
		return nil, fmt.Errorf("encode a request to the game: %w", err)
	}
	var reply frame
	select {
	case reply = <-i.reply:
	case <-p.done:
		if len(i.reply) > 0 {
			reply = <-i.reply
		} else if p.blames() && p.culprit == i.slot {
			return nil, i.fail(p.cause, inputs)
		} else {
			// In a shared process the room that was running may only have been the last to ask for memory.
			return nil, engine.ErrLost
		}
	}
	if reply.kind != replyChanges {
		return nil, i.fail(p.failureOf(reply.payload), inputs)
	}
	changes := new(roomdv1.Changes)
	if err := proto.Unmarshal(reply.payload, changes); err != nil {
		return nil, fmt.Errorf("decode the game's changes: %w", err)
	}
	for _, fault := range changes.GetFaults() {
		fault.Stack = p.folder.tidy(fault.GetStack())
	}
	return changes, nil
}

func (i *instance) fail(f failure, inputs []*roomdv1.TurnInput) error {
	if i.event = f.Event; f.Input > 0 && int(f.Input) <= len(inputs) {
		i.input = inputs[f.Input-1]
	} else if f.Actor != "" {
		i.input = &roomdv1.TurnInput{Actor: f.Actor}
	}
	return f.err()
}

func (i *instance) Handling() (uint64, *roomdv1.TurnInput) { return i.event, i.input }

// Resync is only for an external authority, which a build never is.
func (*instance) Resync([]*roomdv1.Seat) (*roomdv1.Changes, error) { return nil, errors.ErrUnsupported }

// Interrupt has nothing to do: a process times its own turns.
func (*instance) Interrupt() {}

func (i *instance) Close() {
	p := i.process
	_ = p.send(requestClose, i.slot, nil) // nothing always encodes
	p.mu.Lock()
	delete(p.instances, i.slot)
	p.mu.Unlock()
	if p.alone {
		p.build.runtime.isolated.Add(-1)
		p.build.vacated(p)
	}
}
