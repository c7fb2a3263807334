package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	// travellerGap is the mean time between one room's travellers.
	travellerGap = 6 * time.Second
	// maxTravellers is how many of them may be under way. Or else they pile up in an outage, and their redials prolong it.
	maxTravellers = 2
	// A traveller leaves after homeVisit if it has not been moved, and after farVisit in the other room.
	homeVisit, farVisit = 10 * time.Second, time.Second
)

// farKinds lists the types of the rooms that rooms create. They soon fill up, and close when they are empty.
func farKinds() []*roomdv1.RoomType {
	far := func(name string, options ...probe.Option) *roomdv1.RoomType {
		return kind(name, append(options, probe.TickRate(0), probe.Capacity(8, 0), probe.EmptyTimeout(2*time.Second))...)
	}
	return []*roomdv1.RoomType{
		far("far-seen", probe.DurabilitySeen),
		far("far-wait", probe.WaitOnLoss(8*time.Second)),
		far("far-close", probe.CloseOnLoss),
		far("far-external", probe.Authority(roomdv1.Authority_AUTHORITY_EXTERNAL)),
		far("far-typescript", probe.OfGame(typeScriptGame)),
	}
}

// ServeHTTP is the backend that rooms call. It is slow at times, or fails after it has acted.
func (r *run) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	message, err := io.ReadAll(req.Body)
	if err != nil {
		return // its router has died
	}
	status, answer := r.history.Called(req.Header.Get("Webhook-Id"), message)
	switch rand.IntN(8) {
	case 0:
		status, answer = http.StatusServiceUnavailable, nil
	case 1:
		panic(http.ErrAbortHandler)
	case 2, 3, 4:
		pause(req.Context(), rand.N(2*time.Second))
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (r *run) addBackend(url string) error {
	return r.callOperatorConn(r.life, callTimeout, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := roomdv1.NewBackendServiceClient(conn).AddBackend(ctx, &roomdv1.AddBackendRequest{Name: probe.BackendName, Url: url, PrivateNetwork: true})
		return err
	})
}

// destinations is where a room's requests can go.
func (r *run) destinations(from string) (to probe.Destinations) {
	for _, declared := range farKinds() {
		to.Types = append(to.Types, declared.GetName())
	}
	for _, id := range r.newest.Range {
		if id != from {
			to.Rooms = append(to.Rooms, id.(string))
		}
	}
	slices.Sort(to.Rooms)
	return to
}

// command is a bot's next: a Count, or a Request in its place.
func (b *bot) command() (name string, body any) {
	n, to := b.record.Sent(), b.destinations(b.id)
	draw := rand.New(rand.NewPCG(rand.Uint64(), n)) // the driver's own is not for several goroutines
	var request probe.Request
	switch {
	case !b.asking.Load():
		return probe.NameOf(probe.Count{}), probe.Count{N: n}
	case b.part == emigrant && n == 2:
		request = to.DrawMove(draw, room.Actor(b.actor))
	case b.part == immigrant && n == 2 && draw.IntN(3) == 0:
		// This closes the room with a move or another request under way.
		request = probe.Destinations{Types: to.Types}.DrawMove(draw, room.Actor(b.actor))
		if request.Key, request.Type = "", to.Types[draw.IntN(len(to.Types))]; draw.IntN(2) == 0 {
			request = to.DrawRequest(draw)
		}
		if request.Close = b.mayClose; request.Close {
			b.history.MayClose(b.id)
		}
	case b.part == asker && draw.IntN(4) == 0:
		request = to.DrawRequest(draw)
	default:
		return probe.NameOf(probe.Count{}), probe.Count{N: n}
	}
	request.N = n
	return probe.RequestName, request
}

// sendTravellers has one new player after another join a room and be moved, until ctx ends.
func (t *roomDriver) sendTravellers(ctx context.Context, id string, s seat) {
	var travellers errgroup.Group
	travellers.SetLimit(maxTravellers)
	defer func() { _ = travellers.Wait() }() // each reports its own failure
	for s.part, s.visit = emigrant, homeVisit; pause(ctx, rand.N(2*travellerGap)) && t.asking.Load(); {
		actor := fmt.Sprintf("%s-%s-%d", t.declared.GetName(), probe.Traveller, t.actors.Add(1))
		travellers.TryGo(func() error { t.travel(id, actor, s); return nil })
	}
}

// travel plays a traveller's session in one room, and those in the rooms that it is sent to.
func (t *roomDriver) travel(id, actor string, s seat) {
	var onward sync.WaitGroup
	defer onward.Wait()
	b := &bot{roomDriver: t, seat: s, id: id, actor: actor, record: t.history.Session(id, actor)}
	b.mayClose = slices.Contains(t.history.Made(), id)
	b.follow = func(moved client.Moved) {
		s.part, s.visit = immigrant, farVisit
		onward.Go(func() { t.travel(moved.RoomID, actor, s) })
	}
	err := b.joinAndPlay()
	expected := []error{client.ErrMoved, client.ErrLeft, client.ErrExpired, client.ErrRoomClosed, client.ErrRefused, client.ErrRoomFull}
	if t.life.Err() == nil && !slices.ContainsFunc(expected, func(e error) bool { return errors.Is(err, e) }) {
		t.fail(fmt.Errorf("%s in room %s: %w", actor, id, err))
	}
}
