package probe

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

// FixedVariable keeps the game from failing when it is set in a host's environment.
const FixedVariable = "PROBE_FIXED"

// Host says how to start a host that carries the probe and the stock games.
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

// Option changes a room type.
type Option func(*roomdv1.RoomType)

// Type builds a room type of the probe game: 20 ticks a second, 16 players and
// 4 spectators, a snapshot every 100 ms, and the policies replace, transfer and
// release_seat. Its time-outs are too long for a test to meet by accident, so
// shorten the one under test.
func Type(name string, options ...Option) *roomdv1.RoomType {
	declared := &roomdv1.RoomType{
		Name: name, Game: Name, TickRate: 20, Capacity: 16, Spectators: 4,
		SnapshotInterval: durationpb.New(100 * time.Millisecond),
		Grace:            durationpb.New(5 * time.Minute),
		EmptyTimeout:     durationpb.New(5 * time.Minute),
		OnGraceEnd:       roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT,
		OnDrain:          roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER,
		OnLoss:           roomdv1.LossPolicy_LOSS_POLICY_REPLACE,
	}
	for _, option := range options {
		option(declared)
	}
	return declared
}

// TickRate sets tick_rate.
func TickRate(hz uint32) Option { return func(t *roomdv1.RoomType) { t.TickRate = hz } }

// Capacity sets the seats for players and for spectators.
func Capacity(players, spectators uint32) Option {
	return func(t *roomdv1.RoomType) { t.Capacity, t.Spectators = players, spectators }
}

// SnapshotInterval sets snapshot_interval.
func SnapshotInterval(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.SnapshotInterval = durationpb.New(d) }
}

// Grace sets grace.
func Grace(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.Grace = durationpb.New(d) }
}

// EmptyTimeout sets empty_timeout.
func EmptyTimeout(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.EmptyTimeout = durationpb.New(d) }
}

// MaxUnprotected sets max_unprotected.
func MaxUnprotected(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.MaxUnprotected = durationpb.New(d) }
}

// MaxLifetime sets max_lifetime.
func MaxLifetime(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.MaxLifetime = durationpb.New(d) }
}

// Notice sets notice.
func Notice(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.Notice = durationpb.New(d) }
}

// WaitOnLoss sets on_loss to wait, for that long.
func WaitOnLoss(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.OnLoss, t.Wait = roomdv1.LossPolicy_LOSS_POLICY_WAIT, durationpb.New(d) }
}

// CloseOnLoss is the Option that sets on_loss to close.
func CloseOnLoss(t *roomdv1.RoomType) { t.OnLoss = roomdv1.LossPolicy_LOSS_POLICY_CLOSE }

// CloseOnGraceEnd is the Option that sets on_grace_end to close_room.
func CloseOnGraceEnd(t *roomdv1.RoomType) {
	t.OnGraceEnd = roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM
}

// FinishOnDrain is the Option that sets on_drain to finish.
func FinishOnDrain(t *roomdv1.RoomType) { t.OnDrain = roomdv1.DrainPolicy_DRAIN_POLICY_FINISH }

// Cluster is a cluster.Cluster or a cluster.Dev.
type Cluster interface {
	Addrs() []string
	PlayerToken(actor string) (string, error)
}

// Context ends with the test, or after cluster.Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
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
