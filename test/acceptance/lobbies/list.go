package lobbies

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type watcher struct {
	t         *testing.T
	next      func() (*roomdv1.WatchRoomsResponse, error)
	rooms     map[string]*roomdv1.Room
	responses int
}

func (v visitor) watch(req *roomdv1.WatchRoomsRequest) *watcher {
	return &watcher{t: v.t, next: cluster.Must(v.WatchRooms(v.ctx, req))(v.t).Recv, rooms: map[string]*roomdv1.Room{}}
}

// fetch returns the answer to a request for Server-Sent Events.
func (v visitor) fetch(query string) (status int, body *bufio.Reader) {
	req := cluster.Must(http.NewRequestWithContext(v.ctx, http.MethodGet, "http://"+shared.Routers[0].HTTP+"/v1/rooms/watch?"+query, nil))(v.t)
	req.Header = http.Header{"Authorization": {"Bearer " + v.token}, "X-Forwarded-For": {v.addr}}
	resp := cluster.Must(http.DefaultClient.Do(req))(v.t) //nolint:bodyclose // when the test ends
	v.t.Cleanup(func() { resp.Body.Close() })
	return resp.StatusCode, bufio.NewReader(resp.Body)
}

func (v visitor) watchOverHTTP(query string) *watcher {
	status, body := v.fetch(query)
	equal(v.t, "the status", status, http.StatusOK)
	return &watcher{t: v.t, rooms: map[string]*roomdv1.Room{}, next: func() (*roomdv1.WatchRoomsResponse, error) {
		for {
			line, err := body.ReadString('\n')
			if data, ok := strings.CutPrefix(line, "data: "); ok || err != nil {
				resp := new(roomdv1.WatchRoomsResponse)
				return resp, cmp.Or(err, plainjson.Unmarshal([]byte(data), resp))
			}
		}
	}}
}

func (w *watcher) read() {
	w.t.Helper()
	resp, err := w.next()
	if err != nil {
		w.t.Fatalf("%v, with the list at %v", err, w.rooms)
	}
	w.responses++
	for _, id := range resp.GetRemoved() {
		delete(w.rooms, id)
	}
	for _, room := range resp.GetRooms() {
		w.rooms[room.GetId()] = room
	}
}

func (w *watcher) holds(ids ...string) bool {
	return slices.Equal(slices.Sorted(maps.Keys(w.rooms)), slices.Sorted(slices.Values(ids)))
}

func (w *watcher) await(ids ...string) {
	w.t.Helper()
	for !w.holds(ids...) {
		w.read()
	}
}

func (suite) TestALiveListShowsWhatListRoomsWould(t *testing.T) {
	const addr = "192.0.2.20"
	ctx := begin(t)
	roomType, admin := probe.Declare(t, shared.API, probe.Capacity(20, 1)), backend(ctx, t, 0)
	ann, invited, stranger := player(ctx, t, 0, addr), guest(ctx, t, addr), guest(ctx, t, addr)
	wanted := map[string]string{"map": "dust & sand"}
	create := func(req *roomdv1.CreateRoomRequest) string {
		req.Type, req.Properties = roomType, wanted
		return admin.create(req).GetId()
	}
	first := create(&roomdv1.CreateRoomRequest{Reserved: []string{invited.actor()}, Code: true, Listed: true})
	private := create(&roomdv1.CreateRoomRequest{Unlisted: true})
	admin.create(&roomdv1.CreateRoomRequest{Type: roomType})

	req := &roomdv1.WatchRoomsRequest{Type: roomType, Properties: wanted}
	began := time.Now()
	byAdmin, byAnn, byInvited, byStranger := admin.watch(req), ann.watch(req), invited.watch(req), stranger.watch(req)
	oldest := player(ctx, t, 0, addr).watchOverHTTP("type=" + roomType + "&properties[map]=dust+%26+sand&limit=1")
	for w, want := range map[*watcher][]string{byAdmin: {first, private}, byAnn: {first}, byInvited: {first}, byStranger: nil, oldest: {first}} {
		if w.read(); !w.holds(want...) {
			t.Errorf("the first response holds %v, want %q", w.rooms, want)
		}
	}

	second := create(&roomdv1.CreateRoomRequest{})
	enter := func(v visitor, spectator bool) {
		v.enter(&roomdv1.Hello{Target: &roomdv1.Hello_RoomId{RoomId: first}, Spectator: spectator})
	}
	enter(player(ctx, t, 1, addr), true)
	enter(ann, false)
	for i := range 18 {
		enter(player(ctx, t, i, addr), false)
	}
	for w, v := range map[*watcher]visitor{byAdmin: admin, byAnn: ann, byInvited: invited, oldest: player(ctx, t, 0, addr)} {
		for w.rooms[first].GetPlayers() != 20 {
			w.read()
		}
		if got, want := w.rooms[first], v.get(first); !proto.Equal(got, want) {
			t.Errorf("the list has %v, and GetRoom gives %v", got, want)
		}
	}
	if most := 2 + int(time.Since(began)/(250*time.Millisecond)); byAdmin.responses > most {
		t.Errorf("%d responses came, want at most %d", byAdmin.responses, most)
	}
	byAnn.await(first, second)

	admin.close(first)
	byAnn.await(second)
	oldest.await(second)
	byInvited.await()
}

func (suite) TestALiveListIsRefusedClearlyAndCountsAsAStream(t *testing.T) {
	ctx := begin(t)
	ann := player(ctx, t, 0, "192.0.2.21")
	refused := func(v visitor, query string, want int, words string) {
		t.Helper()
		status, body := v.fetch(query)
		if status != want {
			t.Fatalf("%q got status %d, want %d", query, status, want)
		}
		if text := string(cluster.Must(io.ReadAll(body))(t)); !strings.Contains(text, words) {
			t.Errorf("%q got %s, want %q", query, text, words)
		}
	}
	refused(visit(ctx, t, 0, ann.addr, "nonsense"), "", http.StatusUnauthorized, "bad_token")
	refused(ann, "typ=x", http.StatusBadRequest, "unknown query parameter")
	refused(ann, "limit=1001", http.StatusBadRequest, "the limit is 1000")
	refused(ann, "type=%ff", http.StatusBadRequest, "UTF-8")

	req := &roomdv1.WatchRoomsRequest{Type: "none"}
	for range connections - 1 {
		ann.watch(req).read()
	}
	last, hangUp := context.WithCancel(ctx)
	defer hangUp()
	visit(last, t, 0, ann.addr, ann.token).watchOverHTTP("type=none").read()
	refused(ann, "type=none", http.StatusTooManyRequests, "--connections-per-address")
	_, err := ann.watch(req).next()
	refusal(t, err, apierr.Limit, "--connections-per-address")
	hangUp()
	cluster.Await(t, func() error {
		_, err := ann.watch(req).next()
		return err
	})
}
