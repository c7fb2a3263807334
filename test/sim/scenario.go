package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// Scenario is a cluster of two routers, its rooms, and what goes wrong. Each room has two players.
type Scenario struct {
	// Seed decides every delay, choice and random id of the run.
	Seed   uint64
	Hosts  int
	Rooms  []*roomdv1.RoomType
	Faults []Fault
	// Far is the types of the rooms that rooms create. With none, rooms make no requests.
	Far []*roomdv1.RoomType
	// Match is the type of the rooms that a queue creates. With none, there is no queue.
	Match *roomdv1.RoomType
	// Streams is how many streams of logs the cluster begins with, if more than one.
	Streams logstream.Number
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// FromSeed makes up a scenario. Its first room can survive anything, so that every run has traffic.
func FromSeed(seed uint64) Scenario {
	random := rand.New(rand.NewPCG(seed, 0))
	s := Scenario{Seed: seed, Hosts: pick(random, 2, 2, 3), Rooms: []*roomdv1.RoomType{randomType(random, 0), randomType(random, 1)}}
	at := time.Duration(pick(random, 0, 600, 600, 1200)) * time.Millisecond
	if random.IntN(2) == 0 {
		s.Faults = scriptedFaults(random, at+upTo(random, time.Second))
	}
	for range 2 + random.IntN(5) {
		f := randomFault(random)
		if n := len(s.Faults); n > 0 && random.IntN(3) == 0 {
			f = s.Faults[random.IntN(n)] // real faults tend to recur, or to follow the room
		}
		// Faults that come during the response to another find the most bugs.
		at += upTo(random, pick(random, 20*time.Millisecond, 400*time.Millisecond, 1500*time.Millisecond, 3500*time.Millisecond))
		if f.At = at; f.Kind == CloseRoom {
			f.Room = 1
		}
		s.Faults = append(s.Faults, f)
	}
	if random.IntN(2) == 0 {
		// roomd assumes that a deposed leader stops answering within a second.
		s.Faults = append(s.Faults, Fault{At: pick(random, s.Faults...).At, For: 800 * time.Millisecond, Kind: StaleReads})
	}
	if random.IntN(3) == 0 {
		s.Faults = append(s.Faults, Fault{At: upTo(random, at+time.Second), For: time.Second, Kind: Sabotage, Room: random.IntN(2)})
	}
	// Faults can miss, as when their target is dead. This one cannot.
	s.Faults = append(s.Faults, Fault{At: at, For: 200 * time.Millisecond, Kind: Slow, Target: Owner, Peer: NATS})
	if seed%askingEvery == 0 {
		s.Far = farTypes(random)
	}
	if seed%queueEvery == 1 {
		s.Match = probe.Type("match", probe.InWorld, probe.TickRate(0), probe.SnapshotInterval(time.Second), probe.Capacity(2, 0))
	}
	s.addStreams(random)
	return s
}

// askingEvery is how many seeds there are for each in which rooms make requests, which cost more than all the rest.
const askingEvery = 4

// queueEvery is the same for a queue.
const queueEvery = 8

// farTypes are for rooms that soon fill up, and close when they are empty, so that a key goes from room to room.
func farTypes(random *rand.Rand) (types []*roomdv1.RoomType) {
	for i := range 2 {
		declared := randomType(random, 2+i)
		probe.Capacity(6, 0)(declared)
		probe.EmptyTimeout(pick(random, time.Second, 3*time.Second))(declared)
		types = append(types, declared)
	}
	return types
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most))).Truncate(time.Millisecond)
}

