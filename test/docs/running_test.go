package docs_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/games/tally"
	"github.com/roomd-dev/roomd/internal/base/auth"
	userfiles "github.com/roomd-dev/roomd/internal/game/files"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// reader stands for the code around an excerpt, and keeps what the excerpt hands to it.
type reader struct {
	mu          sync.Mutex
	used, drawn []any
}

// newReader fails the test if an excerpt ends with an error.
func newReader(t *testing.T) *reader {
	r := new(reader)
	keep := func(list *[]any) func(...any) {
		return func(values ...any) {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, value := range values {
				if err, failed := value.(error); failed {
					t.Error(err)
				}
			}
			*list = append(*list, values...)
		}
	}
	use, draw = keep(&r.used), keep(&r.drawn)
	readKeys = func() rollback.Input { return duel.Right }
	newGame = func() rollback.Game { return duel.New(1) }
	return r
}

// fakeLedger is a backend's ledger. It stops the loop after the payout that follows each call of pay.
type fakeLedger struct {
	cursor string
	events []client.BackendEvent
	paid   []string
	asked  bool
}

var errHandled = errors.New("a payout was handled")

func (b *fakeLedger) Cursor() string { return b.cursor }

func (b *fakeLedger) SaveCursor(cursor string) error {
	if b.cursor = cursor; b.asked {
		return errHandled
	}
	return nil
}

func (b *fakeLedger) PaidBetween(room string, after, before uint64) (bool, error) {
	b.asked = true
	return slices.ContainsFunc(b.events, func(e client.BackendEvent) bool { return e.RoomID == room && after < e.Counter && e.Counter < before }), nil
}

func (b *fakeLedger) PayOnce(event client.BackendEvent, payout cards.Payout) error {
	if !slices.ContainsFunc(b.events, func(e client.BackendEvent) bool { return e.ID == event.ID }) {
		b.events, b.paid = append(b.events, event), append(b.paid, string(payout.Actor))
	}
	return nil
}

func (b *fakeLedger) pay(ctx context.Context, backend *client.Client) error {
	ledger, b.asked = b, false
	return paying(ctx, backend)
}

