package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// roomView is a room as --json prints it. Scripts depend on its names.
type roomView struct {
	ID          string            `json:"id"`
	Type        string            `json:"type"`
	Phase       string            `json:"phase"`
	Epoch       uint32            `json:"epoch"`
	Build       string            `json:"build,omitempty"`
	Stream      string            `json:"stream,omitempty"`
	Detail      string            `json:"detail"`
	Key         string            `json:"key"`
	Code        string            `json:"code,omitempty"`
	Listed      bool              `json:"listed"`
	Locked      bool              `json:"locked"`
	Properties  map[string]string `json:"properties"`
	Capacity    uint32            `json:"capacity"`
	Players     uint32            `json:"players"`
	Seats       []seatView        `json:"seats"`
	Reserved    []string          `json:"reserved"`
	CreatedAt   time.Time         `json:"createdAt"`
	CreatedBy   string            `json:"createdBy"`
	CloseReason string            `json:"closeReason"`
	CloseDetail string            `json:"closeDetail"`
	Result      json.RawMessage   `json:"result"`
	ResultError string            `json:"resultError,omitempty"`

	Existed       *bool   `json:"existed,omitempty"`
	Tick          *uint64 `json:"tick,omitempty"`
	SnapshotAgeMs *int64  `json:"snapshotAgeMs,omitempty"`
	Protection    string  `json:"protection,omitempty"`
}

type seatView struct {
	Actor     string `json:"actor"`
	Spectator bool   `json:"spectator"`
	InGrace   bool   `json:"inGrace"`
}

func viewRoom(room *roomdv1.Room, progress *roomdv1.Progress) roomView {
	v := roomView{
		ID: room.GetId(), Type: room.GetType(), Phase: words.Of(room.GetPhase()), Epoch: room.GetEpoch(),
		Build: room.GetBuild(), Detail: room.GetDetail(), Key: room.GetKey(), Code: room.GetCode(), Listed: room.GetListed(), Locked: room.GetLocked(),
		Properties: neverNull(room.GetProperties()), Capacity: room.GetCapacity(), Players: room.GetPlayers(), Seats: []seatView{},
		Reserved: append([]string{}, room.GetReserved()...), CreatedAt: room.GetCreatedAt().AsTime(), CreatedBy: room.GetCreatedBy(),
		CloseReason: words.Of(room.GetEnding().GetReason()), CloseDetail: room.GetEnding().GetDetail(),
	}
	for _, seat := range room.GetSeats() {
		v.Seats = append(v.Seats, seatView{seat.GetActor(), seat.GetSpectator(), seat.GetInGrace()})
	}
	if result := room.GetEnding().GetResult(); len(result) > 0 {
		// One game's odd result must not break a listing of every room.
		if text, err := value.ToJSON(result); err != nil {
			v.ResultError = err.Error()
		} else {
			v.Result = text
		}
	}
	if progress != nil {
		v.Tick, v.Protection = new(progress.GetTick()), words.Of(progress.GetProtection())
		if age := progress.GetSnapshotAge(); age != nil {
			v.SnapshotAgeMs = new(age.AsDuration().Milliseconds())
		}
	}
	return v
}

func (e *Env) printRoom(v roomView) error {
	var table [][]string
	add := func(label, text string) {
		if text != "" {
			table = append(table, []string{label, text})
		}
	}
	add("id", v.ID)
	add("type", v.Type)
	add("build", v.Build)
	add("phase", v.state())
	add("detail", cmp.Or(v.CloseDetail, v.Detail))
	add("result", cmp.Or(string(v.Result), v.ResultError))
	add("epoch", fmt.Sprint(v.Epoch))
	if v.Tick != nil {
		add("tick", fmt.Sprint(*v.Tick))
	}
	if v.SnapshotAgeMs != nil {
		add("snapshot age", words.Duration(time.Duration(*v.SnapshotAgeMs)*time.Millisecond))
	}
	add("protection", v.Protection)
	add("stream", v.Stream)
	add("created", v.CreatedAt.Format(time.RFC3339))
	add("created by", v.CreatedBy)
	add("key", v.Key)
	add("code", v.Code)
	if v.Existed != nil {
		add("existed", fmt.Sprint(*v.Existed))
	}
	add("access", v.access())
	for _, pair := range v.propertyPairs() {
		add("property", pair)
	}
	add("players", v.players())
	for _, seat := range v.Seats {
		add("seat", seat.String())
	}
	for _, actor := range v.Reserved {
		add("reserved", actor)
	}
	return e.print(v, table)
}

var roomColumns = []string{"ID", "TYPE", "PHASE", "EPOCH", "PLAYERS", "AGE", "KEY", "PROPERTIES"}

func (v roomView) row(now time.Time) []string {
	return []string{
		v.ID, v.Type, v.state(), fmt.Sprint(v.Epoch), v.players(), age(now, v.CreatedAt), cmp.Or(v.Key, v.Code), strings.Join(v.propertyPairs(), " "),
	}
}

// change is one line of a watch.
func (v roomView) change(now time.Time) []string {
	var seats []string
	for _, seat := range v.Seats {
		if seat.Actor != "" {
			seats = append(seats, seat.String())
		}
	}
	return slices.DeleteFunc([]string{
		now.Format(time.TimeOnly), v.state(), fmt.Sprint("epoch ", v.Epoch), v.players(), strings.Join(seats, ", "),
		v.access(), strings.Join(v.propertyPairs(), " "), cmp.Or(v.CloseDetail, v.Detail), string(v.Result),
	}, func(cell string) bool { return cell == "" })
}

func (v roomView) state() string {
	if v.CloseReason != "" {
		return v.Phase + " (" + v.CloseReason + ")"
	}
	return v.Phase
}

func (v roomView) access() string {
	var words []string
	if !v.Listed {
		words = append(words, "unlisted")
	}
	if v.Locked {
		words = append(words, "locked")
	}
	return strings.Join(words, ", ")
}

func (v roomView) players() string {
	if len(v.Seats)+len(v.Reserved) == 0 { // its roster may be hidden
		return fmt.Sprintf("%d/%d", v.Players, v.Capacity)
	}
	return taken(v.Seats, v.Reserved, v.Capacity)
}

// taken counts the players' seats that a newcomer cannot have.
func taken(seats []seatView, reserved []string, capacity uint32) string {
	n := len(reserved)
	for _, seat := range seats {
		if !seat.Spectator {
			n++
		}
	}
	if len(reserved) > 0 {
		return fmt.Sprintf("%d/%d (%d reserved)", n, capacity, len(reserved))
	}
	return fmt.Sprintf("%d/%d", n, capacity)
}

func (v roomView) propertyPairs() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(v.Properties)) {
		pairs = append(pairs, name+"="+v.Properties[name])
	}
	return pairs
}

func (s seatView) String() string {
	if s.Actor == "" {
		return "" // the token's holder may not know who has it
	}
	text := s.Actor
	if s.Spectator {
		text += " (spectator)"
	}
	if s.InGrace {
		text += " (in grace)"
	}
	return text
}
