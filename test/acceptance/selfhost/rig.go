package selfhost

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	typeName = "match"
	server   = roomdv1.Authority_AUTHORITY_EXTERNAL
	master   = roomdv1.Authority_AUTHORITY_PLAYER
)

// rig is a cluster with one room, whose authorities are all of one kind. Its
// hosts are stock ones, which cannot run the probe.
type rig struct {
	*cluster.Cluster
	t     *testing.T
	kind  roomdv1.Authority
	admin *client.Client
	room  string
}

var small = cluster.Options{Routers: 1, Hosts: 1}

func start(t *testing.T, kind roomdv1.Authority, options cluster.Options) *rig {
	t.Parallel()
	c := cluster.New(t, options)
	return &rig{Cluster: c, t: t, kind: kind, admin: probe.Dial(t, c.AdminToken, c.Addrs()...)}
}

func forEachKind(t *testing.T, options cluster.Options, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("server", func(t *testing.T) { test(t, start(t, server, options)) })
	t.Run("master", func(t *testing.T) { test(t, start(t, master, options)) })
}

// play starts the authority "first" and a room under it, and seats ann, who cannot run it.
func (r *rig) play(options ...probe.Option) (first *cluster.Process, ann *probe.Player) {
	r.t.Helper()
	declared := probe.Type(typeName, options...)
	declared.Authority = r.kind
	cluster.Check(r.t, r.Apply(r.t.Context(), declared))
	if r.kind == server {
		first = r.addAuthority("first")
	}
	r.room = cluster.Must(r.admin.Create(probe.Context(r.t), typeName, client.CreateOptions{}))(r.t).ID
	if r.kind == master {
		first = r.addAuthority("first")
	}
	ann = probe.Join(r.t, r, r.room, "ann")
	cluster.Check(r.t, ann.Count(2))
	ann.CheckLedger()
	return first, ann
}

// addAuthority starts an authority, and waits until it is attached or seated.
func (r *rig) addAuthority(name string, flags ...string) *cluster.Process {
	r.t.Helper()
	p := r.launch(name, flags...)
	if r.kind == master {
		p.AwaitLog(r.t, "client.Joined")
		return p
	}
	r.AwaitListing(r.t, name, func(h *roomdv1.Host) bool { return h.GetState() == roomdv1.HostState_HOST_STATE_READY })
	return p
}

func (r *rig) launch(name string, flags ...string) *cluster.Process {
	r.t.Helper()
	spec, addrs := probe.Host(r.t), strings.Join(r.Addrs(), ",")
	if r.kind == server {
		spec.Flags = append([]string{"bind", "--addr", addrs, "--token", r.token(time.Hour)}, flags...)
	} else {
		spec.Binary = cluster.Must(cluster.Build("./test/acceptance/selfhost/master"))(r.t)
		spec.Flags = []string{addrs, cluster.Must(r.PlayerToken(name))(r.t), r.room}
	}
	spec.Name, spec.NoWait = name, true
	return cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

func (r *rig) token(lasts time.Duration) string {
	return cluster.Must(r.Token(auth.Claims{Scope: auth.Authority, Subject: "studio", Types: []string{typeName}, Expires: time.Now().Add(lasts)}))(r.t)
}

func (r *rig) listed(name string) *roomdv1.Host {
	r.t.Helper()
	return cluster.Must(r.Listed(r.t.Context(), name))(r.t)
}

// runs reports whether an authority runs the room.
func (r *rig) runs(p *cluster.Process) bool {
	if r.kind == server {
		return slices.Contains(r.listed(p.Name).GetRooms(), r.room)
	}
	log := p.Log()
	return strings.LastIndex(log, "Master:true") > strings.LastIndex(log, "Master:false")
}

// awaitOneOf waits until one of these authorities runs the room, and fails if more do.
func (r *rig) awaitOneOf(candidates ...*cluster.Process) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		running := slices.DeleteFunc(slices.Clone(candidates), func(p *cluster.Process) bool { return !r.runs(p) })
		if len(running) > 1 {
			r.t.Fatalf("both %s and %s run the room", running[0].Name, running[1].Name)
		}
		if len(running) == 0 {
			return errors.New("none of them runs the room")
		}
		return nil
	})
}

func (r *rig) drain(name string, deadline time.Duration) {
	r.t.Helper()
	cluster.Must(r.Drain(r.t.Context(), name, deadline))(r.t)
}

// checkBlob fails unless the stored blob is what probe.Pad makes.
func (r *rig) checkBlob(size int) {
	r.t.Helper()
	want := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	stored := cluster.Must(r.Rooms.GetSnapshot(r.t.Context(), &roomdv1.GetSnapshotRequest{Id: r.room}))(r.t)
	if got := stored.GetSnapshot().GetState().GetBlob(); !bytes.Equal(got, want) {
		r.t.Errorf("the stored blob of %d bytes is not the %d bytes that the game set", len(got), size)
	}
}

// joinLater begins a join that may have to wait, and returns a function that waits for it.
func (r *rig) joinLater(actor string) func() (*client.Session, error) {
	c, ctx, done := probe.DialAs(r.t, r, actor), probe.Context(r.t), make(chan struct{})
	var session *client.Session
	var err error
	go func() {
		defer close(done)
		session, err = c.Join(ctx, r.room, client.JoinOptions{})
	}()
	return func() (*client.Session, error) {
		<-done
		return session, err
	}
}

// checkLossless fails if the player ever saw the game go back, or has a command lost or doubled.
func checkLossless(t *testing.T, p *probe.Player) {
	t.Helper()
	p.CheckLedger()
	var last probe.Clock
	for _, update := range probe.Seen[client.Updated](p) {
		clock := probe.Get[probe.Clock](update.View, probe.ClockID)
		if clock.Ticks < last.Ticks || clock.Ticks != update.View.Tick {
			t.Fatalf("the game counted %d ticks at tick %d, after %d\n%s", clock.Ticks, update.View.Tick, last.Ticks, p.EventLog())
		}
		last = clock
	}
}
