package binding

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestABadAttachIsRefusedWithItsCause(t *testing.T) {
	r := start(t)
	holder := r.serve("holder", script{})
	id := r.create()
	token := func(claims auth.Claims) string { return cluster.Must(r.Token(claims))(t) }
	player := cluster.Must(r.PlayerToken("ann"))(t)
	for _, c := range []struct {
		spoil func(*authority)
		code  apierr.Code
		words string
	}{
		{func(a *authority) {
			a.token = token(auth.Claims{Scope: auth.Authority, Types: []string{"*"}, Expires: time.Now().Add(-time.Hour)})
		}, apierr.TokenExpired, "expired at"},
		{func(a *authority) { a.token = player }, apierr.Forbidden, "scope authority"},
		{func(a *authority) { a.hello.MasterOf = id }, apierr.Forbidden, "player token"},
		{func(a *authority) { a.token, a.hello.MasterOf = player, id }, apierr.Forbidden, "not run by a player"},
		{func(a *authority) { a.token, a.hello.MasterOf = player, "nowhere" }, apierr.NotFound, "nowhere"},
		{func(a *authority) { a.hello.ProtocolVersion = 99 }, apierr.ProtocolVersion, "99"},
		{func(a *authority) { a.hello.Name = "a/b" }, apierr.Invalid, "a/b"},
		{func(a *authority) { a.hello.Incarnation = "short" }, apierr.Invalid, "incarnation"},
		{func(a *authority) { a.hello.MaxRooms = 0 }, apierr.Invalid, "max_rooms"},
		{func(a *authority) { a.hello.Games = nil }, apierr.Invalid, "no game"},
		{func(a *authority) { a.hello.Games[0].NewestVersion = 0 }, apierr.Invalid, "read what it writes"},
		{func(a *authority) { a.hello.Build = strings.Repeat("x", limits.Text+1) }, apierr.Invalid, "the build"},
		{func(a *authority) { a.hello.Name = r.Hosts[0].Name }, apierr.Refused, "is taken"},
		{func(a *authority) {
			a.token, a.hello.Name = token(auth.Claims{Scope: auth.Authority, Types: []string{"other"}}), holder.name()
		}, apierr.Refused, "is taken"},
		{func(a *authority) {
			a.hello.Name, a.started = holder.name(), time.Now().Add(-time.Hour)
		}, apierr.Refused, "another authority has started"},
	} {
		a := r.newServer("a", script{})
		c.spoil(a)
		a.dial(r.Addrs()[0])
		refused(t, a.ended(), c.code, c.words)
	}
	r.join(id, "ann").CheckLedger()
	equal(t, "the number of offers to the holder", holder.offers(), 1)
}

func (suite) TestOfTwoServersWithOneNameTheYoungerLives(t *testing.T) {
	r := start(t, briefGrace, probe.WaitOnLoss(time.Hour))
	older := r.newServer("a", script{})
	older.started = older.started.Add(-time.Minute)
	older.register()
	id, ann := r.play()
	younger := r.serve("a", script{})
	refused(t, older.ended(), apierr.Refused, "another authority has started")
	younger.grant(id)
	ann.CheckLedger()
}

func (suite) TestAServerGetsOnlyTheTypesOfItsToken(t *testing.T) {
	r := start(t)
	otherType := declare(t, r.Cluster).serve("a", script{})
	_, err := r.tryCreate()
	refused(t, err, apierr.NoHost, r.roomType)

	// Not even with the name, the incarnation and the grant of a server that is away.
	server := r.serve("a", script{})
	id, ann := r.play()
	server.hangUp()
	r.AwaitListing(t, server.name(), unlisted)
	otherType.hangUp()
	otherType.hello.Name, otherType.hello.Incarnation = server.name(), server.hello.GetIncarnation()
	otherType.held[id] = newMatch(t, server.grant(id), nil)
	otherType.attach().revoked(lost)
	r.AwaitListing(t, server.name(), func(h *roomdv1.Host) bool { return h != nil }) // or the wait below could end before it is listed
	otherType.hangUp()
	equal(t, "the number of offers to the server of another type", otherType.offers(), 0)

	r.AwaitListing(t, server.name(), unlisted)
	server.hello.Attempt = otherType.hello.GetAttempt()
	server.attach()
	ann.CheckLedger()
}

