package lobbies

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const noSuchCode = "no open room has that invite code"

func (suite) TestFriendsMeetByACode(t *testing.T) {
	const addr = "192.0.2.1"
	ctx := begin(t)
	roomType := probe.Declare(t, shared.API, forGuests)
	ann, bob, stranger := guest(ctx, t, addr), player(ctx, t, 1, addr), guest(ctx, t, addr)
	hello := byFilter(&roomdv1.RoomFilter{Type: roomType, Code: true})
	made := ann.enter(hello)
	id, code := made.GetRoomId(), made.GetCode()
	hello.Attempt++
	equal(t, "the room of a repeated Hello", ann.enter(hello).GetRoomId(), id)

	joined := bob.enter(byCode(" " + strings.ToLower(code[:4]) + "–" + code[4:] + "\u00a0"))
	equal(t, "the friend's room", joined.GetRoomId(), id)
	equal(t, "the friend's code", joined.GetCode(), code)
	equal(t, "the code that its maker sees", ann.get(id).GetCode(), code)
	seen := stranger.get(id)
	equal(t, "the code and key that a stranger sees", seen.GetCode()+seen.GetKey(), "")
	equal(t, "listed", seen.GetListed(), false)
	if stranger.enter(byFilter(&roomdv1.RoomFilter{Type: roomType})).GetRoomId() == id {
		t.Error("join-or-create found the room")
	}
	bob.refused(byFilter(&roomdv1.RoomFilter{Type: roomType, Code: true}), apierr.Forbidden, `"types" grant`)
	ann.refused(byFilter(&roomdv1.RoomFilter{Type: roomType, Code: true, Params: []byte{1}}), apierr.Forbidden, "parameters")
	ann.refused(byFilter(&roomdv1.RoomFilter{Type: roomType, Code: true, Key: "k"}), apierr.Invalid, "choose one")

	backend(ctx, t, 0).close(id)
	stranger.refused(byCode(code), apierr.NotFound, noSuchCode)
}

func (suite) TestNobodyChoosesACode(t *testing.T) {
	ctx := begin(t)
	roomType, admin := probe.Declare(t, shared.API), backend(ctx, t, 0)
	req := &roomdv1.CreateRoomRequest{Type: roomType, Code: true, RequestId: roomType}
	code := admin.create(req).GetCode()
	equal(t, "the code of a repeated request", admin.create(req).GetCode(), code)
	maker := visit(ctx, t, 0, "192.0.2.2", cluster.Must(shared.PlayerToken("maker"))(t))
	for _, key := range []string{invite.Key(code), invite.Key(invite.New())} {
		for _, orGet := range []bool{false, true} {
			_, err := maker.CreateRoom(maker.ctx, &roomdv1.CreateRoomRequest{Type: roomType, Key: key, OrGet: orGet})
			refusal(t, err, apierr.Invalid, "kept for invite codes")
			_, err = admin.CreateRoom(admin.ctx, &roomdv1.CreateRoomRequest{Type: roomType, Key: key, OrGet: orGet})
			refusal(t, err, apierr.Invalid, "only a player's")
		}
	}
	_, err := admin.CreateRoom(admin.ctx, &roomdv1.CreateRoomRequest{Type: roomType, Key: "k", Code: true})
	refusal(t, err, apierr.Invalid, "choose one")
}

func (suite) TestAGuestCannotTellAClosedDoorFromNone(t *testing.T) {
	ctx := begin(t)
	stranger, invited := guest(ctx, t, "192.0.2.3"), guest(ctx, t, "192.0.2.3")
	room := backend(ctx, t, 0).create(&roomdv1.CreateRoomRequest{Type: probe.Declare(t, shared.API), Code: true, Reserved: []string{invited.actor()}})
	none := stranger.refused(byCode(invite.New()), apierr.NotFound, noSuchCode)
	key := invite.Key(room.GetCode())
	for _, hello := range []*roomdv1.Hello{byCode(room.GetCode()), byKey(key), byKey(key[1:])} {
		equal(t, "the answer", stranger.refused(hello, apierr.NotFound, ""), none)
	}
	equal(t, "the invited guest's room", invited.enter(byCode(room.GetCode())).GetRoomId(), room.GetId())
}

// guessAtOnce returns how many of n wrong codes were looked up.
func guessAtOnce(v visitor, n int) int {
	var answered atomic.Int32
	var guesses sync.WaitGroup
	for i := range n {
		guesses.Go(func() {
			_, err := v.join([]*roomdv1.Hello{byCode(invite.New()), byKey(invite.Key(invite.New()))}[i%2])
			if apierr.Is(err, apierr.NotFound) {
				answered.Add(1)
			} else if !apierr.Is(err, apierr.Limit) || apierr.From(err).Detail.GetRetryable() {
				v.t.Errorf("a guess got %v", err)
			}
		})
	}
	guesses.Wait()
	return int(answered.Load())
}

func (suite) TestGuessingIsLimitedAndASchoolStillPlays(t *testing.T) {
	const school = "192.0.2.4"
	ctx := begin(t)
	code := backend(ctx, t, 0).create(&roomdv1.CreateRoomRequest{Type: probe.Declare(t, shared.API, forGuests, probe.Capacity(50, 0)), Code: true}).GetCode()
	// A guess comes back every 20 s or more, so a slow machine may get one or two more.
	within := func(what string, got, want int) {
		t.Helper()
		if got < want || got > want+2 {
			t.Errorf("%s got %d answers, want %d", what, got, want)
		}
	}
	guesser := guest(ctx, t, school)
	for range 2 * limits.WrongCodes {
		guesser.refused(byCode("not a code"), apierr.NotFound, invite.Alphabet)
	}
	first := guessAtOnce(guesser, 2*limits.WrongCodes)
	within("one actor", first, limits.WrongCodes)
	guesser.refused(byCode(code), apierr.Limit, "has tried too many wrong invite codes")

	var pupil visitor
	for range wrongCodes { // right codes cost nothing
		pupil = guest(ctx, t, school)
		pupil.enter(byCode(code))
	}
	within("one address", first+guessAtOnce(guest(ctx, t, school), limits.WrongCodes), wrongCodes)
	guest(ctx, t, school).refused(byCode(code), apierr.Limit, "--wrong-codes-per-address")
	cluster.Await(t, func() error { // once the router knows that it has a seat there
		_, err := pupil.join(byCode(code))
		return err
	})
	guest(ctx, t, "192.0.2.5").enter(byCode(code))

	for _, series := range []string{`wrong_codes_total{reason="unknown"}`, `wrong_codes_total{reason="limited"}`, `wrong_codes_total{reason="malformed"}`} {
		cluster.Check(t, shared.Routers[0].Answers(ctx, "/metrics", http.StatusOK, series))
		if shared.Routers[0].Answers(ctx, "/metrics", http.StatusOK, series+" 0\n") == nil {
			t.Errorf("%s has not risen", series)
		}
	}
}
