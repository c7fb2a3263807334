package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestWhatDoesNotExistIsNamed(t *testing.T) {
	ctx := begin(t)
	admin, ann := operator(t), player(t, "ann")
	_, err := admin.Create(ctx, "chess", client.CreateOptions{})
	refused(t, err, client.ErrUnknownType, `"chess"`, "arena")
	for _, spectator := range []bool{false, true} {
		_, err = ann.JoinOrCreate(ctx, client.RoomFilter{Type: "chess"}, client.JoinOptions{Spectator: spectator})
		refused(t, err, client.ErrUnknownType, `"chess"`)
	}
	_, err = ann.Join(ctx, "lost", client.JoinOptions{})
	refused(t, err, client.ErrNotFound, `"lost"`)
	_, err = ann.JoinKey(ctx, "lost", client.JoinOptions{})
	refused(t, err, client.ErrNotFound, `key "lost"`)
	_, err = admin.CloseRoom(ctx, "lost", "")
	refused(t, err, client.ErrNotFound, `"lost"`)

	unhosted := declare(t, shared, probe.OfGame("chess"))
	_, err = shared.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: unhosted})
	refusedCall(t, "create", err, apierr.NoHost, `no host runs the game "chess"`)
}

func (suite) TestAFullRoomAndAClosedRoomRefuseDifferently(t *testing.T) {
	ctx := begin(t)
	admin, late := operator(t), player(t, "late")
	id := cluster.Must(admin.Create(ctx, declare(t, shared), client.CreateOptions{}))(t).ID
	ann := probe.Join(t, shared, id, "ann")
	cluster.Must(player(t, "bob").Join(ctx, id, client.JoinOptions{}))(t).Close()
	probe.Await[client.GraceStarted](ann)
	_, err := late.Join(ctx, id, client.JoinOptions{})
	refused(t, err, client.ErrRoomFull, id, "2 seats")

	cluster.Check(t, ann.Leave(ctx))
	cluster.Must(late.Join(ctx, id, client.JoinOptions{}))(t)

	cluster.Must(admin.CloseRoom(ctx, id, ""))(t)
	_, err = player(t, "later").Join(ctx, id, client.JoinOptions{})
	refused(t, err, client.ErrRoomClosed, id)
}

func (suite) TestAKeyIsTakenOnlyWhileItsRoomIsOpen(t *testing.T) {
	ctx := begin(t)
	admin, name, options := operator(t), declare(t, shared), client.CreateOptions{Key: unique("key")}
	first := cluster.Must(admin.Create(ctx, name, options))(t)
	_, err := admin.Create(ctx, name, options)
	refused(t, err, client.ErrKeyTaken, options.Key)

	cluster.Must(admin.CloseRoom(ctx, first.ID, ""))(t)
	second := cluster.Must(admin.Create(ctx, name, options))(t)
	equal(t, "the key's room", cluster.Must(player(t, "ann").JoinKey(ctx, options.Key, client.JoinOptions{}))(t).RoomID(), second.ID)
}

func (suite) TestAWrongCreateIsNamedAndMakesNoRoom(t *testing.T) {
	ctx := begin(t)
	name, long := declare(t, shared), strings.Repeat("x", limits.Text+1)
	many := map[string]string{}
	for i := range limits.Properties + 1 {
		many[fmt.Sprint(i)] = ""
	}
	for cause, req := range map[string]*roomdv1.CreateRoomRequest{
		"the key is 257 bytes":        {Key: long},
		"the request id is 257 bytes": {RequestId: long},
		"33 properties":               {Properties: many},
		"the limit is 4096":           {Properties: map[string]string{"a": strings.Repeat("x", limits.PropertyBytes)}},
		"parameters":                  {Params: []byte{0xff}},
		"reserved actor 2 is empty":   {Reserved: []string{"a", ""}},
		"3 actors are reserved":       {Reserved: []string{"a", "b", "c"}},
	} {
		req.Type = name
		_, err := shared.Rooms.CreateRoom(ctx, req)
		refusedCall(t, cause, err, apierr.Invalid, cause)
	}
	equal(t, "rooms", probe.List(t, operator(t), client.ListOptions{Type: name, IncludeClosed: true}), nil)
}

func (suite) TestOneWrongTypeFailsAWholeApply(t *testing.T) {
	ctx := begin(t)
	var declared *roomdv1.RoomType
	name := declare(t, shared, func(d *roomdv1.RoomType) { declared = d })
	declared.Capacity = 9
	wrong := proto.CloneOf(declared)
	wrong.Name, wrong.OnLoss = unique("wrong"), roomdv1.LossPolicy_LOSS_POLICY_UNSPECIFIED
	refusedCall(t, "apply", shared.Apply(ctx, declared, wrong), apierr.Invalid, wrong.GetName(), "on_loss", "replace")
	equal(t, "capacity", cluster.Must(operator(t).Create(ctx, name, client.CreateOptions{}))(t).Capacity, 2)
}

func (suite) TestAWrongHelloIsNamed(t *testing.T) {
	ctx := begin(t)
	id := cluster.Must(operator(t).Create(ctx, declare(t, shared), client.CreateOptions{}))(t).ID
	ctx = scoped(ctx, t, auth.Player)
	for _, c := range []struct {
		edit  func(*roomdv1.Hello)
		code  apierr.Code
		cause string
	}{
		{func(h *roomdv1.Hello) { h.ProtocolVersion = 99 }, apierr.ProtocolVersion, "version 99, and this router version 1"},
		{func(h *roomdv1.Hello) { h.ProtocolVersion = 0 }, apierr.ProtocolVersion, "version 0"},
		{func(h *roomdv1.Hello) { h.Session = "short" }, apierr.Invalid, "16 to 64"},
		{func(h *roomdv1.Hello) { h.Target = nil }, apierr.Invalid, "names no room"},
		{func(h *roomdv1.Hello) { h.Payload = []byte{0xff} }, apierr.Invalid, "payload"},
		{func(h *roomdv1.Hello) { h.Capabilities = slices.Repeat([]string{"x"}, 33) }, apierr.Invalid, "33 capabilities: the limit is 32"},
		{func(h *roomdv1.Hello) { h.Capabilities = []string{""} }, apierr.Invalid, "a capability's name"},
	} {
		wrong := probe.Hello(id).GetHello()
		c.edit(wrong)
		refusedCall(t, c.cause, sendHello(ctx, shared.Conn, wrong), c.code, c.cause)
	}
	later := probe.Hello(id).GetHello()
	later.Capabilities = []string{"from-a-later-release"}
	cluster.Check(t, sendHello(ctx, shared.Conn, later))
}
