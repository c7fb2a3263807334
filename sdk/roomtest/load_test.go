package roomtest_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/game/files"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

// exported is a closed room of gameOf whose counter is 7, with zoë connected and bob 3 s from the end of his grace.
func exported(t *testing.T, tickRate uint32, changes ...func(*roomdv1.Snapshot)) string {
	game, types, err := engine.Of(gameOf(tickRate, room.Hooks{})).Describe()
	if err != nil {
		t.Fatal(err)
	}
	snapshot := &roomdv1.Snapshot{
		RoomId: "saved", Type: types[0], Epoch: 4, Tick: 1 << 60, TimeUs: time.Hour.Microseconds(),
		State: &roomdv1.State{Schema: game.GetSchema(), Entities: []*roomdv1.Entity{
			{Id: "n", Kind: "counter", Fields: []*roomdv1.Field{{Name: "N", Value: []byte{7}}}},
		}},
		Seats:  []*roomdv1.Seat{{Actor: "zoë 🎲"}, {Actor: "bob", InGrace: true, GraceLeft: durationpb.New(3 * time.Second)}},
		Ending: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED},
	}
	for _, change := range changes {
		change(snapshot)
	}
	data, err := files.EncodeRoom(snapshot)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "room.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALoadedRoomGoesOnWithItsSeats(t *testing.T) {
	for _, tickRate := range []uint32{0, 10} {
		path := saved(t, exported(t, tickRate))
		r := roomtest.Load(t, gameOf(tickRate, room.Hooks{}), path)
		equal(t, "the tick", r.Tick(), 1<<60+1)
		equal(t, "the clock", r.Now().Truncate(time.Second), time.Hour)
		_, err := r.Player("zoë 🎲").Command("raise", nil)
		equal(t, "zoë's command", err, nil)
		equal(t, "bob's return", r.Player("bob").Return(), nil)
		equal(t, "the counter", count(r.Player("bob").View()), 8)

		r = roomtest.Load(t, gameOf(tickRate, room.Hooks{}), path)
		r.Advance(2 * time.Second)
		equal(t, "seats before bob's grace ends", len(r.Seated()), 2)
		r.Advance(2 * time.Second)
		equal(t, "seats after it", len(r.Seated()), 1)
	}
}

func TestALoadedRoomThatNeverRanIsCreated(t *testing.T) {
	path := saved(t, exported(t, 10, func(s *roomdv1.Snapshot) { s.Tick, s.TimeUs, s.State, s.Seats = 0, 0, nil, nil }))
	equal(t, "the counter", count(roomtest.Load(t, gameOf(10, room.Hooks{}), path).View()), 0)
}

func TestLoadReadsAFileAsShellsSaveIt(t *testing.T) {
	text := exported(t, 10)
	equal(t, "the first character outside ASCII", strings.IndexFunc(text, func(r rune) bool { return r > '~' }), -1)
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(windows)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for _, variant := range []string{windows, wide(binary.LittleEndian), wide(binary.BigEndian)} {
		r := roomtest.Load(t, gameOf(10, room.Hooks{}), saved(t, variant))
		equal(t, "the counter", count(r.Player("zoë 🎲").View()), 7)
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	text := exported(t, 10)
	for variant, cause := range map[string]string{
		"":                 "the file is empty",
		text[:len(text)/2]: "cut short",
		text + text:        "more text follows",
		"id  saved\n":      "not a file from `roomd rooms export`: line 1",
		`{"id":"saved"}`:   "not a file from",
		`[1]`:              "not a file from",
		strings.Replace(text, `"version": 1`, `"version": 2`, 1):                "format 2, and this release reads format 1",
		strings.Replace(text, `"entities"`, `"things"`, 1):                      `unknown field "things"`,
		exported(t, 10, func(s *roomdv1.Snapshot) { s.Type = nil }):             "its room type is damaged",
		exported(t, 10, func(s *roomdv1.Snapshot) { s.Type.Game = "chess" }):    `runs game "chess", not "test"`,
		exported(t, 10, func(s *roomdv1.Snapshot) { s.State.Schema.Version++ }): "the state has version 2",
	} {
		_, err := roomtest.TryLoad(t, gameOf(10, room.Hooks{}), saved(t, variant))
		refused(t, err, cause)
		refused(t, err, "room.json")
	}
}
