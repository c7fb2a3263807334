package client

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
)

// maxPartyEvents is how many of a party's events wait to be read.
const maxPartyEvents = 256

// hop is a member's following of one of the leader's attempts.
type hop struct {
	attempt uint64
	done    bool
	ticket  *QueueTicket
	session *Session // if it led straight to a room
	err     error
}

// entrance is a way into a queue or a room.
type entrance struct {
	toQueue bool
	back    bool // it takes a seat back, so a refusal only means that the seat has just gone
	enter   func(context.Context, JoinOptions) (*Session, error)
}

// startParty follows a party from now on. seatedIn holds the rooms of an actor who was in it already.
func (c *Client) startParty(session *Session, seatedIn []Room, opts PartyOptions) (*Party, error) {
	p := &Party{session: session, opts: opts}
	session.change(func(*core) { p.look() })
	p.events = nil
	var resumed []entrance
	resume := func(toQueue bool, id string) {
		if id != "" {
			enter := func(ctx context.Context, opts JoinOptions) (*Session, error) { return c.reach(ctx, id, opts) }
			resumed = append(resumed, entrance{toQueue: toQueue, back: true, enter: enter})
		}
	}
	resume(false, newest(seatedIn, func(r Room) bool {
		return r.ID == p.fields.Room || r.CreatedBy == "room" && r.Properties["queue"] != ""
	}))
	// A queue hides its roster, so the only way to learn of a seat there is to ask for it.
	if seatedIn != nil && p.fields.Going == "queue" {
		resume(true, p.fields.Room)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	p.life, p.end = context.WithCancel(context.Background())
	var hops sync.WaitGroup
	for _, e := range resumed {
		session.change(func(*core) { p.start(&hops, e) })
	}
	c.sessions.Go(func() { p.run(&hops) })
	return p, nil
}

// run follows each move of the party's room, until the session there ends.
func (p *Party) run(hops *sync.WaitGroup) {
	defer hops.Wait()
	defer p.end()
	state := p.session.core
	// After a resume, a move may come before the view that has its attempt.
	due := func() bool { return state.moves.latest != p.followed && state.settled() }
	for ended := false; !ended; {
		_ = p.session.wait(context.Background(), func() bool { return state.view != p.seen || due() || state.err != nil }) // it cannot fail
		p.session.change(func(*core) {
			if p.look(); due() {
				p.followed = state.moves.latest
				p.start(hops, entrance{toQueue: p.followed.Name == "queue", enter: p.followed.Follow})
			}
			ended = state.err != nil
		})
	}
	var ticket *QueueTicket
	p.session.change(func(c *core) {
		p.emit(c.ended)
		ticket, p.over = p.ticket, true
	})
	if ticket != nil {
		p.drop(ticket.session)
	}
}

// look reads the newest view. The caller has the session's lock.
func (p *Party) look() {
	view := p.session.core.view
	if view == p.seen {
		return
	}
	p.seen = view
	var fields partyFields
	if entity, ok := view.Get("party"); ok && entity.Decode(&fields) == nil && !reflect.DeepEqual(fields, p.fields) {
		p.fields = fields
		p.emit(PartyChanged{})
	}
}

// start enters a queue or a room, and stays with it until the match is over. The caller has the session's lock.
func (p *Party) start(hops *sync.WaitGroup, e entrance) {
	h := &hop{attempt: p.fields.Moved}
	p.hop = h
	hops.Go(func() {
		opts := p.opts.Match
		if e.toQueue {
			// With this payload, a queue makes no ticket for one member if the party's has gone.
			opts = JoinOptions{Payload: map[string]string{"party": p.session.RoomID()}}
		}
		session, err := e.enter(p.life, opts)
		switch {
		case err != nil:
			p.session.change(func(*core) {
				if h.done, h.err = true, err; !e.back {
					p.fail(err)
				}
			})
		case e.toQueue:
			p.wait(h, newTicket(session))
		default:
			p.play(session, func() { h.done, h.session = true, session })
		}
	})
}

// wait holds a ticket until it is over, and then plays its match.
func (p *Party) wait(h *hop, ticket *QueueTicket) {
	var known, over bool
	p.session.change(func(*core) {
		known, over = p.ticket != nil && p.ticket.session == ticket.session, p.over
		if !known {
			p.ticket = ticket
			p.emit(PartyQueued{ticket}, PartyChanged{})
		}
		h.done, h.ticket = true, p.ticket
	})
	if over {
		p.drop(ticket.session)
	}
	if known || over {
		return
	}
	forget := func() {
		if p.ticket == ticket {
			p.ticket = nil
		}
	}
	match, err := ticket.Match(p.life, p.opts.Match)
	if err == nil {
		p.play(match, forget)
		return
	}
	p.session.change(func(*core) {
		forget()
		p.fail(err)
		p.emit(PartyChanged{})
	})
}

// play announces a match, and then its end. It calls arrived under the session's lock.
func (p *Party) play(match *Session, arrived func()) {
	var known, over bool
	p.session.change(func(*core) {
		arrived()
		if known, over = p.match == match, p.over; !known && !over {
			p.match = match
			p.emit(PartyMatch{match})
		}
		p.emit(PartyChanged{})
	})
	switch {
	case known:
	case over:
		p.drop(match)
	default:
		select {
		case <-match.Done():
			p.session.change(func(*core) { p.emit(PartyChanged{}) })
		case <-p.life.Done():
		}
	}
}

// drop ends a session that was made for a party that this member is out of. Another client may want its seat.
func (p *Party) drop(session *Session) {
	if err := p.session.Err(); errors.Is(err, ErrLeft) || errors.Is(err, ErrKicked) {
		ctx, cancel := context.WithTimeout(context.Background(), windUp)
		defer cancel()
		_ = session.Leave(ctx) // the seat then goes at the end of its grace
	}
	session.Close()
}

// fail and emit are called under the session's lock.
func (p *Party) fail(err error) {
	// A queue refuses a member who comes after the cancellation.
	cancelled := errors.Is(err, ErrCancelled) || errors.Is(err, ErrRefused) && strings.Contains(err.Error(), "cancelled: ")
	if !cancelled && p.session.core.err == nil {
		p.emit(PartyFailed{err})
	}
}

func (p *Party) emit(events ...PartyEvent) {
	if !p.over {
		p.events = append(p.events, events...)
		p.events = p.events[max(0, len(p.events)-maxPartyEvents):]
	}
}
