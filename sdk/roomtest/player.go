package roomtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Join is a request for a seat.
type Join struct {
	Actor     room.Actor
	Spectator bool
	Claims    map[string]any // the custom claims of the actor's token
	Payload   any
}

// Player is one client's session. It knows only what the room has sent it.
type Player struct {
	room   *Room
	actor  room.Actor
	claims string
	hello  *roomdv1.Hello

	conn    rooms.Conn // zero while it has no connection
	entered bool
	refusal error
	ended   *roomdv1.Ended

	moved    *roomdv1.Moved // the latest
	followed string         // the id of the last that it followed

	view      replica.View
	messages  []Message
	received  replica.Messages
	lastInput uint32
	behind    *time.Duration // nil until SeeBehind
	commands  []*Result      // command n is at n-1
	sent      int            // how many of them this connection need not send
	answered  int            // how many of them have a result in this history
}

// Message is something that the game sent to a player.
type Message struct {
	Name string
	Body room.Body
}

// Result is the outcome of a command. After a failover the command may be applied
// again, and its result may then change.
type Result struct {
	Done   bool // the room has applied or rejected it
	Answer room.Body
	Err    error // the rejection

	name string
	body []byte
}

// Join seats a player, which takes a tick. It fails the test if the room refuses.
func (r *Room) Join(actor room.Actor) *Player {
	r.t.Helper()
	p, err := r.TryJoin(Join{Actor: actor})
	r.check(fmt.Sprintf("join %q", actor), err)
	return p
}

// TryJoin asks for a seat, and returns the refusal if there is one, which matches
// client.ErrRoomFull, ErrRoomLocked, ErrRefused or ErrRoomClosed. Joining an
// actor who has a seat replaces that actor's session.
func (r *Room) TryJoin(j Join) (*Player, error) {
	r.t.Helper()
	var claims []byte
	if j.Claims != nil {
		var err error
		claims, err = json.Marshal(j.Claims)
		r.check("encode the claims", err)
	}
	return r.join(j, string(claims))
}

func (r *Room) join(j Join, claims string) (*Player, error) {
	r.t.Helper()
	if err := limits.CheckText("the actor", string(j.Actor)); err != nil {
		return nil, err
	}
	if r.closed() {
		return nil, r.errClosed()
	}
	p := r.addPlayer(j.Actor, j.Spectator)
	p.hello.Payload = r.cluster.encode("the payload", j.Payload, limits.Params)
	p.claims = claims
	p.attach()
	r.await("a seat", func() bool { return !p.catchingUp() })
	if p.refusal != nil {
		return nil, p.refusal
	}
	return p, nil
}

func (r *Room) addPlayer(actor room.Actor, spectator bool) *Player {
	p := &Player{room: r, actor: actor, hello: &roomdv1.Hello{Session: fmt.Sprintf("session-%08d", len(r.players)), Spectator: spectator}}
	p.hello.Capabilities = []string{limits.DeltasCapability}
	r.players = append(r.players, p)
	return p
}

// Seated lists the actors who have a seat, in the order taken.
func (r *Room) Seated() []room.Actor {
	r.t.Helper()
	snapshot, err := rooms.Decode(r.replayed())
	r.check("read the seats", err)
	var actors []room.Actor
	for _, seat := range snapshot.GetSeats() {
		actors = append(actors, room.Actor(seat.GetActor()))
	}
	return actors
}

// Player returns an actor's latest session, such as one that came with a loaded
// room. It fails the test if the actor never had a seat.
func (r *Room) Player(actor room.Actor) *Player {
	r.t.Helper()
	for _, p := range slices.Backward(r.players) {
		if p.actor == actor && p.refusal == nil {
			return p
		}
	}
	r.t.Fatalf("roomtest: %q has had no seat in the room, which seats %q", actor, r.Seated())
	return nil
}

// SeeBehind has the player's later inputs say that it saw the room as it was this
// long before the last tick, which is what the game's SeenBy then goes by.
func (p *Player) SeeBehind(d time.Duration) { p.behind = &d }

// Input sends an input, for the next tick, or behind the player's steps that wait.
// It is lost if the player is not connected.
func (p *Player) Input(name string, body any) {
	r := p.room
	r.t.Helper()
	r.check("send an input", limits.CheckText("its name", name))
	p.lastInput++
	input := &roomdv1.Input{Seq: p.lastInput, Name: name, Body: r.cluster.encode("an input", body, limits.InputBody)}
	if p.behind != nil {
		input.SeenTick = max(float64(r.tick)-p.behind.Seconds()*float64(r.declared.GetTickRate()), 1)
	}
	r.core.Input(p.conn, input)
}

// Command sends a command, runs the tick that applies it, and returns the
// game's answer or rejection.
func (p *Player) Command(name string, body any) (room.Body, error) {
	p.room.t.Helper()
	if !p.connected() {
		return nil, fmt.Errorf("%q is not connected", p.actor)
	}
	result := p.Queue(name, body)
	p.room.await("a command's result", func() bool { return result.Done || !p.connected() })
	if !result.Done {
		return nil, fmt.Errorf("the session of %q ended before the command was applied", p.actor)
	}
	return result.Answer, result.Err
}

// Queue sends a command and runs no tick, so that several can meet in one. A
// player who has dropped sends it on returning.
func (p *Player) Queue(name string, body any) *Result {
	r := p.room
	r.t.Helper()
	r.check("send a command", limits.CheckText("its name", name))
	result := &Result{name: name, body: r.cluster.encode("a command", body, limits.Body)}
	p.commands = append(p.commands, result)
	p.sendCommands()
	return result
}

// Drop breaks the player's connection, and runs the tick in which grace starts.
func (p *Player) Drop() {
	p.room.t.Helper()
	p.room.core.Detach(p.room.cluster.now, p.conn)
	p.conn, p.entered = rooms.Conn{}, false
	p.room.Step(1)
}

// Return connects a dropped player again, which takes a tick. It is an error if
// the seat is gone.
func (p *Player) Return() error {
	r := p.room
	r.t.Helper()
	switch {
	case p.ended != nil:
	case r.closed():
		p.end(&roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED})
	default:
		p.attach()
		r.Step(1)
		r.await("a return", func() bool { return !p.catchingUp() })
	}
	if why, ended := p.Ended(); ended {
		return fmt.Errorf("the session of %q has ended: %s", p.actor, why.Reason)
	}
	return nil
}

// Leave gives up the seat, after any queued commands, which takes a tick.
func (p *Player) Leave() {
	r := p.room
	r.t.Helper()
	if !p.connected() {
		r.t.Fatalf("roomtest: %q cannot leave: it is not connected", p.actor)
	}
	r.await("queued commands", func() bool { return p.sent == len(p.commands) || !p.connected() })
	r.core.Leave(p.conn)
	r.await("a leave", func() bool { return !p.connected() })
}

// View is what the player sees now; while dropped, what it last saw.
func (p *Player) View() View { return View{p.room.t, slices.Collect(p.view.All())} }

// Messages returns the messages that have come since the last call.
func (p *Player) Messages() []Message {
	messages := p.messages
	p.messages = nil
	return messages
}

// Departure is why a session ended.
type Departure struct {
	Reason client.LeaveReason
	Detail string // the reason that the game gave for a kick
}

// Ended reports why the session ended, if the player has received the Ended frame.
func (p *Player) Ended() (Departure, bool) {
	reason := words.Of(p.ended.GetReason())
	return Departure{client.LeaveReason(reason), p.ended.GetDetail()}, p.ended != nil
}
