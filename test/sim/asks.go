package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

// travellersEvery is how often a pair of players comes to be moved.
const travellersEvery = 2 * time.Second

// asking is a run's part in rooms' requests.
type asking struct {
	// farTypes is empty until rooms may ask, and again once the cluster has healed.
	farTypes   []string
	travellers int
	// visits has each actor and room for which there has been a session.
	visits map[[2]string]bool
}

// startAsking declares the backend and the types, and then sends travellers until the faults end.
func (w *world) startAsking(far []*roomdv1.RoomType) {
	w.visits = map[[2]string]bool{}
	w.startJob("prepare for requests", func() {
		retryRequest(w, func(n *node) func(context.Context, *roomdv1.AddBackendRequest) (*roomdv1.AddBackendResponse, error) {
			return n.backends.AddBackend
		}, &roomdv1.AddBackendRequest{Name: probe.BackendName, Url: "http://127.0.0.1/"})
		w.declare(far...)
		for _, declared := range far {
			w.farTypes = append(w.farTypes, declared.GetName())
		}
		for ; w.now < w.faultsEnd; task.Sleep(w.backend.ctx, travellersEvery/4+upTo(w.random, travellersEvery)) {
			if id := pick(w.random, w.roomIDs...); id != "" && w.travellers < 8 {
				w.addTravellers(id)
			}
		}
	})
}

func (w *world) addTravellers(roomID string) {
	var pair []room.Actor
	for range 2 {
		w.travellers++
		pair = append(pair, room.Actor(fmt.Sprint(probe.Traveller, "-", w.travellers)))
	}
	for _, who := range pair {
		w.addTraveller(roomID, string(who), pair).moves = 1
	}
}

func (w *world) addTraveller(roomID, actor string, party []room.Actor) *player {
	w.visits[[2]string{actor, roomID}] = true
	p := w.addPlayer(roomID, actor)
	p.party = party
	return p
}

// follow goes where a room has sent the player, who now and then stays behind.
func (p *player) follow(moved *roomdv1.Moved) {
	if !p.visits[[2]string{p.self.name, moved.GetRoomId()}] && p.random.IntN(8) > 0 {
		far := p.addTraveller(moved.GetRoomId(), p.self.name, p.party)
		far.moves, far.followed = p.random.IntN(2), true
	}
}

// nextCommand is a Count, or a Request in its place.
func (p *player) nextCommand(seq uint64) *roomdv1.Command {
	count := &roomdv1.Command{Seq: seq, Name: probe.NameOf(probe.Count{}), Body: p.encode(probe.Count{N: seq})}
	if len(p.farTypes) == 0 || p.random.IntN(2) == 0 {
		return count
	}
	here := p.hello.GetRoomId()
	to := probe.Destinations{Types: p.farTypes, Rooms: slices.DeleteFunc(slices.Clone(p.roomIDs), func(id string) bool { return id == "" || id == here })}
	var ask probe.Request
	switch {
	case p.party == nil:
		ask = to.DrawRequest(p.random)
		ask.Close = here != p.roomIDs[0] && p.random.IntN(30) == 0
	case p.moves == 0 || p.party[0] != room.Actor(p.self.name) && p.random.IntN(4) > 0:
		return count
	default:
		p.moves--
		if ask = to.DrawMove(p.random, p.party...); p.followed {
			// Only a new room is sure to be another one.
			ask.Room, ask.Key, ask.Type = "", "", pick(p.random, p.farTypes...)
		}
		ask.Close = here != p.roomIDs[0] && p.random.IntN(4) == 0
	}
	if ask.N = seq; ask.Close {
		p.history.MayClose(here)
	}
	return &roomdv1.Command{Seq: seq, Name: probe.RequestName, Body: p.encode(ask)}
}

// studio is a router's way to the backend that rooms call, which is slow at times, or fails after it has acted.
type studio struct {
	*world
	from *process
}

func (s studio) RoundTrip(req *http.Request) (*http.Response, error) {
	message, err := io.ReadAll(req.Body)
	s.must(err)
	resp, answer := new(http.Response), []byte(nil)
	err = s.call(req.Context(), s.from, s.backend.name, message, func(bool) {
		resp.StatusCode, answer = s.history.Called(req.Header.Get("Webhook-Id"), message)
	})
	if err != nil {
		return nil, err
	}
	switch s.random.IntN(6) {
	case 0:
		resp.StatusCode, answer = http.StatusServiceUnavailable, nil
	case 1, 2:
		if !task.Sleep(req.Context(), upTo(s.random, 1500*time.Millisecond)) {
			return nil, req.Context().Err()
		}
	}
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return resp, nil
}
