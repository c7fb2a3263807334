package durability

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// checkPaid closes a room, and checks that it paid exactly these, in order.
func (r *rig) checkPaid(c *consumer, id string, want ...probe.Payout) {
	r.t.Helper()
	cluster.Must(r.backend.CloseRoom(probe.Context(r.t), id, ""))(r.t)
	emitted, _ := c.await(id)
	var got []probe.Payout
	for _, event := range emitted {
		got = append(got, decode[probe.Payout](r.t, event.Body))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the consumer paid %v, want %v", got, want)
	}
}

// settled is a Pay's answer once it is durable.
func settled(t *testing.T, sent *client.Command) (payout probe.Payout) {
	t.Helper()
	ctx := probe.Context(t)
	cluster.Check(t, sent.Durable(ctx))
	cluster.Check(t, sent.Answer(ctx, &payout))
	return payout
}

func (suite) TestEachPayoutCountsOnceAcrossFailoversAndTheConsumersRestarts(t *testing.T) {
	eachDurability(t, func(t *testing.T, r *rig, durability probe.Option) {
		ann, c := r.play(durability, probe.TickRate(0)), r.consume()
		var want []probe.Payout
		for range 4 {
			kill := r.addStandby()
			var sent []*client.Command
			for i := range 20 {
				if sent = append(sent, ann.Send(probe.Pay{})); i < 18 {
					cluster.Check(t, sent[i].Answer(probe.Context(t), nil))
				}
			}
			kill()
			for _, command := range sent {
				want = append(want, settled(t, command))
			}
			probe.Await(ann, func(e client.Resumed) bool { return e.Cause == client.CauseFailover })
		}
		r.checkPaid(c, ann.RoomID(), want...)
		c.checkRepeats()
	})
}

func (suite) TestNoPayoutComesFromADiscardedHistory(t *testing.T) {
	r := start(t)
	ann, c := r.play(probe.MaxUnprotected(5*time.Minute)), r.consume()
	first := probe.Ask[probe.Payout](ann, probe.Pay{})
	r.NATS.Stop()
	var discarded probe.Payout
	sent := ann.Send(probe.Pay{})
	cluster.Check(t, sent.Answer(probe.Context(t), &discarded))
	r.owner.Kill()
	cluster.Check(t, r.NATS.Start())
	r.addStandby()
	second := settled(t, sent)
	if second.N != discarded.N || second.Mark == discarded.Mark {
		t.Fatalf("the command gave %v and then %v, want the same payout in two histories", discarded, second)
	}
	r.checkPaid(c, ann.RoomID(), first, second)
}

func (suite) TestABackendsCommandCountsOnceAcrossFailovers(t *testing.T) {
	eachDurability(t, func(t *testing.T, r *rig, durability probe.Option) {
		id, c := r.play(durability, probe.TickRate(0)).RoomID(), r.consume()
		ctx := probe.Context(t)
		pay := func(request int) (payout probe.Payout, err error) {
			answer, err := r.backend.SendCommand(ctx, id, probe.NameOf(probe.Pay{}), probe.Pay{}, client.SendOptions{RequestID: fmt.Sprint(request)})
			err = errors.Join(err, answer.Decode(&payout))
			return payout, err
		}
		const rounds, each = 3, 40
		payouts := make([]probe.Payout, rounds*each)
		for round := range rounds {
			kill, done := r.addStandby(), make(chan struct{}, each)
			var senders errgroup.Group
			for sender := range 4 {
				senders.Go(func() (err error) {
					for i := round*each + sender; i < (round+1)*each; i += 4 {
						var failed error
						payouts[i], failed = pay(i)
						err = errors.Join(err, failed)
						done <- struct{}{}
					}
					return err
				})
			}
			for range 8 {
				<-done
			}
			kill()
			cluster.Check(t, senders.Wait())
			if again := cluster.Must(pay(round * each))(t); again != payouts[round*each] {
				t.Fatalf("a request gave %v, and %v when it was repeated on the next host", payouts[round*each], again)
			}
		}
		slices.SortFunc(payouts, func(a, b probe.Payout) int { return int(a.N) - int(b.N) })
		r.checkPaid(c, id, payouts...)
	})
}

func (suite) TestARoomClosedWithNoOwnerHasItsEndingPublished(t *testing.T) {
	r := start(t)
	c := r.consume()
	closed := map[client.CloseReason]*probe.Player{
		client.CloseAuthorityLost: r.play(probe.DurabilitySeen, probe.CloseOnLoss),
		client.CloseRequested:     r.play(probe.DurabilitySeen),
	}
	paid := map[client.CloseReason]probe.Payout{}
	for reason, ann := range closed {
		paid[reason] = probe.Ask[probe.Payout](ann, probe.Pay{})
	}
	r.owner.Kill()
	probe.Await[client.Ended](closed[client.CloseAuthorityLost])
	for reason, ann := range closed {
		r.checkPaid(c, ann.RoomID(), paid[reason])
		if _, ending := c.await(ann.RoomID()); ending.Reason != reason {
			t.Errorf("the ending is %+v, want %s", ending, reason)
		}
	}
}

func (suite) TestACursorThatIsTooOldIsRefused(t *testing.T) {
	r := start(t, "--event-retention=1s")
	ann, ctx := r.play(), probe.Context(t)
	var cursor string
	saved := errors.New("saved")
	for _, err := range r.backend.Events(ctx, client.EventsOptions{SaveCursor: func(at string) error {
		cursor = at
		return saved
	}}) {
		if !errors.Is(err, saved) {
			t.Fatalf("got %v, want only a cursor", err)
		}
	}
	ann.Do(probe.Pay{})
	ann.Do(probe.Pay{})
	cluster.Await(t, func() error {
		for event, err := range r.backend.Events(ctx, client.EventsOptions{Cursor: cursor}) {
			if errors.Is(err, client.ErrCursorExpired) {
				return nil
			}
			if err != nil || event.Counter != 1 {
				t.Fatalf("got %+v and %v, want the first event or an expired cursor", event, err)
			}
			break
		}
		return errors.New("the first event is still kept")
	})
}

func (suite) TestACommandThatClosedItsRoomCanBeRepeated(t *testing.T) {
	r := start(t)
	ctx := probe.Context(t)
	id := cluster.Must(r.backend.Create(ctx, "cards", client.CreateOptions{}))(t).ID
	for range 2 {
		answer := cluster.Must(r.backend.SendCommand(ctx, id, "adjourn", nil, client.SendOptions{RequestID: "once"}))(t)
		if result := decode[cards.Result](t, answer); result.How != "adjourned" {
			t.Fatalf("the answer is %+v", result)
		}
	}
	if _, err := r.backend.SendCommand(ctx, id, "adjourn", nil, client.SendOptions{}); !errors.Is(err, client.ErrRoomClosed) {
		t.Fatalf("a new request got %v, want the room closed", err)
	}
}
