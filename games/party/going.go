package party

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// Queue is the body of the command "queue".
type Queue struct {
	Name       string            `json:"name"`
	Properties map[string]string `json:"properties"` // of the ticket
}

// Follow is the body of the command "follow".
type Follow struct {
	Room string `json:"room"` // its id
}

// The names of requests. The two moves' are also the values of Party.Going.
const (
	toQueue = "queue"
	toRoom  = "room"
	asking  = "party"
	waiting = "waiting"
	disband = "disband"
)

// A party reserves seats in one room at a time, briefly, and only for members who are connected
// and so could take them anyway. With the rate of attempts, that keeps a leader from flooding other rooms.
const (
	hold         = 15 * time.Second
	attemptEvery = 3 * time.Second
	attemptBurst = 10
)

const (
	maxName          = 64 // bytes of a queue's name or a room's id
	maxPropertyBytes = 4 << 10
	// disbandWithin outlasts a failover of the queue.
	disbandWithin = 5 * time.Minute
)

func (s state) queue(body room.Body) (any, error) {
	var to Queue
	if err := body.Decode(&to); err != nil || to.Name == "" || len(to.Name) > maxName {
		return nil, fmt.Errorf(`queue needs a body such as {"name":"duel","properties":{"region":"eu"}}, with a name of up to %d bytes`, maxName)
	}
	if len(body) > maxPropertyBytes {
		return nil, fmt.Errorf("the ticket is %d bytes: the limit is %d", len(body), maxPropertyBytes)
	}
	return s.attempt(toQueue, to, "")
}

func (s state) follow(body room.Body) (any, error) {
	var to Follow
	if err := body.Decode(&to); err != nil || to.Room == "" || len(to.Room) > maxName {
		return nil, errors.New(`follow needs a body such as {"room":"ID"}`)
	}
	if to.Room == s.r.ID() {
		return nil, errors.New("that is the party's own room")
	}
	return s.attempt(toRoom, Queue{}, to.Room)
}

// attempt replaces the last one, and answers with its number.
func (s state) attempt(going string, queue Queue, roomID string) (any, error) {
	if err := s.allConnected(); err != nil {
		return nil, err
	}
	now := s.r.Now()
	rested := max(time.Duration(s.RestedMs)*time.Millisecond, now) + attemptEvery
	if wait := rested - now - attemptBurst*attemptEvery; wait > 0 {
		return nil, fmt.Errorf("the party sets out too often: try again in %s", roundUp(wait))
	}
	s.stop("")
	s.Attempt++
	s.Going, s.Queue, s.Properties, s.Room, s.RestedMs = going, queue.Name, queue.Properties, roomID, rested.Milliseconds()
	s.start()
	return s.Attempt, nil
}

func (s state) allConnected() error {
	if i := slices.IndexFunc(s.Members, func(who room.Actor) bool { return !s.connected(who) }); i >= 0 {
		return fmt.Errorf("%s has lost the connection: wait, or remove that member", s.Members[i])
	}
	return nil
}

// start waits for an earlier attempt's reply, since a move cannot be called back and nobody can be in two.
func (s state) start() {
	if s.Going == "" || s.Started || s.Busy {
		return
	}
	if err := s.allConnected(); err != nil {
		s.stop(err.Error())
		return
	}
	if s.Started = true; s.Going == toRoom {
		s.move(s.Room)
		return
	}
	body := map[string]any{"members": s.Members, "properties": s.Properties, "attempt": s.Attempt}
	s.r.SendCommand(asking, s.queueRoom(), body, room.RequestOptions{Context: s.Attempt})
	s.Busy = true
}

func (s state) queueRoom() room.To { return room.To{Key: "queue/" + s.Queue} }

func (s state) move(id string) {
	s.r.Move(s.Going, room.To{Room: id}, room.Places(s.Members...), room.RequestOptions{Context: s.Attempt, Hold: hold, KeepSeats: true})
	s.Busy, s.Moved, s.Room = true, s.Attempt, id
}

// stop ends the attempt, and takes out any ticket that it may have.
func (s state) stop(problem string) {
	if s.Going == toQueue && s.Started {
		s.r.SendCommand(disband, s.queueRoom(), map[string]any{"attempt": s.Attempt}, room.RequestOptions{Timeout: disbandWithin})
	}
	s.finish(problem)
}

func (s state) finish(problem string) {
	s.Going, s.Problem, s.Started, s.Properties = "", problem, false, nil
}

// membersChanged lets a move to a room go on, since its seats are reserved by then or soon.
func (s state) membersChanged(how string) {
	if s.Going == toQueue || s.Going == toRoom && len(s.Members) == 0 {
		s.stop("cancelled: " + how)
	}
}

func replied(r *room.Room, reply room.Reply) {
	if reply.Name == disband {
		return
	}
	s := stateOf(r)
	if reply.Name != waiting {
		s.Busy = false
	}
	var attempt uint64
	if err := reply.Context.Decode(&attempt); err == nil && attempt == s.Attempt && s.Started {
		s.step(reply)
	}
	s.start()
}

// step takes an attempt on from one reply. For a queue those are asking, toQueue and waiting.
func (s state) step(reply room.Reply) {
	failure := reply.Failure
	switch {
	case reply.Name == waiting && failure == nil: // the ticket has ended, in a match or a cancellation
		s.finish("")
	case reply.Name == waiting && failure.Code == room.FailureTimedOut:
		s.await(reply.Room)
	case reply.Name == asking && failure != nil && failure.Code == room.FailureNotFound:
		s.finish(fmt.Sprintf("there is no queue %q", s.Queue))
	case failure != nil && failure.Code == room.FailureTimedOut: // its message names a cause in the cluster, which is for the host's log
		s.stop(fmt.Sprintf("the %s did not answer in time: try again", s.Going))
	case failure != nil && failure.Code == room.FailureRoomClosed && s.Going == toQueue:
		s.finish("cancelled: the queue was removed")
	case reply.Name == asking && failure != nil:
		s.finish(failure.Message)
	case failure != nil:
		s.stop(failure.Message)
	case reply.Name == asking:
		s.move(reply.Room)
	case len(reply.Missing) > 0:
		s.stop(fmt.Sprintf("%s did not get into the %s", names(reply.Missing), s.Going))
	case reply.Name == toQueue:
		s.await(reply.Room)
	default:
		s.finish("")
	}
}

func (s state) await(queue string) {
	s.r.Watch(waiting, room.To{Room: queue}, s.Members, room.RequestOptions{Context: s.Attempt})
}

func names(actors []room.Actor) string {
	all := make([]string, len(actors))
	for i, who := range actors {
		all[i] = string(who)
	}
	return strings.Join(all, ", ")
}
