package binding

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

type (
	request  = roomdv1.BindRequest
	response = roomdv1.BindResponse
)

var schema = &roomdv1.Schema{Version: 1, Kinds: []*roomdv1.Kind{
	{Name: "item", Fields: map[string]string{"Text": "string", "X": "int32", "Y": "int32", "Z": "int32"}},
}}

// script is how an authority behaves. The zero script accepts every offer and answers every turn.
type script struct {
	refuses       string // the reason that it gives for every offer
	ignoresOffers bool
	ignoresDrain  bool
	savesWhenDue  bool
	withholdsBlob bool
	address       string
}

// authority implements the binding as binding.proto describes it. It connects only when its test says so.
type authority struct {
	*rig
	token    string
	hello    *roomdv1.Attach
	started  time.Time
	received frameLog[*response]          // all but turns and heartbeats
	events   frameLog[*roomdv1.TurnEvent] // of every room

	mu     sync.Mutex
	script script
	held   map[string]*match
	stream roomdv1.BindingService_BindClient
	err    error // why the latest stream ended
	hangUp func()
}

// newServer describes a dedicated server for the rig's type.
func (r *rig) newServer(name string, s script) *authority {
	return &authority{
		rig: r, script: s, held: map[string]*match{}, started: time.Now(),
		token: cluster.Must(r.Token(auth.Claims{Scope: auth.Authority, Types: []string{r.roomType}}))(r.t),
		hello: &roomdv1.Attach{
			ProtocolVersion: 1, Name: r.roomType + "-" + name, Incarnation: rand.Text(), MaxRooms: 10,
			Games: []*roomdv1.Game{{Name: probe.Name, Schema: proto.CloneOf(schema), OldestVersion: 1, NewestVersion: 1}},
		},
	}
}

// serve attaches a new dedicated server, and waits until it is listed.
func (r *rig) serve(name string, s script) *authority {
	r.t.Helper()
	return r.newServer(name, s).register()
}

func (a *authority) register() *authority {
	a.t.Helper()
	a.attach()
	a.AwaitListing(a.t, a.name(), func(h *roomdv1.Host) bool { return h.GetIncarnation() == a.hello.GetIncarnation() })
	return a
}

// newMaster describes a player who is a candidate to run a room.
func (r *rig) newMaster(id, actor string) *authority {
	a := r.newServer("", script{})
	a.token, a.hello.Name, a.hello.MasterOf = cluster.Must(r.PlayerToken(actor))(r.t), "", id
	return a
}

func (r *rig) attachMaster(id, actor string) *authority {
	r.t.Helper()
	return r.newMaster(id, actor).attach()
}

func (a *authority) name() string { return a.hello.GetName() }

// attach connects through the first running router, and waits for the answer.
func (a *authority) attach() *authority {
	a.t.Helper()
	a.dial(a.Addrs()[0])
	next(a.t, &a.received, (*response).GetAttached)
	return a
}

func (a *authority) dial(addr string) {
	a.t.Helper()
	conn := cluster.Must(grpc.NewClient(addr, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(limits.Response))))(a.t)
	ctx, cancel := context.WithCancel(auth.WithToken(a.t.Context(), a.token))
	var workers sync.WaitGroup
	hangUp := func() {
		cancel()
		_ = conn.Close()
		workers.Wait()
	}
	a.t.Cleanup(hangUp)
	stream := cluster.Must(roomdv1.NewBindingServiceClient(conn).Bind(ctx))(a.t)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.stream, a.err, a.hangUp = stream, nil, hangUp
	a.hello.Attempt++
	hello := proto.CloneOf(a.hello)
	hello.Age = durationpb.New(time.Since(a.started))
	for id, m := range a.held {
		hello.Held = append(hello.Held, &roomdv1.HeldRoom{RoomId: id, Grant: m.grant})
	}
	a.write(&request{Frame: &roomdv1.BindRequest_Attach{Attach: hello}})
	workers.Go(func() { a.receive(stream) })
	workers.Go(func() {
		for beats := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-beats:
				a.send(&request{Frame: &roomdv1.BindRequest_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
			case <-ctx.Done():
				return
			}
		}
	})
}

