package node

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/files"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// A frame on a process's standard input or output is the length of its payload, one
// byte of type, a slot and the payload. A slot stands for one instance, and is
// never used again. Numbers are 4 bytes, least first.
//
// Stored builds speak this, so it may only grow. sdk/game/src/runner is the other end.
const (
	protocol   = 3
	headerSize = 9
	// maxFrame is more than the most that a turn may produce.
	maxFrame = 64 << 20

	requestStart = 1 // a Start
	requestTurn  = 2 // a Turn
	requestClose = 3 // empty, and not answered
	requestPing  = 4 // empty, for no slot

	replyHello   = 1 // a hello in JSON, once the game has loaded
	replyChanges = 2 // Changes
	replyFailure = 3 // a failure in JSON, in place of either of those
	replyLog     = 4 // a logLine in JSON
	replyOpened  = 5 // empty, before the game loads: the process needs its folder no longer
	replyPong    = 6 // empty
)

type frame struct {
	kind    byte
	slot    uint32
	payload []byte
}

// appendFrame takes a nil payload for none.
func appendFrame(to []byte, kind byte, slot uint32, payload proto.Message) ([]byte, error) {
	header := binary.LittleEndian.AppendUint32(append(to, 0, 0, 0, 0, kind), slot)
	whole, err := proto.MarshalOptions{}.MarshalAppend(header, payload)
	if err != nil {
		return to, err
	}
	binary.LittleEndian.PutUint32(whole[len(to):], uint32(len(whole)-len(header)))
	return whole, nil
}

var errGarbled = errors.New("something other than console.log wrote to its standard output")

func readFrame(from *bufio.Reader) (frame, error) {
	header, err := from.Peek(headerSize)
	if err != nil {
		return frame{}, err
	}
	size, f := binary.LittleEndian.Uint32(header), frame{kind: header[4], slot: binary.LittleEndian.Uint32(header[5:])}
	if size > maxFrame || f.kind < replyHello || f.kind > replyPong {
		return frame{}, errGarbled
	}
	_, _ = from.Discard(headerSize) // they are buffered
	f.payload = make([]byte, size)
	_, err = io.ReadFull(from, f.payload)
	return f, err
}

// place is where in a turn a game is: the id of an event, or the place of an input from 1. Either is 0 for none.
type place struct {
	Event uint64
	Input uint32
	// Actor sent the frame whose hook left behind the callback that is running.
	Actor string
}

type failure struct {
	place
	Cause, Stack string
	// Refused means that the build cannot take the room's state, as against having thrown.
	Refused bool
}

type logLine struct{ Level, Text, Room, At string }

// description is what a build declares.
type description struct {
	protocol int
	game     *roomdv1.Game
	types    []*roomdv1.RoomType
}

func readHello(payload []byte) (description, error) {
	var hello struct {
		Protocol int
		Game     json.RawMessage
		Types    []json.RawMessage
	}
	d := description{game: new(roomdv1.Game)}
	if err := json.Unmarshal(payload, &hello); err != nil {
		return d, fmt.Errorf("read what the build declares: %w", err)
	}
	if hello.Protocol > protocol {
		return d, errors.New("a later release of roomd made it: upgrade this host, or deploy with its release")
	}
	d.protocol = hello.Protocol
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(hello.Game, d.game); err != nil {
		return d, fmt.Errorf("read what the build declares: %w", err)
	}
	for _, problem := range roomtype.Problems(&roomdv1.RoomType{Name: d.game.GetName()}) {
		if problem.Key == "name" {
			return d, fmt.Errorf("a game's %s", problem.Message)
		}
	}
	if len(hello.Types) > roomtype.MaxPerApply {
		return d, fmt.Errorf("it declares %d room types: the limit is %d, so apply the rest from YAML", len(hello.Types), roomtype.MaxPerApply)
	}
	for _, text := range hello.Types {
		t, err := files.ParseType(text)
		if err != nil {
			return d, inCamelCase(err)
		}
		if slices.ContainsFunc(d.types, func(other *roomdv1.RoomType) bool { return other.GetName() == t.GetName() }) {
			return d, fmt.Errorf("room type %q is declared twice", t.GetName())
		}
		d.types = append(d.types, t)
	}
	return d, limits.CheckSize("the description of its kinds", proto.Size(d.game), limits.Games)
}

// inCamelCase spells the keys in a room type's faults as a TypeScript game does.
func inCamelCase(faults error) error {
	text, keys := faults.Error(), new(roomdv1.RoomType).ProtoReflect().Descriptor().Fields()
	for i := range keys.Len() {
		text = strings.ReplaceAll(text, string(keys.Get(i).Name()), keys.Get(i).JSONName())
	}
	return errors.New(text)
}
