package probe

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

// FixedVariable keeps the game from failing when it is set in a host's environment.
const FixedVariable = "PROBE_FIXED"

// Host is how to start a host that carries the probe and the stock games.
func Host(t testing.TB) cluster.Spec {
	t.Helper()
	return cluster.Spec{Binary: cluster.Must(cluster.Build("./test/probe/host"))(t)}
}

// FixedHost is Host for another build, whose game never panics or hangs.
func FixedHost(t testing.TB) cluster.Spec {
	t.Helper()
	spec := Host(t)
	spec.Env = []string{FixedVariable + "=1", "ROOMD_BUILD=fixed"}
	return spec
}

// Cluster is a cluster.Cluster or a cluster.Dev.
type Cluster interface {
	Addrs() []string
	PlayerToken(actor string) (string, error)
}

// Context ends with the test, or after cluster.Timeout.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Timeout)
	t.Cleanup(cancel)
	return ctx
}

// Dial makes a client that ends with the test.
func Dial(t testing.TB, token string, addrs ...string) *client.Client {
	t.Helper()
	c := cluster.Must(client.Dial(client.Options{Addrs: addrs, Token: token}))(t)
	t.Cleanup(c.Close)
	return c
}

// DialAs is Dial for an actor, through the given addresses or else every running router.
func DialAs(t testing.TB, c Cluster, actor string, addrs ...string) *client.Client {
	t.Helper()
	if len(addrs) == 0 {
		addrs = c.Addrs()
	}
	return Dial(t, cluster.Must(c.PlayerToken(actor))(t), addrs...)
}

// Join seats an actor in a room, through a client from DialAs.
func Join(t testing.TB, c Cluster, roomID, actor string, addrs ...string) *Player {
	t.Helper()
	return Record(t, cluster.Must(DialAs(t, c, actor, addrs...).Join(Context(t), roomID, client.JoinOptions{}))(t))
}

// Hello is the first frame of a new session in a room, for a test that plays with no SDK.
func Hello(roomID string) *roomdv1.PlayRequest {
	return &roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: &roomdv1.Hello{
		ProtocolVersion: limits.ProtocolVersion, Target: &roomdv1.Hello_RoomId{RoomId: roomID}, Session: rand.Text(), Attempt: 1,
	}}}
}

// List collects a whole listing.
func List(t testing.TB, c *client.Client, options client.ListOptions) (rooms []client.Room) {
	t.Helper()
	for room, err := range c.List(Context(t), options) {
		cluster.Check(t, err)
		rooms = append(rooms, room)
	}
	return rooms
}

// AwaitRoom waits until a room, as c sees it, passes a test.
func AwaitRoom(t testing.TB, c *client.Client, id string, passes func(client.Room) bool) (room client.Room) {
	t.Helper()
	cluster.Await(t, func() (err error) {
		ctx, cancel := context.WithTimeout(t.Context(), cluster.Timeout)
		defer cancel()
		if room, err = c.Get(ctx, id); err == nil && !passes(room) {
			err = fmt.Errorf("the room is still %+v", room)
		}
		return err
	})
	return room
}

// AwaitRecovering waits until a room is recovering, for a reason that holds these words.
func AwaitRecovering(t testing.TB, c *client.Client, id, words string) client.Room {
	t.Helper()
	return AwaitRoom(t, c, id, func(r client.Room) bool {
		return r.Phase == client.PhaseRecovering && strings.Contains(r.Detail, words)
	})
}