func (a *authority) receive(stream roomdv1.BindingService_BindClient) {
	for {
		frame, err := stream.Recv()
		a.do(func() {
			switch {
			case a.stream != stream:
			case err != nil:
				a.err = err
			default:
				a.handle(frame)
			}
		})
		if err != nil {
			return
		}
	}
}

// do runs f between two frames.
func (a *authority) do(f func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f()
}

func (a *authority) write(req *request) { _ = a.stream.Send(req) } // Recv has the cause

func (a *authority) send(req *request) { a.do(func() { a.write(req) }) }

// sendForRoom sends a frame about a room that the authority holds, under its grant.
func (a *authority) sendForRoom(id string, req *request) {
	a.t.Helper()
	req.RoomId, req.Grant = id, a.grant(id)
	a.send(req)
}

// grant waits until the authority holds a room.
func (a *authority) grant(id string) (grant uint32) {
	a.t.Helper()
	cluster.Await(a.t, func() (err error) {
		a.do(func() {
			if m := a.held[id]; m != nil {
				grant = m.grant
			} else {
				err = errors.New(a.name() + " does not hold room " + id)
			}
		})
		return err
	})
	return grant
}

// ended waits for the stream's end, and gives the cause.
func (a *authority) ended() (cause error) {
	a.t.Helper()
	cluster.Await(a.t, func() error {
		if a.do(func() { cause = a.err }); cause == nil {
			return errors.New("the stream is still open")
		}
		return nil
	})
	return cause
}

func (a *authority) goodbye() {
	a.send(&request{Frame: &roomdv1.BindRequest_Goodbye{Goodbye: &roomdv1.Goodbye{}}})
}

func (a *authority) offer() *roomdv1.Start {
	a.t.Helper()
	return next(a.t, &a.received, (*response).GetOffer).GetStart()
}

func (a *authority) offers() int { return count(&a.received, (*response).GetOffer) }

func (a *authority) revoked(reason roomdv1.RevokeReason) *roomdv1.Revoked {
	a.t.Helper()
	revoked := next(a.t, &a.received, (*response).GetRevoked)
	if revoked.GetReason() != reason {
		a.t.Fatalf("the grant ended with %v, want %s", revoked, reason)
	}
	return revoked
}

func changes(c *roomdv1.Changes) *request {
	return &request{Frame: &roomdv1.BindRequest_Changes{Changes: c}}
}

func (a *authority) handle(frame *response) {
	id, m := frame.GetRoomId(), a.held[frame.GetRoomId()]
	if m != nil && m.grant != frame.GetGrant() {
		m = nil
	}
	var reply *request
	switch offer := frame.GetOffer(); {
	case frame.GetHeartbeat() != nil:
		return
	case offer != nil && a.script.refuses != "":
		reply = &request{Frame: &roomdv1.BindRequest_Refuse{Refuse: &roomdv1.Refuse{Offer: offer.GetId(), Reason: a.script.refuses}}}
	case offer != nil && !a.script.ignoresOffers:
		if m == nil {
			m = newMatch(a.t, frame.GetGrant(), offer.GetStart())
			a.held[id] = m
		}
		reply = &request{Frame: &roomdv1.BindRequest_Accept{Accept: m.accept(offer, a.script)}}
	case m == nil:
	case frame.GetTurn() != nil:
		for _, event := range frame.GetTurn().GetEvents() {
			a.events.add(event)
		}
		reply = changes(m.turn(frame.GetTurn(), a.script))
	case frame.GetSnapshotDue() != nil && !a.script.withholdsBlob:
		reply = changes(&roomdv1.Changes{Blob: m.save()})
	case frame.GetReleaseDue() != nil && !a.script.ignoresDrain:
		reply = &request{Frame: &roomdv1.BindRequest_Release{Release: &roomdv1.Changes{Blob: m.save()}}}
		m.silent = true
	case frame.GetRevoked() != nil:
		delete(a.held, id)
	}
	if reply != nil && (reply.GetChanges() == nil || !m.silent) {
		reply.RoomId, reply.Grant = id, frame.GetGrant()
		a.write(reply)
	}
	if frame.GetTurn() == nil {
		a.received.add(frame)
	}
}