// The excerpts connecting and looping name machines that do not exist, and are only compiled.
func TestTheGoExcerptsRun(t *testing.T) {
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	backend := probe.Dial(t, cluster.Must(c.Token(auth.Claims{Scope: auth.Backend, Subject: "shop"}))(t), c.Addrs()...)
	// A player has the grant that the manual's own PlayerToken gives.
	player := func(t *testing.T, actor, roomType string) *client.Client {
		token := cluster.Must(backend.PlayerToken(t.Context(), actor, client.TokenOptions{Types: []string{roomType}}))(t)
		return probe.Dial(t, token, c.Addrs()...)
	}
	run := func(name string, test func(*testing.T, context.Context, *reader)) {
		t.Run(name, func(t *testing.T) { test(t, probe.Context(t), newReader(t)) })
	}

	run("playing", func(t *testing.T, ctx context.Context, r *reader) {
		playing(ctx, player(t, "ada", "tally"))
		var total struct{ Value int64 }
		entity, _ := r.drawn[len(r.drawn)-1].(*client.View).Get("total")
		if err := entity.Decode(&total); err != nil || total.Value != 2 {
			t.Errorf("the last view's total is %d (%v), want 2", total.Value, err)
		}
	})
	run("queueing", func(t *testing.T, ctx context.Context, r *reader) {
		duel := map[string]any{"name": "duel", "type": "tally", "teams": 2, "team_size": 1}
		cluster.Must(backend.Create(ctx, "roomd.queue", client.CreateOptions{Key: "queue/duel", Params: duel}))(t)
		cluster.Must(player(t, "bo", "tally").Queue(ctx, "duel", client.QueueOptions{}))(t)
		queueing(ctx, player(t, "cy", "tally"))
		if match, _ := r.used[0].(*client.Session); match == nil || match.Properties()["queue"] != "duel" {
			t.Errorf("the excerpt got %v", r.used)
		}
	})
	run("inviting, announcing, and paying once through a restore", func(t *testing.T, ctx context.Context, r *reader) {
		inviting(ctx, backend, player(t, "ben", "cards"))
		ben, _ := r.used[0].(*client.Session)
		if ben == nil {
			t.FailNow()
		}
		announcing(ctx, backend, ben.RoomID())
		ana := cluster.Must(player(t, "ana", "cards").Join(ctx, ben.RoomID(), client.JoinOptions{}))(t)
		cluster.Check(t, cluster.Must(ana.Command("start", nil))(t).Answer(ctx, nil))
		file := filepath.Join(t.TempDir(), "mid-match")
		cluster.Must(cluster.Run(ctx, "backup", file, "--addr", c.Addrs()[0], "--token", c.AdminToken))(t)
		cluster.Check(t, ana.Leave(ctx))
		b := new(fakeLedger)
		if err := b.pay(ctx, backend); !errors.Is(err, errHandled) || !slices.Equal(b.paid, []string{"ben"}) {
			t.Fatalf("the backend ended with %v and paid %v, want ben paid for ana's forfeit", err, b.paid)
		}

		// The match is restored, and this time ana wins.
		again := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
		cluster.Must(cluster.Run(ctx, "restore", file, "--addr", again.Addrs()[0], "--token", again.AdminToken))(t)
		cluster.Check(t, cluster.Must(probe.DialAs(t, again, "ben").Join(ctx, ben.RoomID(), client.JoinOptions{}))(t).Leave(ctx))
		backend := probe.Dial(t, again.AdminToken, again.Addrs()...)
		if err := b.pay(ctx, backend); !errors.Is(err, client.ErrCursorExpired) {
			t.Errorf("with a cursor from after the backup, the backend ended with %v", err)
		}
		b.cursor = ""
		if err := b.pay(ctx, backend); !errors.Is(err, errHandled) || len(b.paid) != 1 {
			t.Errorf("after the restore the backend ended with %v, and has paid %v", err, b.paid)
		}
		unaware := new(fakeLedger)
		if err := unaware.pay(ctx, backend); !slices.Equal(unaware.paid, []string{"ana"}) {
			t.Errorf("a backend that had not paid for the match ended with %v and paid %v, want ana", err, unaware.paid)
		}
	})
	run("mastering", func(t *testing.T, ctx context.Context, r *reader) {
		types := cluster.Must(userfiles.ParseTypes("bell.yaml", []byte(read(t, "examples/master/bell.yaml"))))(t)
		cluster.Check(t, c.Apply(ctx, types...))
		game := tally.Game()
		game.Name, game.Types = "bell", nil
		mastering(ctx, player(t, "mia", "bell"), game)
		if session, _ := r.used[0].(*client.Session); session != nil {
			cluster.Check(t, cluster.Must(session.Command("add", map[string]int{"n": 1}))(t).Durable(ctx))
		}
	})
	run("relayed", func(t *testing.T, ctx context.Context, r *reader) {
		var playing sync.WaitGroup
		defer playing.Wait()
		for _, actor := range []string{"left", "right"} {
			peer := player(t, actor, "lockstep")
			defer peer.Close()
			playing.Go(func() { relayed(ctx, peer, nil) })
		}
		cluster.Await(t, func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			if len(r.drawn) < 60 {
				return fmt.Errorf("%d frames are drawn", len(r.drawn))
			}
			return nil
		})
	})
}

func TestTheGoExcerptsThatNeedNoClusterRun(t *testing.T) {
	r := newReader(t)
	steering()
	if x, y := r.drawn[0].(float64), r.drawn[1].(float64); math.Abs(x-1.5) > 0.001 || math.Abs(y-2) > 0.001 {
		t.Errorf("the ship is at %v, %v, want 1.5, 2", x, y)
	}
	syncTesting(newGame(), duel.Right, duel.Right)

	session := cluster.Must(rollback.New(newGame(), rollback.Config{Players: 2, Window: 12}))(t)
	recording(session, nil)

	game := tally.Game()
	game.Kinds, game.New = []room.AnyKind{hands}, func() room.Hooks {
		return room.Hooks{Joined: joined, Command: func(r *room.Room, c room.Command) (any, error) {
			emitting(r, c.Actor)
			return nil, nil
		}}
	}
	table := roomtest.New(t, game, roomtest.Options{})
	ana := table.Join("ana")
	if hand := roomtest.Get[Hand](ana.View(), "hand/ana"); len(hand.Cards) != 1 {
		t.Errorf("ana's hand is %v", hand)
	}
	cluster.Must(ana.Command("win", nil))(t)
	if _, ended := table.Ending(); !ended || !slices.ContainsFunc(table.Events(), func(e roomtest.Event) bool { return e.Name == "payout" }) {
		t.Errorf("want an ending and a payout, have %v", table.Events())
	}
}
