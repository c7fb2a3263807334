package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

const partyType = "roomd.party"

// PartyOptions say how a member follows its party.
type PartyOptions struct {
	// Match is how it joins the party's matches, and the rooms that the leader names.
	Match JoinOptions
}

// Party is friends who go into queues and rooms together. Each member's client follows the
// leader by itself, and keeps its seat in the party meanwhile. A call that is the leader's
// fails with [ErrRejected] for anyone else. It is safe for concurrent use.
type Party struct {
	session *Session
	opts    PartyOptions
	life    context.Context // ends once this member is out of the party
	end     context.CancelFunc

	// The session's lock guards the rest, so that its waits serve the party too.
	seen     *View
	fields   partyFields
	followed *Moved
	hop      *hop
	ticket   *QueueTicket
	match    *Session
	leading  int // the leader's calls that are under way
	events   []PartyEvent
	over     bool // the last event has been queued
}

// partyFields are those of the entity that a party's room shows.
type partyFields struct {
	Leader  string   `json:"leader"`
	Members []string `json:"members"`
	Going   string   `json:"going"`
	Room    string   `json:"room"`
	Problem string   `json:"problem"`
	Attempt uint64   `json:"attempt"`
	Moved   uint64   `json:"moved"` // the attempt that the latest move was for
}

// PartyEvent is one of [PartyChanged], [PartyQueued], [PartyMatch], [PartyFailed] and [Ended]. More may be added.
type PartyEvent interface{ partyEvent() }

// PartyChanged says that something that a [Party] tells has changed.
type PartyChanged struct{}

// PartyQueued says that the party has entered a queue.
type PartyQueued struct{ Ticket *QueueTicket }

// PartyMatch says that this member has entered the party's match, or the room that the leader named. Leaving it is up to you.
type PartyMatch struct{ Session *Session }

// PartyFailed says that this member could not follow, or lost its ticket other than by a cancellation.
type PartyFailed struct{ Err error }

func (PartyChanged) partyEvent() {}
func (PartyQueued) partyEvent()  {}
func (PartyMatch) partyEvent()   {}
func (PartyFailed) partyEvent()  {}
func (Ended) partyEvent()        {}

// CreateParty makes a party, with the actor as its leader, and leaves any other. Share [Party.Code].
func (c *Client) CreateParty(ctx context.Context, opts PartyOptions) (*Party, error) {
	seatedIn, err := c.ActorRooms(ctx, "")
	if err != nil {
		return nil, err
	}
	others := c.parties(seatedIn)
	session, err := c.CreateWithCode(ctx, RoomFilter{Type: partyType}, JoinOptions{})
	if err != nil {
		return nil, err
	}
	c.leaveParties(ctx, others, session)
	return c.startParty(session, nil, opts)
}

// JoinParty joins the party with this invite code, and then leaves any other.
// For an actor who is in it already, it is [Client.ResumeParty].
func (c *Client) JoinParty(ctx context.Context, code string, opts PartyOptions) (*Party, error) {
	seatedIn, err := c.ActorRooms(ctx, "")
	if err != nil {
		return nil, err
	}
	others := c.parties(seatedIn)
	session, err := c.JoinCode(ctx, code, JoinOptions{})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(seatedIn, func(r Room) bool { return r.ID == session.RoomID() }) {
		seatedIn = nil
	}
	if found := read(session, func(c *core) string { return c.roomType }); found != partyType {
		if seatedIn == nil {
			_ = session.Leave(ctx) // the seat then goes at the end of its grace
		}
		session.Close()
		return nil, refusal(ErrNotFound, "the code is that of a room of type %q, not of a party", found)
	}
	c.leaveParties(ctx, others, session)
	return c.startParty(session, seatedIn, opts)
}

// ResumeParty takes back the actor's seat in a party, as after a restart, and fails with [ErrNotFound]
// if there is none. If the party is in a queue or a match, [PartyQueued] or [PartyMatch] follows.
func (c *Client) ResumeParty(ctx context.Context, opts PartyOptions) (*Party, error) {
	seatedIn, err := c.ActorRooms(ctx, "")
	if err != nil {
		return nil, err
	}
	if id := newest(seatedIn, func(r Room) bool { return r.Type == partyType }); id != "" {
		others := c.parties(seatedIn)
		if session, err := c.Join(ctx, id, JoinOptions{}); err == nil {
			c.leaveParties(ctx, others, session)
			return c.startParty(session, seatedIn, opts)
		} else if !errors.Is(err, ErrRoomClosed) {
			return nil, err
		}
	}
	return nil, refusal(ErrNotFound, "the actor is in no party")
}

// newest is the id of the newest room that fits, or empty.
func newest(rooms []Room, fits func(Room) bool) (id string) {
	for _, room := range slices.SortedFunc(slices.Values(rooms), oldestFirst) {
		if fits(room) {
			id = room.ID
		}
	}
	return id
}

// Session is the session in the party's own room, whose seats tell who is away.
func (p *Party) Session() *Session { return p.session }

// Code is the invite code.
func (p *Party) Code() string { return p.session.Code() }

// Leader is the member who chooses where the party goes.
func (p *Party) Leader() string { return p.current().Leader }

// Members lists the party's actors.
func (p *Party) Members() []string { return slices.Clone(p.current().Members) }

// Going is "queue" or "room" while the party is on its way there, and otherwise empty.
func (p *Party) Going() string { return p.current().Going }

// Problem is why the leader's last [Party.Queue] or [Party.Follow] failed, or empty.
func (p *Party) Problem() string { return p.current().Problem }

