package selfhost

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// studio is the probe's backend. It answers 503 while it is down.
type studio struct {
	mu              sync.Mutex
	down            bool
	tried, answered []string // the ids of calls
}

func (s *studio) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := req.Header.Get("webhook-id")
	if s.tried = append(s.tried, id); s.down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	s.answered = append(s.answered, id)
	_, _ = fmt.Fprint(w, `"paid"`)
}

func (s *studio) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// await waits until one of the studio's lists has an id.
func (s *studio) await(t *testing.T, list *[]string, id string) {
	t.Helper()
	cluster.Await(t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.Contains(*list, id) {
			return fmt.Errorf("the call %s is not among %q", id, *list)
		}
		return nil
	})
}

// awaitNotes waits until what a room's game has stored of requests is this, in any order.
func (r *rig) awaitNotes(id string, want ...string) {
	r.t.Helper()
	slices.Sort(want)
	cluster.Await(r.t, func() error {
		stored, err := r.Snapshot(r.t.Context(), id)
		var got []string
		for line := range bytes.Lines(stored.GetState().GetBlob()) {
			var n probe.Note
			cluster.Check(r.t, json.Unmarshal(line, &n))
			if n.What != probe.NoteAsked {
				got = append(got, n.What+" "+n.ID+string(n.Actor)+n.Failure)
			}
		}
		if slices.Sort(got); err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("room %s has noted %q, want %q", id, got, want)
		}
		return err
	})
}

func (r *rig) replaceHost(old *cluster.Process) *cluster.Process {
	r.t.Helper()
	next := cluster.Must(r.AddHost(r.t.Context(), cluster.Spec{}))(r.t)
	old.Kill()
	return next
}

func (suite) TestAServersRequestsOutliveItsHostAndItsRoom(t *testing.T) {
	r := start(t, server, small)
	cluster.Check(t, r.Apply(t.Context(), probe.Type(typeName, probe.InWorld, probe.Authority(server), probe.AuthorityGrace(time.Minute))))
	r.addAuthority("first")
	backend := &studio{down: true}
	listener := httptest.NewServer(backend)
	t.Cleanup(listener.Close)
	cluster.Must(cluster.Run(t.Context(), "backends", "add", "--addr", r.Addrs()[0], "--token", r.AdminToken, probe.BackendName, listener.URL))(t)
	create := func() string {
		return cluster.Must(r.admin.Create(probe.Context(t), typeName, client.CreateOptions{}))(t).ID
	}
	town, board := create(), create()
	ann, bob := probe.Join(t, r, town, "ann"), probe.Join(t, r, town, "bob")
	made := 0
	ask := func(req probe.Request) (id string) {
		const patient = 600_000
		made++
		req.N, req.TimeoutMs, req.HoldMs = uint64(made), patient, patient
		cluster.Check(t, cluster.Must(ann.Command(probe.RequestName, req))(t).Durable(probe.Context(t)))
		return fmt.Sprint(town, "/r", made)
	}

	// The host is lost while a call is being tried, and bob has been told where to go.
	call, move := ask(probe.Request{Kind: "call"}), ask(probe.Request{Kind: "move", Type: typeName, Actors: []room.Actor{"bob"}})
	backend.await(t, &backend.tried, call)
	dungeon := probe.Await[client.Moved](bob).RoomID
	command := ask(probe.Request{Kind: "command", Room: board})
	host := r.replaceHost(r.Hosts[0])
	ann.AwaitResume(client.CauseFailover)
	backend.setDown(false)
	probe.Record(t, cluster.Must(bob.Follow(probe.Context(t), client.JoinOptions{}))(t))
	r.awaitNotes(town, "replied "+call, "replied "+move, "replied "+command, "moved bob")
	r.awaitNotes(dungeon, "created ", "arrived bob")
	r.awaitNotes(board, "command ")

	// The room closes as it moves ann, and loses that host too. Its last call is answered only once it has closed.
	backend.setDown(true)
	last := ask(probe.Request{Kind: "call"})
	ask(probe.Request{Kind: "move", Room: dungeon, Actors: []room.Actor{"ann"}, Close: true})
	probe.Await[client.Moved](ann)
	r.replaceHost(host)
	probe.Record(t, cluster.Must(ann.Follow(probe.Context(t), client.JoinOptions{}))(t))
	cluster.Await(t, func() error {
		got, err := r.Rooms.GetRoom(t.Context(), &roomdv1.GetRoomRequest{Id: town})
		if err == nil && got.GetRoom().GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_FINISHED {
			err = fmt.Errorf("the room has not finished: %v", got.GetRoom())
		}
		return err
	})
	backend.setDown(false)
	backend.await(t, &backend.answered, last)
	r.awaitNotes(dungeon, "created ", "arrived bob", "arrived ann")
	r.AwaitListing(t, "first", func(h *roomdv1.Host) bool { return !slices.Contains(h.GetRooms(), town) })
}