// scriptedFaults gives faults that chance alone would seldom line up.
func scriptedFaults(random *rand.Rand, at time.Duration) []Fault {
	const ms, second = time.Millisecond, time.Second
	room, first := random.IntN(2), second+upTo(random, 1500*ms)
	next := func(after, length time.Duration, kind Kind, target, peer Role) Fault {
		at += after
		return Fault{At: at, For: length, Kind: kind, Target: target, Peer: peer, Room: room}
	}
	switch loss := pick(random, Kill, Kill, Terminate, Park, Drain, Freeze); random.IntN(7) {
	case 0: // a supervisor is deposed without knowing it, and then has work to do
		return []Fault{
			next(0, 4*second+first, pick(random, Cut, CutReplies), Supervisor, Etcd),
			next(2500*ms+upTo(random, second), first, loss, Owner, ""),
		}
	case 1: // the store comes back for one write, and then the owner goes
		return []Fault{
			next(0, 4*first, Flap, Owner, NATS),
			next(4*first-upTo(random, second), first, Kill, Owner, ""),
		}
	case 2: // the successor fails as it claims
		return []Fault{
			next(0, first, loss, Owner, ""),
			next(upTo(random, 30*ms), first, pick(random, Kill, Freeze, Freeze, CutReplies, Cut), Owner, NATS),
		}
	case 3: // a player's grace runs out around a move
		room = 1
		return []Fault{next(0, 3*second+first, PlayerAway, "", ""), next(upTo(random, 5*second), first, loss, Owner, "")}
	case 4: // a machine with a host and a router on it goes
		gone, length := pick(random, PowerOff, PowerOff, Isolate, Freeze), pick(random, first/2, 3*first)
		return []Fault{next(0, length, gone, Owner, ""), next(0, length, gone, pick(random, Supervisor, Supervisor, Follower), "")}
	case 5: // the owner goes as its room is asked to close
		room = 1
		return []Fault{next(0, 0, CloseRoom, "", ""), next(upTo(random, 30*ms), first, loss, Owner, "")}
	}
	// an owner that has been replaced comes back with writes to make
	return []Fault{next(0, 3*second+first, pick(random, Freeze, Isolate), Owner, "")}
}

func randomType(random *rand.Rand, i int) *roomdv1.RoomType {
	none := func(*roomdv1.RoomType) {}
	options := []probe.Option{
		probe.TickRate(pick[uint32](random, 0, 5, 5)),
		probe.SnapshotInterval(pick(random, 300*time.Millisecond, time.Second)),
		probe.MaxUnprotected(pick(random, 2*time.Second, 5*time.Second)),
		probe.Notice(pick(random, 0, 300*time.Millisecond)),
		pick(random, probe.FailsOverEarly, probe.FailsOverEarly, probe.FailoverAfter(500*time.Millisecond), none),
		pick(random, none, none, probe.DurabilitySeen),
		pick(random, none, none, probe.FinishOnDrain),
	}
	if i > 0 {
		options = append(options, probe.Grace(4*time.Second), probe.EmptyTimeout(10*time.Second),
			pick(random, none, probe.CloseOnLoss, probe.WaitOnLoss(4*time.Second)), pick(random, none, none, probe.CloseOnGraceEnd))
	}
	return probe.Type(fmt.Sprint("type-", i), append(options, probe.InWorld)...)
}

func randomFault(random *rand.Rand) Fault {
	// The limits sit either side of a write's time-out, a lease, and the drain of a failing host.
	longest := pick(random, 500, 500, 2500, 2500, 2500, 5000, 5000, 5000, 5000, 13000)
	f := Fault{
		For: time.Duration(longest/2+random.IntN(longest/2)) * time.Millisecond, Room: random.IntN(2),
		Kind: pick(random, Kill, Kill, PowerOff, Freeze, Freeze, Terminate, Park, Drain, Isolate, Isolate,
			Cut, Cut, Cut, CutReplies, CutReplies, Slow, Slow, Reset, PlayerAway, CloseRoom, PanicGame),
		Target: pick(random, Owner, Owner, Owner, Spare, Supervisor, Supervisor, Follower),
	}
	switch onHost := f.Target == Owner || f.Target == Spare; f.Kind {
	case PlayerAway, CloseRoom, PanicGame:
		f.Target = ""
	case Drain:
		f.Target = pick(random, Owner, Owner, Spare)
	case Isolate:
		f.Target = pick(random, f.Target, f.Target, Etcd, NATS)
	case Cut, CutReplies, Slow:
		if f.Peer = pick(random, Etcd, Etcd, NATS, Owner); onHost {
			f.Peer = pick(random, Etcd, NATS, NATS, NATS, Supervisor, Follower)
		}
	}
	return f
}