func (p *Party) current() partyFields {
	return read(p.session, func(*core) partyFields { return p.fields })
}

// Ticket is this member's ticket while the party waits in a queue, and otherwise nil.
func (p *Party) Ticket() *QueueTicket {
	ticket := read(p.session, func(*core) *QueueTicket { return p.ticket })
	if ticket == nil || ticket.session.Err() != nil && ticket.move() == nil {
		return nil
	}
	return ticket
}

// Match is this member's session in the room that the party last went to, or nil once that has ended.
func (p *Party) Match() *Session {
	if match := read(p.session, func(*core) *Session { return p.match }); match != nil && match.Err() == nil {
		return match
	}
	return nil
}

// Next returns the oldest unread event, waiting for one until ctx ends. After [Ended] it
// returns the session's error. Reading events is optional: the latest 256 wait to be read.
func (p *Party) Next(ctx context.Context) (event PartyEvent, _ error) {
	if err := p.session.wait(ctx, func() bool {
		if len(p.events) > 0 {
			event, p.events = p.events[0], p.events[1:]
		}
		return event != nil || p.over
	}); err != nil || event != nil {
		return event, err
	}
	return nil, p.session.Err()
}

// Events yields what [Party.Next] returns, up to [Ended] or until ctx ends.
func (p *Party) Events(ctx context.Context) iter.Seq[PartyEvent] {
	return func(yield func(PartyEvent) bool) {
		for ctx.Err() == nil {
			if event, err := p.Next(ctx); err != nil || !yield(event) {
				return
			}
		}
	}
}

// Queue takes the party into a queue, and returns the leader's ticket. It fails with [ErrRefused], and the
// party's problem, if the queue will not have it. ctx bounds only the wait: to stop the party, call [Party.Cancel].
func (p *Party) Queue(ctx context.Context, name string, opts QueueOptions) (*QueueTicket, error) {
	if err := opts.check(name); err != nil {
		return nil, err
	}
	arrival, err := p.lead(ctx, "queue", map[string]any{"name": name, "properties": opts.properties()})
	return arrival.ticket, err
}

// Follow takes the whole party into a running room, or nobody, and returns the
// leader's session there. It fails as [Party.Queue] does.
func (p *Party) Follow(ctx context.Context, roomID string) (*Session, error) {
	if err := limits.CheckText("the room's id", roomID); err != nil {
		return nil, invalid(err)
	}
	arrival, err := p.lead(ctx, "follow", map[string]string{"room": roomID})
	return arrival.session, err
}

// Cancel takes the party out of its queue, unless it has been matched. Any member may. With no ticket it gives [Cancelled].
func (p *Party) Cancel(ctx context.Context) (CancelOutcome, error) {
	var arrival hop
	// The party may be on its way to the queue.
	if err := p.until(ctx, func() bool {
		arrival = hop{done: p.fields.Going != "queue"}
		if p.hop != nil && p.hop.attempt == p.fields.Attempt {
			arrival = *p.hop
		}
		return p.leading == 0 && arrival.done
	}); err != nil {
		return "", err
	}
	if ticket := cmp.Or(p.Ticket(), arrival.ticket); ticket != nil {
		return ticket.Cancel(ctx)
	}
	if arrival.session != nil {
		return Matched, nil
	}
	return Cancelled, nil
}

// Promote makes another member the leader.
func (p *Party) Promote(ctx context.Context, actor string) error {
	return p.ask(ctx, "promote", map[string]string{"actor": actor}, nil)
}

// Remove puts a member out of the party.
func (p *Party) Remove(ctx context.Context, actor string) error {
	return p.ask(ctx, "remove", map[string]string{"actor": actor}, nil)
}

// Leave leaves the party, which cancels its ticket. A match goes on.
func (p *Party) Leave(ctx context.Context) error { return p.session.Leave(ctx) }

// Close drops the sessions in the party and its queue. Both seats are held for their grace windows.
func (p *Party) Close() { p.session.Close() }

func (p *Party) ask(ctx context.Context, name string, body, answer any) error {
	command, err := p.session.Command(name, body)
	if err != nil {
		return err
	}
	if err := command.Answer(ctx, answer); err != nil {
		return err
	}
	p.session.change(func(*core) { p.look() })
	return nil
}

// lead makes one attempt of the leader's, and waits for the leader's own arrival.
func (p *Party) lead(ctx context.Context, name string, body any) (arrival hop, _ error) {
	p.session.change(func(*core) { p.leading++ })
	defer p.session.change(func(*core) { p.leading-- })
	var attempt uint64
	if err := p.ask(ctx, name, body, &attempt); err != nil {
		return hop{}, err
	}
	var own *hop
	if err := p.until(ctx, func() bool {
		if p.hop != nil && p.hop.attempt == attempt {
			own = p.hop
		}
		switch {
		case own != nil:
			arrival = *own
		case p.fields.Attempt > attempt:
			arrival.err = refusal(ErrRefused, "the leader has since chosen otherwise")
		case p.fields.Attempt == attempt && p.fields.Going == "" && p.followed == p.session.core.moves.latest:
			arrival.err = refusal(ErrRefused, "%s", cmp.Or(p.fields.Problem, "it was over before this member could follow"))
		}
		return arrival.done || arrival.err != nil
	}); err != nil {
		return hop{}, err
	}
	return arrival, arrival.err
}

// until is [Session.wait], and fails if the party is over first.
func (p *Party) until(ctx context.Context, ready func() bool) error {
	var met bool
	if err := p.session.wait(ctx, func() bool {
		met = ready()
		return met || p.over
	}); err != nil || met {
		return err
	}
	return p.session.Err()
}
