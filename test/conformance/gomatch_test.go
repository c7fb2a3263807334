package conformance

import (
	"context"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/client"
)

// wait carries out the operations on tickets.
func (d *goDevice) wait(ctx context.Context, req request) (any, error) {
	d.mu.Lock()
	t := d.ticket
	d.mu.Unlock()
	switch req.Op {
	case "queue":
		t, err := d.client.Queue(ctx, req.Name, client.QueueOptions{Properties: req.Options.Properties})
		if err != nil {
			return nil, err
		}
		return d.hold(t)
	case "ticket":
		return ticket{Queue: t.Queue(), Size: t.Size(), WaitedMs: int(t.Waited().Milliseconds())}, nil
	case "match":
		return d.adopt(t.Match(ctx, client.JoinOptions{Payload: req.Options.Payload}))
	}
	return t.Cancel(ctx)
}

func (d *goDevice) hold(t *client.QueueTicket) (int, error) {
	d.mu.Lock()
	d.ticket = t
	d.mu.Unlock()
	return d.adopt(t.Session(), nil)
}

// gather carries out the operations on parties.
func (d *goDevice) gather(ctx context.Context, op string, req request) (_ any, err error) {
	p := d.party
	switch op {
	case "create":
		p, err = d.client.CreateParty(ctx, client.PartyOptions{})
	case "join":
		p, err = d.client.JoinParty(ctx, req.Code, client.PartyOptions{})
	case "resume":
		p, err = d.client.ResumeParty(ctx, client.PartyOptions{})
	case "state":
	case "queue":
		_, err = p.Queue(ctx, req.Name, client.QueueOptions{Properties: req.Options.Properties})
	case "follow":
		_, err = p.Follow(ctx, req.Name)
	case "promote":
		err = p.Promote(ctx, req.Name)
	case "remove":
		err = p.Remove(ctx, req.Name)
	case "cancel":
		return p.Cancel(ctx)
	case "leave":
		err = p.Leave(ctx)
	default:
		err = fmt.Errorf("unknown operation %q", req.Op)
	}
	if err != nil {
		return nil, err
	}
	if p != d.party {
		d.party = p
		d.reporter.Go(func() { d.reportParty(p) })
	}
	described := party{Code: p.Code(), Leader: p.Leader(), Going: p.Going(), Problem: p.Problem(), Members: p.Members(), Waiting: p.Ticket() != nil}
	if match := p.Match(); match != nil {
		described.Match = match.RoomID()
	}
	return described, nil
}

func (d *goDevice) reportParty(p *client.Party) {
	for e := range p.Events(context.Background()) {
		switch e := e.(type) {
		case client.PartyQueued:
			_, _ = d.hold(e.Ticket)
			d.report(event{Type: "party_queued"})
		case client.PartyMatch:
			_, _ = d.adopt(e.Session, nil)
			d.report(event{Type: "party_match", RoomID: e.Session.RoomID()})
		case client.PartyFailed:
			d.report(failure("party_failed", e.Err))
		case client.Ended:
			d.report(event{Type: "party_ended", Reason: string(e.Reason)})
		}
	}
}

func (d *goDevice) watchRooms(opts client.WatchRoomsOptions) {
	d.reporter.Go(func() {
		for rooms, err := range d.client.WatchRooms(context.Background(), opts) {
			if err == nil {
				d.report(event{Type: "rooms", Rooms: convert[[]room](rooms)})
			} else if !errors.Is(err, client.ErrClosed) {
				d.report(failure("rooms_failed", err))
			}
		}
	})
}

func failure(kind string, err error) event {
	typed, _ := errors.AsType[*client.Error](err)
	return event{Type: kind, Error: typed}
}
