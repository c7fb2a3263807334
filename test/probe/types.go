package probe

import (
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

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
		FailoverAfter:    durationpb.New(time.Hour),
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

// DurabilitySeen is the Option that sets durability to seen.
func DurabilitySeen(t *roomdv1.RoomType) { t.Durability = roomdv1.Durability_DURABILITY_SEEN }

// Authority sets authority.
func Authority(kind roomdv1.Authority) Option {
	return func(t *roomdv1.RoomType) { t.Authority = kind }
}

// AuthorityGrace sets authority_grace.
func AuthorityGrace(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.AuthorityGrace = durationpb.New(d) }
}

// OfGame sets game, to another than the probe.
func OfGame(name string) Option { return func(t *roomdv1.RoomType) { t.Game = name } }

// Declare applies a Type under a name of its own, and returns that name.
func Declare(t testing.TB, api *cluster.API, options ...Option) string {
	t.Helper()
	name := strings.ToLower(rand.Text())
	cluster.Check(t, api.Apply(t.Context(), Type(name, options...)))
	return name
}

// FailoverAfter sets failover_after.
func FailoverAfter(d time.Duration) Option {
	return func(t *roomdv1.RoomType) { t.FailoverAfter = durationpb.New(d) }
}

// FailsOverEarly leaves failover_after at roomd's default.
func FailsOverEarly(t *roomdv1.RoomType) { t.FailoverAfter = nil }