func (suite) TestAFrameAboutAnotherRoomOrGrantIsRefused(t *testing.T) {
	r := start(t)
	owner := r.serve("a", script{})
	id, ann := r.play()
	other := r.serve("b", script{})
	other.grant(r.create())
	for _, c := range []struct {
		from  *authority
		room  string
		grant uint32
	}{{other, id, owner.grant(id)}, {owner, id, owner.grant(id) + 1}, {owner, id, 0}, {owner, "nowhere", 1}, {owner, "", 0}} {
		req := changes(&roomdv1.Changes{Close: &roomdv1.Ending{}})
		req.RoomId, req.Grant = c.room, c.grant
		c.from.send(req)
		refusal := next(t, &c.from.received, (*response).GetRefused)
		equal(t, "the code", refusal.GetCode(), apierr.Forbidden)
		contains(t, refusal.GetMessage(), "does not hold room")
	}
	ann.CheckLedger()
}

func (suite) TestBadChangesCostTheGrantAndTheLastGoodSnapshotStays(t *testing.T) {
	t.Parallel()
	thing := func(value ...byte) []*roomdv1.EntityChange {
		return []*roomdv1.EntityChange{{Id: "thing", Kind: "thing", Fields: []*roomdv1.Field{{Name: "x", Value: value}}}}
	}
	for words, bad := range map[string]*roomdv1.Changes{
		"no such entity":    {Entities: []*roomdv1.EntityChange{{Id: "ghost", Remove: true}}},
		"the id is taken":   {Entities: slices.Concat(thing(1), thing(1))},
		"not one CBOR item": {Entities: thing(0xff)},
		"declared state is": {Blob: make([]byte, limits.WithMargin(limits.State)+1)},
		"the last turn was": {Tick: 1 << 40},
		"never sent":        {Handled: 1 << 60},
		"name is empty":     {Messages: []*roomdv1.OutgoingMessage{{}}},
	} {
		t.Run(words, func(t *testing.T) {
			r := start(t, probe.CloseOnLoss)
			server := r.serve("a", script{})
			id, ann := r.play()
			good := r.snapshot(id).GetState().GetBlob()
			if bad.Blob == nil {
				bad.Blob = []byte("must not be stored")
			}
			server.sendForRoom(id, changes(bad))
			contains(t, server.revoked(failed).GetDetail(), words)
			state := server.offer().GetState()
			equal(t, "the blob that is offered again", string(state.GetBlob()), string(good))
			equal(t, "the number of entities", len(state.GetEntities()), 0)
			ann.CheckLedger()
		})
	}
}

func (suite) TestAFrameOverTheLimitEndsOnlyTheStream(t *testing.T) {
	r := start(t, probe.CloseOnLoss)
	server := r.serve("a", script{})
	id, ann := r.play()
	server.sendForRoom(id, changes(&roomdv1.Changes{Blob: make([]byte, limits.BindRequest)}))
	contains(t, server.ended().Error(), "the limit is 8388608")
	server.attach()
	ann.CheckLedger()
}

func (suite) TestFieldsThatThisVersionDoesNotKnowAreNotStored(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{})
	id, ann := r.play()
	item := spawnItem(t, "item", "text", nil)
	item.Fields[0].ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 99, protowire.BytesType), make([]byte, 1<<20)))
	server.sendForRoom(id, changes(&roomdv1.Changes{Entities: []*roomdv1.EntityChange{item}}))
	ann.CheckLedger()
	if state := r.snapshot(id).GetState(); len(state.GetEntities()) != 1 || proto.Size(state) > 1<<10 {
		t.Fatalf("the stored state has %d entities in %d bytes", len(state.GetEntities()), proto.Size(state))
	}
}
